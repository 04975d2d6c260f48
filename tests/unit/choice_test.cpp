// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which of netlink, sysfs and MADs the collector uses when the choice is left to it.
#include "mad/fake_fabric.hpp"
#include "model/interval.hpp"

namespace ibpma::test {
namespace {

class Choice : public Host {
protected:
    /// Each source has its own value for port_rcv_data.
    Choice() {
        tree.add_stock_port("mlx5_0");
        tree.write(kCounters, {{"port_rcv_data", 1}});
        netlink->devices = {{.index = 7, .name = "mlx5_0", .last_port = 1, .protocol = "ib"}};
    }

    void load_module(bool before_the_driver) {
        tree.write("../../module/ibpma/version", "");
        add_module({{"port_rcv_data", 2}});
        netlink->statistics[7] = {{"out_of_buffer", 9}};
        if (before_the_driver)
            netlink->statistics[7] = {{"out_of_buffer", 9}, {"pma_saturated", 0}, {"pma_lossy", 0},
                                      {"pma_stale", 0},     {"pma_resets", 0},    {"pma_query_errors", 0},
                                      {"port_rcv_data", 3}};
    }

    Counter data() { return counter(port(), "port_rcv_data"); }
};

TEST_F(Choice, TheModuleByNetlinkComesFirst) {
    load_module(true);
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 3, Source::module_netlink},
                                                 Counter{"out_of_buffer", 9, Source::driver_netlink}));
    EXPECT_THAT(passed_over(port()), IsEmpty());
}

TEST_F(Choice, AModuleThatCameLateIsReadFromFilesBesideTheDriverByNetlink) {
    load_module(false);
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 2, Source::module_sysfs},
                                                 Counter{"out_of_buffer", 9, Source::driver_netlink}));
    EXPECT_THAT(
        passed_over(port()),
        ElementsAre(Problem{"module-netlink", "the device was registered before the module was loaded"}));
}

TEST_F(Choice, FilesStandInWhileNetlinkFails) {
    load_module(true);
    netlink->statistics_error = EIO;
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 2, Source::module_sysfs}));
    EXPECT_THAT(errors_of(port()), IsEmpty());
    netlink->statistics_error = 0;
    EXPECT_EQ(counter(port(60s), "port_rcv_data"), (Counter{"port_rcv_data", 3, Source::module_netlink}));
}

TEST_F(Choice, AHostThatRefusesNetlinkIsReadFromFiles) {
    load_module(true);
    netlink->socket_error = EPROTONOSUPPORT;
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 2, Source::module_sysfs}));
    EXPECT_THAT(passed_over(port()),
                ElementsAre(Problem{"module-netlink", "netlink: Protocol not supported"}));
}

TEST_F(Choice, WithoutTheModuleTheStockFilesAreRead) {
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 1, Source::counters}));
    EXPECT_THAT(errors_of(port()), IsEmpty());
}

TEST_F(Choice, ARouteThatWasAskedForIsTheOnlyOne) {
    load_module(true);
    options.route = Route::sysfs;
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 2, Source::module_sysfs}));
    collector.reset();
    options.route = Route::netlink;
    netlink->statistics_error = EIO;
    const PortRecord read = port();
    EXPECT_THAT(counters_of(read), IsEmpty());
    EXPECT_THAT(errors_of(read), ElementsAre(Problem{"netlink", "Input/output error"}));
}

/// A transport to one node that answers at once.
class OwnPma final : public mad::Transport {
public:
    explicit OwnPma(FakeNode& node) : node_(node) {}

    std::error_code send(const mad::Address& /*to*/, const mad::Packet& packet,
                         Clock::duration /*patience*/) override {
        replies_.push_back(node_.answer(packet).value());
        return {};
    }

    std::optional<mad::Arrival> receive(Clock::time_point /*until*/) override {
        const mad::Arrival arrival{replies_.back()};
        replies_.pop_back();
        return arrival;
    }

    Clock::time_point now() override { return Clock::now(); }

private:
    FakeNode& node_;
    std::vector<mad::Packet> replies_;
};

TEST_F(Choice, MadsAreTheLastResort) {
    FakeNode node;
    node.set(IB_GSI_PORT_COUNTERS_EXT, 1, IB_PC_EXT_RCV_BYTES_F, 4);
    extras.open_mad = [&] { return std::make_unique<OwnPma>(node); };
    tree.write("mlx5_0/ports/1/lid", "0x5");
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 1, Source::counters}));
    collector.reset();
    std::filesystem::remove_all(tree.path(kCounters));
    EXPECT_EQ(data(), (Counter{"port_rcv_data", 4, Source::mad}));
}

TEST_F(Choice, AnErrorCounterAloneNeedsNoMad) {
    int opened = 0;
    FakeNode node;
    extras.open_mad = [&] {
        ++opened;
        return std::make_unique<OwnPma>(node);
    };
    tree.write("mlx5_0/ports/1/lid", "0x5");
    options.counters = {"symbol_error"};
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"symbol_error", 0, Source::counters}));
    EXPECT_EQ(opened, 0);
}

TEST_F(Choice, ByMadACounterThatTheModuleClearsHasNoRate) {
    FakeNode node;
    extras.open_mad = [&] { return std::make_unique<OwnPma>(node); };
    tree.write("mlx5_0/ports/1/lid", "0x5");
    load_module(true);
    tree.write("../../module/ibpma/parameters/clear", "all");
    options.route = Route::mad;
    const PortRecord before = port();
    node.set(IB_GSI_PORT_COUNTERS_EXT, 1, IB_PC_EXT_RCV_BYTES_F, 4);
    node.set(IB_GSI_PORT_COUNTERS, 1, IB_PC_ERR_SYM_F, 3);
    const PortRecord after = port();
    EXPECT_EQ(Interval(&before, after).find("symbol_error")->why, NoRate::cleared);
    EXPECT_EQ(Interval(&before, after).increase("port_rcv_data"), 4U);
}

} // namespace
} // namespace ibpma::test
