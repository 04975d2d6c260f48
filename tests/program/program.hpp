// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"
#include "support/sysfs_tree.hpp"

namespace ibpma::test {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The program on a made-up host with one stock port.
class Program : public testing::Test {
protected:
    static constexpr const char* kCounters = "mlx5_0/ports/1/counters";

    Program() { tree.add_stock_port("mlx5_0"); }

    std::string command(const std::string& arguments) const {
        return IBPMA_PROGRAM " --sysfs-root " + tree.root() + " " + arguments;
    }
    Outcome ibpma(const std::string& arguments) const { return run(command(arguments)); }
    std::string counter_file(const std::string& name) const { return tree.path(kCounters) / name; }

    SysfsTree tree;
};

} // namespace ibpma::test
