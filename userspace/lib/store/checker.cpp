// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/checker.hpp"

#include "health/site.hpp"
#include "store/state.hpp"

namespace ibpma::store {

using namespace std::chrono_literals;

Checker::Site& Checker::site_of(const Record& now) {
    std::erase_if(sites_, [](const Site& site) { return site.memory.ports.empty(); });
    health::SiteMatcher matcher(now);
    Site* best = nullptr;
    for (Site& site : sites_) {
        for (const health::KnownPort& known : site.memory.ports)
            matcher.see(known.port.guid);
        best = matcher.fits_best(site.memory.of_fabric, site.memory.last.value()) ? &site : best;
    }
    return best ? *best : sites_.emplace_back();
}

health::Verdict Checker::judge(std::span<const Record* const> readings, health::Policy policy,
                               const std::vector<std::string>& accepted) {
    const Record& now = *readings.back();
    Site& site = site_of(now);
    health::Memory& memory = site.memory;
    std::optional<State> state;
    try {
        if (!path_.empty())
            memory = state.emplace(path_, policy, now.scope.fabric ? 60s : 10s).load(now);
    } catch (const Error& error) {
        state.reset();
        policy.doubts.push_back({"the state cannot be used", path_ + ": " + error.what()});
    }
    if (state && site.unsaved)
        memory.advance(*site.unsaved, policy);

    health::Sight sight;
    for (const Record* reading : readings)
        sight = memory.advance(*reading, policy);
    if (state && !accepted.empty())
        memory.accept(accepted, sight);

    bool saved = path_.empty();
    try {
        if (state)
            state->save(memory);
        saved = saved || state;
    } catch (const Error& error) {
        policy.doubts.push_back({"the state was not saved", path_ + ": " + error.what()});
    }
    state.reset();
    site.unsaved = saved ? std::nullopt : std::optional(now);
    return health::judge(memory, std::move(sight), policy);
}

} // namespace ibpma::store
