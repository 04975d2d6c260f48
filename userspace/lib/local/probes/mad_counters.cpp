// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/probes/mad_counters.hpp"

namespace ibpma::local {

void MadCounters::plan(const Driver& driver, std::string clear_policy) {
    filled_ = driver.filled;
    clear_policy_ = std::move(clear_policy);
}

void MadCounters::want(Wanted wanted, std::uint16_t lid) {
    wanted_ = wanted;
    if (lid != pma_.address.lid)
        pma_ = {{lid}};
}

/// Throws Error if nothing could be read. The umad file is closed afterwards, since it would keep ib_core
/// from being unloaded.
Probed MadCounters::query(const ProbeCall& call) {
    // One read is up to three exchanges in a row: capabilities, what is optional, and the counters.
    constexpr unsigned timeouts_per_read = 4;
    call.progress.begin("mad");
    const Settings& settings = port_.settings;
    mad::Exchange exchange(settings.extras.open_mad ? settings.extras.open_mad()
                                                    : mad::open_umad(port_.device.name, port_.number),
                           {Clock::duration(settings.timeout) / timeouts_per_read, mad::kWindowPerAgent});
    Probed result;
    mad::read_ports(exchange, pma_, {port_.number}, wanted_,
                    [&](std::vector<Probed> results) { result = std::move(results.front()); });
    exchange.run({.deadline = call.deadline});
    for (const Fault& fault : result.faults)
        if (fault.cause == Cause::unread && (result.blocks.empty() || result.blocks[0].values.empty()))
            throw Error(std::errc::io_error, fault.text());
    return result;
}

Probed MadCounters::read(const ProbeCall& call) {
    Probed result;
    try {
        if (backoff_.due(call.now))
            result = query(call);
    } catch (const Error& error) {
        failure_ = error.what();
        backoff_.fail(call.now);
    }
    if (result.blocks.empty())
        return {.faults = {{Cause::unread, "mad", failure_}}};
    backoff_.succeed();

    Block& block = result.blocks.front();
    const auto unwanted = [this](const CounterId& id) {
        return !port_.settings.counters.wants(id->name) || (id->standard && !in_mask(filled_, id->standard));
    };
    std::erase_if(block.values, [&](const Value& value) { return unwanted(value.id); });
    std::erase_if(block.unread, unwanted);
    const bool wide_traffic = pma_.capabilities && pma_.capabilities->extended();
    for (Value& value : block.values)
        if (const PmaCounter* standard = value.id->standard)
            value.cleared = standard->is_traffic()
                                ? !wide_traffic && (clear_policy_ == "all" || clear_policy_ == "traffic")
                                : clear_policy_ == "all";
    return result;
}

} // namespace ibpma::local
