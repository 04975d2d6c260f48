// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <memory>

#include "api/access.hpp"
#include "fake_netlink.hpp"
#include "local/collector.hpp"
#include "mad/exchange.hpp"
#include "support/sysfs_tree.hpp"

namespace ibpma {

inline void PrintTo(const Problem& problem, std::ostream* out) {
    *out << problem.what << ": " << problem.message;
}

inline void PrintTo(const Counter& counter, std::ostream* out) {
    *out << counter.name << '=' << counter.value << ' ' << to_string(counter.source)
         << (counter.saturated ? " saturated" : "") << (counter.stale ? " stale" : "")
         << (counter.lossy ? " lossy" : "");
}

namespace test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr auto none = std::nullopt;

/// These four give parts of a record in their public form, which is easy to compare and to print.
inline std::vector<Counter> counters_of(const PortRecord& port) {
    return Access::snapshot({.ports = {port}, .is_totals = true}).ports().at(0).counters();
}

inline std::vector<Problem> errors_of(const auto& holder, bool unsupported = false) {
    std::vector<Problem> problems;
    for (const Fault& fault : holder.faults)
        if ((fault.cause == Cause::unsupported) == unsupported)
            problems.push_back({fault.what, fault.message});
    return problems;
}

inline std::vector<Problem> unsupported_of(const PortRecord& port) {
    return errors_of(port, true);
}

inline std::vector<std::string> unread_of(const PortRecord& port) {
    std::vector<std::string> names;
    for (const Block& block : port.blocks)
        for (const CounterId& id : block.unread)
            names.push_back(id->name);
    return names;
}

/// Moves a record to another time by the wall clock, and on by `monotonic` on the other clock.
inline Record moved(Record record, WallClock::time_point time, std::chrono::microseconds monotonic = {}) {
    record.moment.edit().time = time;
    record.moment.edit().monotonic += monotonic;
    record.stamp(record.moment);
    for (PortRecord& port : record.ports) {
        port.taken.middle += monotonic;
        for (Block& block : port.blocks)
            block.taken.middle += monotonic;
    }
    return record;
}

/// A made-up host, read by one long-lived collector on a clock that moves only when told. The
/// collector chooses its own sources, as it does on a real host.
class Host : public testing::Test {
protected:
    static constexpr const char* kCounters = "mlx5_0/ports/1/counters";
    static constexpr const char* kHwCounters = "mlx5_0/ports/1/hw_counters";

    Record snapshot(Clock::duration later = 1s) {
        *now_ = now_->load() + later;
        if (!collector) {
            options.sysfs_root = tree.root();
            extras.now = [now = now_] { return now->load(); };
            extras.netlink = netlink;
            if (!extras.open_mad)
                extras.open_mad = []() -> std::unique_ptr<mad::Transport> {
                    throw Error(std::errc::permission_denied, "no umad device");
                };
            collector.emplace(options, extras);
        }
        return collector->read();
    }

    PortRecord port(Clock::duration later = 1s) { return snapshot(later).ports.at(0); }

    std::vector<Problem> passed_over(const PortRecord& port) const {
        return collector->host_setup(port).passed_over;
    }

    void add_module(const SysfsTree::Values& values) const {
        tree.write(kHwCounters, {{"pma_saturated", 0},
                                 {"pma_lossy", 0},
                                 {"pma_stale", 0},
                                 {"pma_resets", 0},
                                 {"pma_query_errors", 0}});
        tree.write(kHwCounters, values);
    }

    /// A RoCE port with no counters, on a netdev of that many Mb/s.
    void add_roce_port(const std::string& device, const std::string& netdev, const std::string& speed) const {
        tree.add_port(device);
        tree.write(device + "/ports/1/link_layer", "Ethernet");
        tree.write(device + "/ports/1/gid_attrs/ndevs/0", netdev);
        tree.write("../net/" + netdev + "/speed", speed);
    }

    /// Puts the device on a bus, as a function that is bound to that driver.
    void plug(const std::string& device, const std::string& address, const std::string& driver) const {
        std::filesystem::create_directories(tree.path("../../" + address));
        std::filesystem::create_directories(tree.path(device));
        std::filesystem::create_symlink("../../../" + address, tree.path(device + "/device"));
        std::error_code bound_already;
        std::filesystem::create_symlink("../drivers/" + driver, tree.path(device + "/device/driver"),
                                        bound_already);
    }

    static std::vector<std::string> names(const PortRecord& port) {
        std::vector<std::string> all;
        for (const Value* each : port.values())
            all.push_back(each->id->name);
        return all;
    }

    static Counter counter(const PortRecord& port, std::string_view name) {
        for (const Counter& each : counters_of(port))
            if (each.name == name)
                return each;
        return {"absent"};
    }

    SysfsTree tree;
    std::shared_ptr<FakeNetlink> netlink = std::make_shared<FakeNetlink>();
    Options options;
    local::Extras extras;
    std::optional<local::Collector> collector;

private:
    std::shared_ptr<std::atomic<Clock::time_point>> now_ = std::make_shared<std::atomic<Clock::time_point>>();
};

} // namespace test
} // namespace ibpma
