// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <regex>

#include "program.hpp"

namespace ibpma::test {

namespace fs = std::filesystem;

class Check : public Program {
protected:
    Check() { tree.write("mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:00a1:b2c3"); }

    std::string file(const std::string& name) const { return tree.root() + "/" + name; }
    void save(const std::string& text) const { write_file(file("before.json"), text); }
    void save() const { save(output_of(command("--json"))); }
    Outcome since(const std::string& words) const { return ibpma(words + " --since " + file("before.json")); }
    Outcome with_state(const std::string& words = "") const {
        return ibpma("check -i 10ms --state " + file("state") + " " + words);
    }
    /// Adds a device at a bus address.
    void plug(const std::string& device, const std::string& address) const {
        tree.add_stock_port(device);
        fs::create_directories(file(address));
        fs::create_symlink(file(address), tree.path(device + "/device"));
    }
    void flap(std::uint64_t count = 1) const { tree.write(kCounters, {{"link_downed", count}}); }

    /// The status and the text, without the lengths of time, which vary.
    static std::pair<int, std::string> said(const Outcome& outcome) {
        return {outcome.status, std::regex_replace(outcome.out, std::regex(" in [0-9.e-]+ [mu]?s"), "")};
    }
};

using Said = std::pair<int, std::string>;

} // namespace ibpma::test
