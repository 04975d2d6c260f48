// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <gtest/gtest.h>

#include "support/process.hpp"

namespace ibpma::test {

/// A shell script on a terminal of 80 by 24.
class Tmux {
public:
    explicit Tmux(const std::string& script) {
        write_file(folder_.path() / "run.sh", script);
        command("new-session -d -x 80 -y 24 -c " + folder_.path().string() + " 'trap : INT; . ./run.sh'");
    }
    Tmux(const Tmux&) = delete;
    Tmux& operator=(const Tmux&) = delete;
    ~Tmux() { run(program_ + "kill-server"); }

    std::string command(const std::string& arguments) const { return output_of(program_ + arguments); }
    std::string screen() const { return command("capture-pane -p"); }

    void expect(const std::string& text) const {
        EXPECT_TRUE(eventually([&] { return screen().find(text) != std::string::npos; })) << text << "\n"
                                                                                          << screen();
    }

    void press(const std::string& keys, const std::string& expected) const {
        command("send-keys " + keys);
        expect(expected);
    }

private:
    TempDir folder_;
    std::string program_ = "SHELL=/bin/sh tmux -u -f /dev/null -S " + folder_.path().string() + "/socket ";
};

} // namespace ibpma::test
