// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A probe reads one port by one source. It returns what it got, and changes no record.
#pragma once

#include "local/inventory.hpp"

// The probes that every read uses, whichever source gives the PMA's counters. Each has a file in probes/ that
// defines NAME_probe(), which gives null for a port that it does not apply to.
#define IBPMA_EXTRA_PROBES(X) \
    X(device_counters) X(netdev_counters) X(pcie) X(link_registers) X(netdev_statistics)

namespace ibpma::local {

/// One port of one registration of a device. It outlives the port's probes.
struct PortContext {
    const Settings& settings;
    const Device& device;
    unsigned number;
    std::string folder;
};

/// One read of a device.
struct ProbeCall {
    Progress& progress;
    Clock::time_point now;      // The time by which back-off is judged.
    Clock::time_point deadline; // For whatever can be given up on.
    std::vector<std::string>
        netdevs{}; // The interfaces that an Ethernet port's cables go to, if they are in sight.
    const PortRecord* port = nullptr; // For an extra probe: what has been read so far.

    Attempt attempt(std::vector<Fault>& faults) const { return {progress, now, faults}; }
};

class Probe {
public:
    virtual ~Probe() = default;

    /// Called before the first read, and whenever the port's folders may have changed.
    virtual void list(sysfs::FolderWatch& /*watch*/) {}
    virtual Probed read(const ProbeCall& call) = 0;
};

/// Changes whenever other interfaces take these names, or a bond's members change.
std::uint64_t epoch_of_netdevs(const Settings& settings, const std::vector<std::string>& netdevs);

#define IBPMA_DECLARE_PROBE(name) std::unique_ptr<Probe> name##_probe(const PortContext& port);
IBPMA_EXTRA_PROBES(IBPMA_DECLARE_PROBE)

} // namespace ibpma::local
