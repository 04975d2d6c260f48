// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/drivers.hpp"

#include <algorithm>

namespace ibpma::local {
namespace {

constexpr std::uint64_t kUnicast = mask_of({IBPMA_UNICAST_XMIT_PACKETS, IBPMA_UNICAST_RCV_PACKETS});
constexpr std::uint64_t kMulticast = mask_of({IBPMA_MULTICAST_XMIT_PACKETS, IBPMA_MULTICAST_RCV_PACKETS});
constexpr std::uint64_t kAllTraffic = kTrafficMask | kUnicast | kMulticast;
constexpr std::uint64_t kConstraints = mask_of({IBPMA_XMIT_CONSTRAINT_ERRORS, IBPMA_RCV_CONSTRAINT_ERRORS});
constexpr std::uint64_t kRelay = mask_of({IBPMA_RCV_SWITCH_RELAY_ERRORS});

// A plane may repeat the errors and wait of its whole port.
constexpr Driver kPlane{kAllTraffic};
constexpr Driver kRxe{kTrafficMask | mask_of({IBPMA_LINK_DOWNED})};
constexpr Driver kMlx4FlowCounters{kTrafficMask};
constexpr Driver kQib{kAllTraffic | (kErrorMask & ~(kRelay | kConstraints))};
constexpr Driver kHfi1{.filled = kTrafficMask | kMulticast |
                                 (kErrorMask & ~(kRelay | mask_of({IBPMA_SYMBOL_ERROR, IBPMA_VL15_DROPPED}))),
                       .omni_path = true};
constexpr Driver kOcrdma{kTrafficMask, kTrafficMask};
// Its errors are the low 8 or 16 bits of packet counts, which its own counters have in full.
constexpr Driver kBnxt{kTrafficMask | kUnicast};
// qedr has the files, and never replies.
constexpr Driver kQedr{0};

Driver known_driver(const Device& device, const std::vector<std::string>& own_counters, bool ethernet,
                    bool live) {
    const std::string bus_driver = sysfs::link_name(device.folder + "/device/driver");
    const auto counts = [&](std::string_view start) {
        return std::ranges::any_of(own_counters,
                                   [&](const std::string& name) { return name.starts_with(start); });
    };

    if (device.plane_of)
        return kPlane;
    if (bus_driver == "hfi1" || device.protocol == "opa" || counts("RxWords") || counts("TxWords") ||
        counts("TxFlitVL") || sysfs::exists(device.folder + "/hw_counters/DcRcvFlits"))
        return kHfi1;
    if (counts("sent_pkts") && counts("rcvd_pkts"))
        return kRxe;
    if (bus_driver == "bnxt_en" || counts("rx_roce_discards"))
        return kBnxt;
    if (bus_driver == "ib_qib")
        return kQib;
    if (bus_driver == "be2net")
        return kOcrdma;
    if (bus_driver == "qede")
        return kQedr;
    if (bus_driver == "mlx4_core" || counts("rq_num_lle")) {
        // A virtual function that is passed to a virtual machine shows only in its PCI id.
        const std::string id = sysfs::read_quietly(device.folder, "device/device");
        return ethernet || id == "0x1002" || id == "0x1004" ? kMlx4FlowCounters : Driver();
    }
    if (bus_driver.starts_with("mlx5_core") || counts("out_of_buffer"))
        return {};
    return {.doubtful_wait = live || !bus_driver.empty()};
}

} // namespace

Driver recognise(const Device& device, const std::vector<std::string>& own_counters, bool ethernet,
                 bool live) {
    Driver driver = known_driver(device, own_counters, ethernet, live);
    driver.ethernet = ethernet;
    return driver;
}

} // namespace ibpma::local
