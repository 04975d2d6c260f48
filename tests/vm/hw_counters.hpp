// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's hw_counters as the kernel serves them, read without the library under test.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "ibpma_counters.h"
#include "sim/sim.hpp"

namespace ibpma::test {

using Names = std::set<std::string>;

/// The netlink reply of `rdma statistic show link`, in the kernel's order.
/// Throws std::system_error as the kernel fails.
std::vector<std::pair<std::string, std::uint64_t>> netlink_entries(const SimPort& port);

// These name a counter as the library does: "pma_link_downed" is "link_downed", and a
// "link_downed" with no prefix is "driver_link_downed". Marks keep their names.
Counts by_netlink(const SimPort& port);

/// One file of hw_counters, as it is served now.
std::uint64_t cached_file(const SimPort& port, const std::string& name);
/// The same, once the default lifespan has passed.
std::uint64_t fresh_file(const SimPort& port, const std::string& name);
/// Every file but `lifespan`, once the default lifespan has passed.
Counts by_sysfs(const SimPort& port);

/// The same by the names of the files, with no wait.
Counts files_as_they_are(const SimPort& port);

/// As `rdma dev add NAME type SMI parent PARENT` does, which Debian 12's rdma lacks.
void add_planes(const SimDevice& parent, const std::string& name);

/// Empty if there is no such folder.
Names files_in(const std::filesystem::path& folder);
Names names_of(const Counts& counts);
Names operator+(Names left, const Names& right);
Names operator-(Names left, const Names& right);

std::uint64_t mask(std::initializer_list<ibpma_counter_id> ids);

/// The module's reference count: the devices that have its counters in netlink.
int module_users();

/// Whether the running kernel is Linux `major`.`minor` or later.
bool kernel_is_at_least(int major, int minor);

/// Collects what ibpma writes to the kernel's log from now on.
class KernelLog {
public:
    KernelLog();
    KernelLog(const KernelLog&) = delete;
    KernelLog& operator=(const KernelLog&) = delete;
    ~KernelLog();

    /// The lines since the last call, without the module's name.
    std::vector<std::string> take() const;

private:
    int fd_;
};

/// More than 32 bits hold.
inline constexpr std::uint64_t kWords = 50'000'000'000;

// Spelled out, since these names are ABI.
inline const Names kMarks{"pma_saturated", "pma_lossy",        "pma_stale",
                          "pma_resets",    "pma_query_errors", "pma_losses"};
inline const Names kMlx5Marks = kMarks + Names{"pma_error_source"};
inline const Names kClearingMarks = kMarks + Names{"pma_clears"};
inline const Names kTraffic{"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"};
inline const Names kUnicast{"unicast_xmit_packets", "unicast_rcv_packets"};
inline const Names kMulticast{"multicast_xmit_packets", "multicast_rcv_packets"};
inline const Names kWait{"port_xmit_wait"};
inline const Names kErrors{"symbol_error",
                           "link_error_recovery",
                           "link_downed",
                           "port_rcv_errors",
                           "port_rcv_remote_physical_errors",
                           "port_rcv_switch_relay_errors",
                           "port_xmit_discards",
                           "port_xmit_constraint_errors",
                           "port_rcv_constraint_errors",
                           "local_link_integrity_errors",
                           "excessive_buffer_overrun_errors",
                           "VL15_dropped"};

} // namespace ibpma::test
