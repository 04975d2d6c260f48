// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "local/drivers.hpp"
#include "local/probe.hpp"
#include "mad/pma.hpp"

namespace ibpma::local {

/// Reads a local port's counters by sending MADs to its own LID.
class MadCounters final : public Probe {
public:
    explicit MadCounters(const PortContext& port) : port_(port) {}

    /// `clear_policy` is the module's `clear` parameter, if it serves the port.
    void plan(const Driver& driver, std::string clear_policy);
    /// Says what the next read asks for, and where.
    void want(Wanted wanted, std::uint16_t lid);
    /// Asks at once the next time, as after the link has been down.
    void retry() { backoff_.succeed(); }

    /// If nothing could be read, the result has no block and one fault.
    Probed read(const ProbeCall& call) override;

private:
    Probed query(const ProbeCall& call);

    const PortContext& port_;

    Wanted wanted_;
    std::uint64_t filled_ = Driver::kEveryCounter;
    std::string clear_policy_;
    mad::Pma pma_;
    Backoff backoff_;
    std::string failure_;
};

} // namespace ibpma::local
