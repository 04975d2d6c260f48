// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The counters of a whole device, which its first port carries.
#include "local/probes/hw_counters.hpp"

namespace ibpma::local {
namespace {

class DeviceCounters final : public HwFiles {
public:
    using HwFiles::HwFiles;

    void list(sysfs::FolderWatch& watch) override {
        HwFiles::list(watch);
        plan({});
    }

    Probed read(const ProbeCall& call) override { return reads_any() ? HwFiles::read(call) : Probed(); }
};

} // namespace

std::unique_ptr<Probe> device_counters_probe(const PortContext& port) {
    if (port.number > 1 || !port.settings.allows(Source::driver_sysfs))
        return nullptr;
    return std::make_unique<DeviceCounters>(port.device.folder, port.settings);
}

} // namespace ibpma::local
