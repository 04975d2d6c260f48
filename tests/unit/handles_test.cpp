// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public C++ and C handles, on one made-up host.
#include <ibpma/ibpma.h>
#include <ibpma/ibpma.hpp>
#include <nlohmann/json.hpp>

#include "api/shared_reader.hpp"
#include "host.hpp"

namespace ibpma::test {
namespace {

class Handles : public testing::Test {
protected:
    Handles() {
        tree.add_stock_port("mlx5_0");
        tree.write("mlx5_0/ports/1/hw_counters", {{"out_of_buffer", 1}, {"novel", 2}});
        tree.write("mlx5_0/ports/1/counters/VL15_dropped", "junk");
        set({{"port_xmit_data", 100}, {"port_rcv_data", 200}, {"link_downed", 255}});
    }

    void set(const SysfsTree::Values& values) const { tree.write("mlx5_0/ports/1/counters", values); }

    template <class T>
    static auto owned(T* object, void (*free)(T*)) {
        return std::unique_ptr<T, void (*)(T*)>(object, free);
    }

    auto c_reader(const char* port = "MLX5_0") const {
        const auto options = owned(ibpma_options_new(), ibpma_options_free);
        EXPECT_EQ(ibpma_options_set_sysfs_root(options.get(), tree.root().c_str()), 0);
        EXPECT_EQ(ibpma_options_add_port(options.get(), port), 0);
        return owned(ibpma_reader_new(options.get()), ibpma_reader_free);
    }

    static auto c_snapshot(ibpma_reader* reader) {
        return owned(ibpma_reader_snapshot(reader), ibpma_snapshot_free);
    }

    SysfsTree tree;
};

TEST_F(Handles, APortHasItsLinkAndItsLidLiveOrFromJson) {
    tree.write("mlx5_0/ports/1/rate", "100 Gb/sec (2X HDR)");
    tree.write("mlx5_0/ports/1/lid", "0x1a");
    const auto reader = c_reader();
    const auto live = c_snapshot(reader.get());
    const std::string json = ibpma_snapshot_to_json(live.get());
    const Port port = Snapshot::from_json(json).ports().at(0);
    EXPECT_EQ(std::tuple(port.width(), port.speed(), port.lid(), port.physical_state()),
              std::tuple(2U, "HDR", 26, "LinkUp"));

    const auto again = owned(ibpma_snapshot_from_json(json.c_str()), ibpma_snapshot_free);
    EXPECT_EQ(ibpma_snapshot_to_json(again.get()), json);
    const ibpma_port* in_c = ibpma_snapshot_port(again.get(), 0);
    std::uint64_t width = 0, lid = 0;
    EXPECT_TRUE(ibpma_port_number(in_c, IBPMA_NUMBER_WIDTH, &width) &&
                ibpma_port_number(in_c, IBPMA_NUMBER_LID, &lid));
    EXPECT_EQ(std::pair(width, lid), std::pair(2UL, 26UL));
    EXPECT_STREQ(ibpma_port_text(in_c, IBPMA_TEXT_SPEED), "HDR");
    EXPECT_STREQ(ibpma_port_text(in_c, IBPMA_TEXT_PHYSICAL_STATE), "LinkUp");
    EXPECT_EQ(ibpma_snapshot_from_json(" "), nullptr);
    EXPECT_STREQ(ibpma_last_error(), "that is not a snapshot: it is empty");

    tree.write("mlx5_0/ports/1/lid", "0xffff");
    EXPECT_EQ(Reader({.sysfs_root = tree.root()}).snapshot().ports()[0].lid(), none);
}

TEST_F(Handles, ASumCountsNoPlaneAndIsUnknownIfAnAdapterLeavesWhileAPlaneAppears) {
    const auto add_planes = [&] {
        for (const unsigned plane : {1U, 2U})
            tree.add_stock_port("smi0", plane);
        for (const char* device : {"mlx5_0", "smi0"})
            std::filesystem::create_symlink("../../../0000:1a:00.0", tree.path(device) / "device");
    };
    tree.add_stock_port("mlx5_1");
    Reader reader({.sysfs_root = tree.root()});
    const Snapshot first = reader.snapshot();
    add_planes();
    set({{"port_xmit_data", 101}});
    tree.write("mlx5_1/ports/1/counters", {{"port_xmit_data", 2}});
    const Snapshot second = reader.snapshot();
    EXPECT_EQ(second.ports().size(), 4U);
    EXPECT_EQ(sum(first, second).tx_bytes, 12U);
    nlohmann::json unlisted = nlohmann::json::parse(first.to_json());
    unlisted["errors"] = {{{"what", "class/infiniband"}, {"message", "timed out"}, {"cause", "unread"}}};
    EXPECT_EQ(sum(Snapshot::from_json(unlisted.dump()), second).tx_bytes, none)
        << "a port may have been missed";
    EXPECT_EQ(sum(first, second).seconds,
              std::max(rates(first, second)[0].seconds(), rates(first, second)[3].seconds()));

    std::filesystem::remove_all(tree.path("mlx5_1"));
    const Snapshot third = reader.snapshot();
    EXPECT_EQ(sum(first, third).tx_bytes, none);
    EXPECT_EQ(sum(first, Reader({.sysfs_root = tree.root()}).snapshot()).tx_bytes, none);
    EXPECT_EQ(sum(third, reader.snapshot()).tx_bytes, 0U) << "it had gone before";
    EXPECT_EQ(Check().judge({second, third}).findings.at(0).message, "the device has gone");
}

TEST_F(Handles, AJobsEndsWaitForSysfssCache) {
    tree.write("efa0/ports/1/hw_counters", {{"rx_bytes", 1}, {"lifespan", 20}});
    const auto reader = c_reader("efa0");
    const auto first = owned(ibpma_reader_first_snapshot(reader.get()), ibpma_snapshot_free);
    tree.write("efa0/ports/1/hw_counters", {{"rx_bytes", 6}});
    const auto last = owned(ibpma_reader_last_snapshot(reader.get()), ibpma_snapshot_free);
    std::uint64_t moved = 0;
    EXPECT_TRUE(ibpma_rates_sum(owned(ibpma_rates_new(first.get(), last.get()), ibpma_rates_free).get(),
                                IBPMA_RX_BYTES, &moved));
    EXPECT_EQ(moved, 5U);
}

TEST_F(Handles, AStateCarriesAFlapFromOneCheckToTheNext) {
    set({{"link_downed", 0}});
    const auto judge = [&] {
        Check check;
        check.state(tree.root() + "/state");
        return check.judge({Reader({.sysfs_root = tree.root()}).snapshot()});
    };
    EXPECT_EQ(judge().verdict, "unknown");
    EXPECT_EQ(judge().verdict, "ok");
    set({{"link_downed", 1}});
    EXPECT_EQ(judge().findings.at(0).counter, "link_downed");
    EXPECT_EQ(judge().verdict, "fail");

    const auto check = owned(ibpma_check_new(), ibpma_check_free);
    EXPECT_EQ(ibpma_check_state(check.get(), tree.root().c_str()), 0);
    const auto now = c_snapshot(c_reader().get());
    ibpma_snapshot* const one = now.get();
    const auto result = owned(ibpma_check_judge(check.get(), &one, 1), ibpma_result_free);
    EXPECT_EQ(ibpma_result_finding(result.get(), 1, IBPMA_FINDING_MESSAGE),
              "the state cannot be used: " + tree.root() + ": it is not a regular file");
}

TEST_F(Handles, AStateTakesEverySnapshotOnceAndInTheOrderOfReading) {
    Reader reader({.sysfs_root = tree.root()});
    const auto with_errors = [&](std::uint64_t count) {
        set({{"link_downed", 0}, {"symbol_error", count}});
        return reader.snapshot();
    };
    const Snapshot a = with_errors(0), b = with_errors(100), c = with_errors(200), d = with_errors(200);
    Check check;
    check.state(tree.root() + "/state");
    EXPECT_EQ(check.judge({a, b}).verdict, "warn");
    EXPECT_EQ(check.judge({d}).verdict, "fail");
    EXPECT_EQ(check.judge({d}).verdict, "fail");
    EXPECT_EQ(check.judge({c}).verdict, "fail") << "another caller came first";
    EXPECT_THAT(check.judge({a, b}).findings.at(0).message, testing::StartsWith("symbol_error +200 in"));
}

TEST_F(Handles, AJobsTotalsAreNoReading) {
    Reader reader({.sysfs_root = tree.root()});
    Job job;
    job.add(reader.snapshot());
    job.add(reader.snapshot());
    const Snapshot totals = Snapshot::from_json(job.totals().to_json());
    set({{"port_xmit_data", 101}});
    const Snapshot live = reader.snapshot();
    EXPECT_THROW(rates(totals, live), Error);
    EXPECT_THROW(sum(live, totals), Error);
    EXPECT_THROW(job.add(totals), Error);
    EXPECT_THROW(Check().judge({totals, live}), Error);
    job.add(live);
    EXPECT_EQ(sum(totals, job.totals()).tx_bytes, 4U);
}

TEST_F(Handles, AFabricThatCannotBeAskedIsUnknownAndHasNotGone) {
    SharedReader sweeps({.fabric = true},
                        [] { return std::make_unique<local::Collector>(Options{.sysfs_root = "/tmp"}); });
    const Record failed =
        sweeps.read([](RecordReader&) -> Record { throw Error(std::errc::network_down, "no active port"); });
    const Record good{.scope = {.fabric = true}, .ports = {{{Node{"leaf", {}, 7}, 7, 1}}}};
    EXPECT_EQ(Check().judge({Access::snapshot(good), Access::snapshot(failed)}).verdict, "unknown");
}

TEST_F(Handles, ANamedPortThatGoesIsOneFindingHoweverItWasSpelt) {
    tree.add_stock_port("mlx5_1");
    Reader reader({.ports = {"MLX5_0:1", "mlx5_1"}, .sysfs_root = tree.root()});
    const Snapshot before = reader.snapshot();
    std::filesystem::remove_all(tree.path("mlx5_0"));
    const Check::Result result = Check().judge({before, reader.snapshot()});
    ASSERT_EQ(result.findings.size(), 1U);
    EXPECT_EQ(result.findings[0].port, "mlx5_0");
}

TEST_F(Handles, RatesGiveBytesUnitsAndReasons) {
    Reader reader({.sysfs_root = tree.root()});
    const Snapshot before = reader.snapshot();
    set({{"port_xmit_data", 125}, {"port_rcv_data", 210}});
    const Snapshot grown = reader.snapshot();
    const Rates moved = rates(before, grown).at(0);
    EXPECT_EQ(moved.port().name(), "mlx5_0/1");
    EXPECT_EQ(moved.tx_bytes(), 100U);
    EXPECT_EQ(moved.rx_bytes(), 40U);
    EXPECT_EQ(moved.why_not("link_downed"), "saturated");
    EXPECT_EQ(moved.why_not("VL15_dropped"), "could not be read");
    EXPECT_EQ(moved.why_not("nonsense"), "no such counter");
    EXPECT_THAT(
        (std::array{moved.unit("port_rcv_data"), moved.unit("port_rcv_packets"), moved.unit("port_xmit_wait"),
                    moved.unit("symbol_error"), moved.unit("novel"), moved.unit("nonsense")}),
        ElementsAre("4-byte words", "packets", "ticks", "events", "", ""));

    set({{"port_rcv_data", 1}});
    const Rates reset = rates(grown, reader.snapshot()).at(0);
    EXPECT_EQ(reset.rx_bytes(), none);
    EXPECT_EQ(reset.why_not("rx_bytes"), "reset");
    EXPECT_EQ(reset.why_not("port_rcv_data"), "reset");
}

TEST_F(Handles, BytesBeyond64BitsAreUnknown) {
    Reader reader({.sysfs_root = tree.root()});
    const Snapshot before = reader.snapshot();
    set({{"port_xmit_data", (1ULL << 62) + 100}});
    EXPECT_EQ(rates(before, reader.snapshot()).at(0).tx_bytes(), none);
}

TEST_F(Handles, AJobLosesOnlyTheIntervalOfAReset) {
    Reader reader({.sysfs_root = tree.root()});
    Job job;
    EXPECT_THAT(job.totals().ports(), IsEmpty());
    for (const std::uint64_t words : {100U, 130U, 5U, 12U}) {
        set({{"port_xmit_data", words}});
        job.add(reader.snapshot());
    }
    const Port port = job.totals().ports().at(0);
    EXPECT_EQ(port.tx_bytes(), 4U * 37);
    EXPECT_TRUE(port.counter("port_xmit_data")->lossy);
}

TEST_F(Handles, TwoTotalsOfAJobGiveNoRateWhereEitherMayLackCounts) {
    Reader reader({.sysfs_root = tree.root()});
    Job job;
    std::vector<Snapshot> totals;
    for (const std::uint64_t words : {100U, 5U, 200U, 7U}) {
        set({{"port_xmit_data", words}});
        job.add(reader.snapshot());
        totals.push_back(job.totals());
    }
    EXPECT_EQ(rates(totals[2], totals[3]).at(0).why_not("tx_bytes"), "lost counts");
    EXPECT_EQ(sum(totals[2], totals[3]).tx_bytes, none);
}

TEST_F(Handles, AJobPassesOverASnapshotThatComesTooLate) {
    Reader reader({.sysfs_root = tree.root()});
    std::vector<Snapshot> all;
    for (const std::uint64_t words : {100U, 110U, 130U}) {
        set({{"port_xmit_data", words}});
        all.push_back(reader.snapshot());
    }
    Job job;
    for (const size_t index : {0, 2, 1, 2})
        job.add(all[index]);
    EXPECT_EQ(job.totals().ports().at(0).counter("port_xmit_data"), (Counter{"port_xmit_data", 30}));
}

TEST_F(Handles, ADeviceThatCannotBeListedIsInAJobsErrorsAndLeavesNoSum) {
    tree.write("mlx5_1/ports", "no folder");
    Reader reader({.sysfs_root = tree.root()});
    const Snapshot before = reader.snapshot(), after = reader.snapshot();
    Job job;
    job.add(before);
    job.add(after);
    EXPECT_THAT(job.totals().errors(), ElementsAre(Problem{"mlx5_1/ports", "Not a directory"}));
    EXPECT_EQ(sum(before, after).tx_bytes, none);
}

TEST_F(Handles, ACheckGivesTheSameFindingInCAndInCpp) {
    set({{"link_downed", 0}, {"VL15_dropped", 0}});
    Reader reader({.sysfs_root = tree.root()});
    const auto by_c = c_reader();
    const Snapshot before = reader.snapshot();
    const auto c_before = c_snapshot(by_c.get());
    set({{"link_downed", 1}});

    const Check::Result result = Check().judge({before, reader.snapshot()});
    EXPECT_EQ(result.verdict, "fail");
    ASSERT_EQ(result.findings.size(), 1U);
    const auto& [kind, severity, port, peer, counter, message, role, behind] = result.findings[0];
    EXPECT_THAT((std::array{kind, severity, port, peer, counter}),
                ElementsAre("errors", "fail", "mlx5_0/1", "", "link_downed"));

    const auto c_after = c_snapshot(by_c.get());
    const std::array snapshots{c_before.get(), c_after.get()};
    const auto judged =
        owned(ibpma_check_judge(owned(ibpma_check_new(), ibpma_check_free).get(), snapshots.data(), 2),
              ibpma_result_free);
    EXPECT_STREQ(ibpma_result_verdict(judged.get()), "fail");
    EXPECT_EQ(std::tuple(result.summary, result.checked, result.active),
              std::tuple("mlx5_0/1 has errors: link_downed", 1U, 1U));
    EXPECT_EQ(std::tuple(ibpma_result_summary(judged.get()), ibpma_result_checked(judged.get()),
                         ibpma_result_active(judged.get())),
              std::tuple(result.summary, 1U, 1U));
    double seconds = 0;
    EXPECT_TRUE(ibpma_result_covered_seconds(judged.get(), &seconds) && seconds > 0 &&
                result.covered_seconds > 0);
    EXPECT_STREQ(ibpma_result_finding(judged.get(), 0, IBPMA_FINDING_COUNTER), "link_downed");
    EXPECT_STREQ(ibpma_result_finding(judged.get(), 0, IBPMA_FINDING_PEER), nullptr);
    EXPECT_STREQ(ibpma_result_finding(judged.get(), 1, IBPMA_FINDING_KIND), nullptr);
}

TEST_F(Handles, CReadsAPort) {
    const auto snapshot = c_snapshot(c_reader().get());
    const ibpma_port* port = ibpma_snapshot_find(snapshot.get(), "MLX5_0/1");
    EXPECT_EQ(port, ibpma_snapshot_port(snapshot.get(), 0));
    EXPECT_EQ(ibpma_snapshot_port(snapshot.get(), 1), nullptr);
    EXPECT_STREQ(ibpma_port_text(port, IBPMA_TEXT_STATE), "ACTIVE");
    EXPECT_STREQ(ibpma_port_text(port, IBPMA_TEXT_NETDEV), nullptr);

    std::uint64_t value = 7;
    unsigned marks = 7;
    EXPECT_FALSE(ibpma_port_number(port, IBPMA_NUMBER_RESETS, &value));
    EXPECT_EQ(value, 7U);
    EXPECT_TRUE(ibpma_port_traffic(port, IBPMA_RX_BYTES, &value, &marks));
    EXPECT_EQ(std::pair(value, marks), std::pair(800UL, 0U));
    EXPECT_TRUE(ibpma_counter_value(ibpma_port_find(port, "link_downed"), &value, &marks));
    EXPECT_EQ(std::pair(value, marks), std::pair(255UL, unsigned{IBPMA_MARK_SATURATED}));
    EXPECT_FALSE(ibpma_counter_value(ibpma_port_find(port, "VL15_dropped"), &value, &marks));

    const char* what = nullptr;
    const char* message = nullptr;
    EXPECT_TRUE(ibpma_port_problem(port, 0, &what, &message));
    EXPECT_STREQ(what, "counters/VL15_dropped");
    EXPECT_FALSE(ibpma_port_problem(port, 1, &what, &message));
}

TEST_F(Handles, CRatesOutliveTheEarlierSnapshotAndRefuseItsPorts) {
    const auto reader = c_reader();
    auto before = c_snapshot(reader.get());
    set({{"port_xmit_data", 125}});
    const auto after = c_snapshot(reader.get());
    const auto moved = owned(ibpma_rates_new(before.get(), after.get()), ibpma_rates_free);
    const ibpma_port* earlier = ibpma_snapshot_port(before.get(), 0);
    std::uint64_t bytes = 0;
    EXPECT_FALSE(ibpma_rates_traffic(moved.get(), earlier, IBPMA_TX_BYTES, &bytes));
    EXPECT_STREQ(ibpma_rates_why_not(moved.get(), earlier, "tx_bytes"), "not a port of the later snapshot");

    before.reset();
    const ibpma_port* port = ibpma_snapshot_port(after.get(), 0);
    EXPECT_TRUE(ibpma_rates_traffic(moved.get(), port, IBPMA_TX_BYTES, &bytes));
    EXPECT_EQ(bytes, 100U);
    double share = 0;
    EXPECT_FALSE(ibpma_rates_utilization(moved.get(), port, IBPMA_TX_PACKETS, &share));
}

TEST_F(Handles, CFailuresSetErrnoAndNameTheCause) {
    const auto failure = [] { return std::pair(errno, std::string(ibpma_last_error())); };
    EXPECT_EQ(c_reader("mlx5_9"), nullptr);
    EXPECT_THAT(failure(), testing::Pair(ENODEV, HasSubstr("mlx5_9")));
    EXPECT_EQ(ibpma_reader_snapshot(nullptr), nullptr);
    EXPECT_THAT(failure(), testing::Pair(EINVAL, "reader is NULL"));
    EXPECT_EQ(ibpma_rates_new(nullptr, nullptr), nullptr);
    EXPECT_THAT(failure(), testing::Pair(EINVAL, "before is NULL"));
    EXPECT_EQ(ibpma_reader_new_verbs(nullptr, 1, nullptr), nullptr);
    EXPECT_THAT(failure(), testing::Pair(EINVAL, "the verbs context is null"));
    EXPECT_EQ(ibpma_reader_new_fabric("mlx5_0/one", nullptr), nullptr);
    EXPECT_THAT(failure(), testing::Pair(EINVAL, HasSubstr("'mlx5_0/one' is not DEVICE or DEVICE/PORT")));
    EXPECT_EQ(ibpma_options_add_port(nullptr, "mlx5_0"), -1);
    EXPECT_EQ(ibpma_job_add(nullptr, nullptr), -1);
    EXPECT_EQ(ibpma_port_text(ibpma_snapshot_find(nullptr, "mlx5_0/1"), IBPMA_TEXT_NAME), nullptr);
}

/// A host's one port as JSON, with these members in its `counters`.
Snapshot stored_port(const std::string& counters, int second) {
    return Snapshot::from_json(R"({"version":1,"time":"2026-01-01T00:00:0)" + std::to_string(second) +
                               R"(.000Z","ports":[{"device":"mlx5_0","port":1,"counters":{)" + counters +
                               "}}]}");
}

TEST(StoredSnapshot, EachCounterIsFoundByNameHoweverManyThereAre) {
    for (const std::uint64_t count : {5, 20'000}) {
        const auto with_step = [count](int second) {
            std::string members = R"("symbol_error":{"value":7,"source":"counters"})";
            for (std::uint64_t index = 0; index < count; ++index)
                members.append(",\"c")
                    .append(std::to_string(index))
                    .append(R"(":{"source":"driver-netlink","value":)")
                    .append(std::to_string(index * second))
                    .append("}");
            return stored_port(members, second);
        };
        const Rates moved = rates(with_step(1), with_step(3)).at(0);
        for (std::uint64_t index = 0; index < count; ++index) {
            const std::string name = "c" + std::to_string(index);
            ASSERT_EQ(moved.port().counter(name), (Counter{name, 3 * index, Source::driver_netlink}));
            ASSERT_EQ(moved.increase(name), 2 * index);
            ASSERT_EQ(moved.per_second(name), static_cast<double>(index));
        }
        EXPECT_EQ(moved.port().counter("symbol_error"), (Counter{"symbol_error", 7, Source::counters}));
        EXPECT_EQ(moved.port().counter("c"), none);
        EXPECT_EQ(moved.why_not("c"), "no such counter");
    }
}

TEST(StoredSnapshot, WhatALaterReleasesSourceGaveCountsAsUnread) {
    const Port port =
        stored_port(
            R"("symbol_error":{"value":7,"source":"counters"},"link_downed":{"value":2,"source":"telemetry"})",
            1)
            .ports()
            .at(0);
    EXPECT_THAT(port.counters(), ElementsAre(Counter{"symbol_error", 7, Source::counters}));
    EXPECT_THAT(port.errors(), ElementsAre(Problem{"telemetry", "this release does not know the source"}));
    const Count errors = total(Access::record(port), Group::error);
    EXPECT_TRUE(errors.value == 7U && errors.at_least);
}

} // namespace
} // namespace ibpma::test
