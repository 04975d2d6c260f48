// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "fabric/sim_fabric.hpp"

namespace ibpma::test {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class OnFabric : public testing::Test {
protected:
    json ports(const std::string& arguments, int status = 0) const {
        const Outcome outcome = fabric.ibpma(arguments + " --json");
        EXPECT_EQ(outcome.status, status) << arguments << "\n" << outcome.err;
        return json::parse(outcome.out)["ports"];
    }

    static std::string label(const json& end) {
        return end["node"].get<std::string>() + "/" + end["port"].dump();
    }

    static std::vector<std::string> labels(const json& ports) {
        std::vector<std::string> found;
        for (const json& port : ports)
            found.push_back(label(port));
        return found;
    }

    /// One field as the real perfquery prints it.
    std::uint64_t perfquery(const std::string& arguments, const std::string& field) const {
        for (const std::string& line : lines_of(fabric.run("perfquery " + arguments).out))
            if (line.starts_with(field + ":"))
                return std::stoull(line.substr(line.rfind('.') + 1));
        throw std::runtime_error("perfquery " + arguments + " has no " + field);
    }

    SimFabric fabric;
};

} // namespace ibpma::test
