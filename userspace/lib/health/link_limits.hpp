// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The limits on a link's signal, module, pause and PCIe, which the verdict and `ibpma link` share.
#pragma once

#include <span>

#include "health/memory.hpp"

namespace ibpma::health {

/// Fewer bits than this say too little about a ratio of 1e-12.
inline constexpr std::chrono::minutes kSignalWindow{5};
inline constexpr double kMaxRawBer = 1e-5;
inline constexpr double kMaxResidualBer = 1e-12; // After FEC.

struct Complaint {
    std::string counter; // Or gauge; it may be empty.
    std::string message;
};

/// `earlier` has the port's own days before today. A shorter time than the window counts only if its errors
/// are too many for a whole one; and not at all if they may be those of training, right after a clear.
std::vector<Complaint> signal_complaints(const Signal& signal, std::span<const Day> earlier);
/// What holds at this moment: firmware's advice, and the module's temperature and light.
std::vector<Complaint> cable_complaints(const PortRecord& port);
std::vector<Complaint> pause_complaints(const Pause& pause);
/// Empty unless the PCIe link is degraded. It is empty also if `known` has accepted the link, and that can
/// carry this rate, which is by default the port's own.
std::string pcie_complaint(const PortRecord& port, const KnownPort* known,
                           std::optional<std::uint64_t> rate = {});
/// Whether a degraded link keeps the port from carrying this rate.
bool pcie_starves(const PortRecord& port, std::uint64_t rate);

/// The days before the one that `time` is in.
std::span<const Day> days_before(const LinkHistory& history, Time time);

} // namespace ibpma::health
