// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The PCIe links between an adapter and the root, from sysfs.
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <charconv>
#include <filesystem>

#include "local/probe.hpp"

namespace ibpma::local {
namespace {

/// A hypervisor makes up its bridges, so what they offer says nothing of the real slot.
bool in_virtual_machine() {
#ifdef __x86_64__
    unsigned a = 0, b = 0, features = 0, d = 0;
    return __get_cpuid(1, &a, &b, &features, &d) != 0 && features >> 31 != 0;
#else
    return false;
#endif
}

/// The bridges of QEMU, VMware, Hyper-V and Xen.
bool is_emulated(const std::string& bridge) {
    const std::string vendor = sysfs::read_quietly(bridge, "vendor");
    return vendor == "0x1b36" || vendor == "0x15ad" || vendor == "0x1414" || vendor == "0x5853";
}

struct PcieMode {
    unsigned lanes = 0;
    double gt_per_second = 0;

    bool operator==(const PcieMode&) const = default;
};

/// `which` is "current" or "max". A virtual function has no lanes, and a device that has gone has 63 or 255.
std::optional<PcieMode> mode_of(const std::string& function, const std::string& which) {
    const auto lanes = parse_digits(sysfs::read_quietly(function, which + "_link_width")).value_or(0);
    const std::string speed = sysfs::read_quietly(function, which + "_link_speed");
    PcieMode mode{static_cast<unsigned>(lanes)};
    std::from_chars(speed.data(), speed.data() + speed.size(), mode.gt_per_second);
    return lanes >= 1 && lanes <= 32 && mode.gt_per_second > 0 && mode.gt_per_second < 1e3
               ? std::optional(mode)
               : std::nullopt;
}

class PcieProbe final : public Probe {
public:
    explicit PcieProbe(const PortContext& port)
        : port_(port), hides_slots_(port.settings.root == "/sys" && in_virtual_machine()) {}

    Probed read(const ProbeCall& call) override {
        call.progress.begin("PCIe");
        std::error_code error;
        std::optional<PcieLink> shown;
        // A switch's two ports are a level each, and no link lies between them.
        for (auto lower = std::filesystem::canonical(port_.device.folder + "/device", error);
             const auto link = error ? std::nullopt : link_above(lower);
             lower = lower.parent_path().parent_path())
            if (!shown || (link->degraded() &&
                           (!shown->degraded() || link->bits_per_second() < shown->bits_per_second())))
                shown = link;
        if (!shown)
            return {};
        shown->one_of_several = shown->degraded() && has_another_path();
        Physical physical = *call.port->physical;
        physical.pcie = std::move(shown);
        return {.physical = std::move(physical)};
    }

private:
    std::optional<PcieLink> link_above(const std::filesystem::path& lower) const {
        const auto now = mode_of(lower, "current");
        if (!now)
            return std::nullopt;
        PcieLink link{lower.filename(), now->lanes, now->gt_per_second};
        const std::string upper = lower.parent_path();
        const auto own = mode_of(lower, "max"), slot = mode_of(upper, "max");
        // The two ends of a real link run alike, and within what each offers.
        if (own && slot && !hides_slots_ && !is_emulated(upper) && mode_of(upper, "current") == now &&
            now->lanes <= slot->lanes && now->gt_per_second <= slot->gt_per_second) {
            link.best_lanes = std::min(own->lanes, slot->lanes);
            link.best_gt_per_second = std::min(own->gt_per_second, slot->gt_per_second);
        }
        return link;
    }

    /// The functions of a Socket Direct adapter are in several slots. The kernel has this GUID in memory.
    bool has_another_path() const {
        const std::string devices = port_.settings.root + "/class/infiniband/";
        const std::string guid = sysfs::read_quietly(port_.device.folder, "sys_image_guid");
        const auto is_twin = [&](const std::string& name) {
            const std::string function = devices + name + "/device";
            return slot_of(sysfs::link_name(function)) != slot_of(port_.device.bus_address) &&
                   sysfs::read_quietly(devices + name, "sys_image_guid") == guid &&
                   is_physical_function(function);
        };
        return guid.find_first_not_of("0:") != std::string::npos &&
               std::ranges::any_of(sysfs::list_folder(devices).names, is_twin);
    }

    const PortContext& port_;
    bool hides_slots_;
};

} // namespace

std::unique_ptr<Probe> pcie_probe(const PortContext& port) {
    return port.settings.link && !port.device.plane_of && !port.device.is_vf_or_sf
               ? std::make_unique<PcieProbe>(port)
               : nullptr;
}

} // namespace ibpma::local
