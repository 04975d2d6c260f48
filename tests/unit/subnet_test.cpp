// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The subnet's own faults, and the odd one out.
#include "staged_fabric.hpp"
#include "store/json.hpp"

namespace ibpma::test {
namespace {

/// Four hosts with a leaf for each of their three rails.
class Rails : public testing::Test, protected StagedFabric {
protected:
    /// `name` gives the adapter on a port of a leaf, or nothing.
    void build(const std::function<std::string(int leaf, int port, const std::string& usual)>& name,
               int hosts = 4) {
        for (int leaf = 0; leaf < 3; ++leaf) {
            const std::string prefix = "leaf" + std::to_string(leaf) + "/";
            connect(prefix + "20", "spine/" + std::to_string(leaf + 1));
            for (int port = 1; port <= hosts; ++port)
                if (const std::string adapter =
                        name(leaf, port, "gpu" + std::to_string(port) + " mlx5_" + std::to_string(leaf));
                    !adapter.empty())
                    connect(prefix + std::to_string(port), adapter + "/1");
        }
    }

    void build_with(const std::map<std::pair<int, int>, std::string>& changes) {
        build([&](int leaf, int port, const std::string& usual) {
            return changes.contains({leaf, port}) ? changes.at({leaf, port}) : usual;
        });
    }

    const std::vector<std::string> job{"gpu1", "gpu2", "gpu3", "gpu4"};
};

TEST_F(Rails, AHostThatLacksOneIsOddOnlyWithinAJob) {
    build_with({{{1, 3}, ""}});
    EXPECT_THAT(lines(), IsEmpty());
    policy.hosts = job;
    EXPECT_THAT(
        lines(),
        ElementsAre(
            "warn odd gpu3: has 2 adapters on the fabric, where 3 of 4 hosts have 3; it lacks mlx5_1"));
}

TEST_F(Rails, WhatDoesNotAnswerMayBeTheJobsUnlessItIsKnownToBeAnothers) {
    build_with({});
    policy.hosts = {"gpu1"};
    const TempDir folder;
    const auto with_state = [&](const std::vector<std::string>& accepted = {}) {
        store::Checker checker(folder.path() / "state");
        now = moved(now, now.moment->time + 2s, 2s);
        const Record earlier = before();
        return checker.judge(std::array<const Record*, 2>{&earlier, &now}, policy, accepted).summary();
    };
    const auto silence = [&](const char* port, const std::string& beyond) {
        std::ranges::find(now.ports, port, port_label)->peer = none;
        std::erase_if(now.ports, [&](const PortRecord& each) { return each.node->name == beyond; });
    };
    EXPECT_THAT(with_state(), HasSubstr("no errors"));
    silence("leaf2/4", "gpu4 mlx5_2");
    const char* doubt =
        "warn blind leaf2/4: nothing answers beyond leaf2/4, where these hosts may have adapters; run: sudo "
        "ibpma fabric";
    EXPECT_THAT(lines(), ElementsAre(doubt));
    policy.plan = health::Plan{{{{{{"leaf0", "1"}, {"gpu1", "mlx5_0"}}}}}};
    EXPECT_THAT(lines(), ElementsAre(doubt));
    policy.plan = {};
    EXPECT_THAT(with_state(), HasSubstr("no errors"));
    with_state({"all"});
    EXPECT_EQ(with_state(), "leaf2/4 cannot be judged");
    now.scope.exclude = "gpu4";
    EXPECT_THAT(with_state(), HasSubstr("no errors"));
    now.scope.exclude = "leaf2";
    EXPECT_THAT(lines(), IsEmpty());
}

TEST_F(Rails, ADeadEndOfTheJobsOwnHasOneFinding) {
    build_with({});
    policy.hosts = job;
    at("gpu1 mlx5_1/1").peer = at("leaf1/1").peer = none;
    std::erase_if(now.ports, [](const PortRecord& port) { return port_label(port) == "leaf1/1"; });
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("unknown blind gpu1 mlx5_1/1: the link is up, but")));
}

TEST_F(Rails, AHostWithOneMoreMakesNoOtherOdd) {
    build_with({{{1, 2}, ""}, {{1, 3}, ""}, {{1, 4}, ""}});
    policy.hosts = job;
    EXPECT_THAT(lines(), IsEmpty());
}

TEST_F(Rails, AFactoryNameMayBeTheOneThatIsLackingOnlyOnALeafOfItsNeighbours) {
    build_with({{{1, 3}, "MT4129 ConnectX7   Mellanox Technologies"}});
    policy.hosts = job;
    EXPECT_THAT(lines(), IsEmpty());
    at("leaf1/3").link = {kStateDown};
    at("leaf1/3").peer = none;
    connect("far/1", "spine/9");
    connect("far/2", "MT4129 ConnectX7   Mellanox Technologies/1");
    now.ports.erase(std::ranges::find(now.ports, "MT4129 ConnectX7   Mellanox Technologies/1", port_label));
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("odd gpu3: has 2 adapters")));
}

TEST_F(Rails, TwoSwappedCablesAreEachOnAnotherRail) {
    build_with({{{0, 2}, "gpu2 mlx5_1"}, {{1, 2}, "gpu2 mlx5_0"}});
    EXPECT_THAT(
        lines(),
        ElementsAre("warn odd gpu2 mlx5_1/1: is on a leaf of another rail: 3 adapters there are mlx5_0",
                    "warn odd gpu2 mlx5_0/1: is on a leaf of another rail: 3 adapters there are mlx5_1"));
    policy.hosts = {"gpu1", "gpu3"};
    EXPECT_THAT(lines(), IsEmpty());
}

TEST_F(Rails, AnotherStyleOfNamesIsNoFinding) {
    build([](int leaf, int port, const std::string& usual) {
        return port == 2 ? "gpu2 HCA-" + std::to_string(leaf + 1) : usual;
    });
    policy.hosts = job;
    EXPECT_THAT(lines(), IsEmpty());
}

TEST_F(Rails, NorIsAHostThatNumbersItsAdaptersOtherwiseOrHasOnlyOne) {
    build(
        [](int leaf, int port, const std::string& usual) {
            return port == 2   ? "gpu2 mlx5_" + std::to_string(leaf + 1)
                   : port < 9  ? usual
                   : leaf == 1 ? "ufm mlx5_0"
                               : "";
        },
        9);
    EXPECT_THAT(lines(), IsEmpty());
}

TEST_F(Rails, WithoutRailsNoAdapterIsOnAnother) {
    build(
        [](int leaf, int port, const std::string&) {
            const std::string host = "n" + std::to_string(leaf * 10 + port);
            return leaf == 0 ? "big" + std::to_string(port / 4) + " mlx5_" + std::to_string(port % 4)
                             : host + (port == 1 ? " mlx5_2" : " mlx5_0");
        },
        8);
    EXPECT_THAT(lines(), IsEmpty());
}

using Subnet = Rails;

TEST_F(Subnet, ExactlyOneManagerIsMaster) {
    build_with({});
    const std::uint64_t one = *at("gpu1 mlx5_0/1").guid, other = *at("spine/1").guid;
    const auto with = [&](std::vector<Manager> managers) {
        now.managers = std::move(managers);
        EXPECT_EQ(store::parse_record(store::json_text(Report(now))).managers, now.managers);
        return lines();
    };
    EXPECT_THAT(with({{one, 3}, {other, 2}}), IsEmpty());
    EXPECT_THAT(with({}), ElementsAre("warn subnet : no master subnet manager answers"));
    EXPECT_THAT(with({{other, 2}}), ElementsAre(testing::EndsWith("answers; the one on spine is standby")));
    EXPECT_THAT(with({{other, 3}, {one, 3}}),
                ElementsAre("fail subnet : 2 subnet managers are master: on gpu1 mlx5_0, spine"));
}

TEST_F(Subnet, TheEndsOfALinkAgreeOnTheirLanesAndMtu) {
    build_with({});
    for (PortRecord& port : now.ports)
        std::tie(port.link.vls, port.link.mtu) = std::pair(4, 4096);
    at("spine/2").link.mtu = 2048;
    at("gpu4 mlx5_2/1").link.vls = 1;
    at("leaf0/1").link.vls = none;
    now = store::parse_record(store::json_text(Report(now)));
    EXPECT_THAT(lines(), ElementsAre("warn subnet leaf1/20: has an MTU of 4096, and its peer 2048",
                                     "warn subnet leaf2/4: runs 4 data VLs, and its peer 1"));
    policy.hosts = {"gpu1"};
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("MTU")));
}

} // namespace
} // namespace ibpma::test
