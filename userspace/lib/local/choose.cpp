// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/choose.hpp"

#include <algorithm>
#include <unordered_set>

#include "sysfs/parse.hpp"

namespace ibpma::local {
namespace {

/// Takes what a probe knows of the module, and keeps what only an earlier probe knew.
void merge(ModuleCounts& counts, const ModuleCounts& more) {
    for (const auto count : {&ModuleCounts::resets, &ModuleCounts::query_errors, &ModuleCounts::losses,
                             &ModuleCounts::clears, &ModuleCounts::unprobed, &ModuleCounts::error_source})
        counts.*count = more.*count ? more.*count : counts.*count;
}

/// Puts a prefix before each name in `block` that one of `others` has too.
void rename_repeats(Block& block, std::span<const Block> others, const std::string& prefix) {
    if (block.values.empty())
        return;
    std::unordered_set<std::string_view> taken;
    for (const Block& other : others) {
        for (const Value& value : other.values)
            taken.insert(value.id->name);
        for (const CounterId& id : other.unread)
            taken.insert(id->name);
    }
    for (Value& value : block.values)
        if (taken.contains(value.id->name))
            value.id = CounterId(prefix + value.id->name);
}

/// A link's counters have the same names from every source, so the first to give one keeps it.
void keep_new(Block& block, const PortRecord& port, const CounterFilter& filter) {
    std::erase_if(block.values, [&](const Value& value) {
        return !filter.wants(value.id->name) || port.find(value.id->name);
    });
}

} // namespace

Chooser::Chooser(const PortContext& port)
    : port_(port),
      netlink_(port.settings.counters),
      hw_(port.folder, port.settings),
      stock_(port),
      mad_(port),
      lifespan_(port.folder, "hw_counters/lifespan", sysfs::File::Kind::attribute) {
#define IBPMA_ADD_PROBE(name) extras_.push_back(name##_probe(port));
    IBPMA_EXTRA_PROBES(IBPMA_ADD_PROBE)
    std::erase(extras_, nullptr);
}

void Chooser::list(sysfs::FolderWatch& watch, bool live) {
    live_ = live;
    planned_ = false;
    lifespan_.reopen();
    hw_.list(watch);
    stock_.list(watch);
    for (const auto& probe : extras_)
        probe->list(watch);
}

void Chooser::plan() {
    std::vector<std::string> names = hw_.listing().names;
    names.insert(names.end(), netlink_.names().begin(), netlink_.names().end());
    driver_ =
        recognise(port_.device, names, sysfs::read_quietly(port_.folder, "link_layer") == kEthernet, live_);
    hw_.plan(netlink_.names());
    stock_.plan(driver_);
    mad_.plan(driver_, hw_.has_module()
                           ? sysfs::read_quietly(port_.settings.root, "module/ibpma/parameters/clear")
                           : "");
    planned_ = true;
}

bool Chooser::has_module() const {
    return netlink_.has_module() || (port_.settings.allows(Source::module_sysfs) && hw_.has_module());
}

void Chooser::read(const ProbeCall& call, Probed by_netlink, PortRecord& port, HostPort host) {
    if (netlink_.names_changed() || !planned_)
        plan();
    const Settings& settings = port_.settings;
    const auto add = [&](Probed probed) {
        merge(host.module, probed.module.value_or(ModuleCounts()));
        if (!probed.members.empty())
            host.members = std::move(probed.members);
        port.add(std::move(probed));
    };

    add(std::move(by_netlink));
    const bool use_files = settings.allows(Source::module_sysfs);
    if (use_files && (hw_.reads_any() || hw_.reads_unprobed() || netlink_.names().empty()))
        add(hw_.read(call));
    if (!netlink_.failure().empty() && !(use_files && hw_.reads_any()))
        port.faults.push_back({Cause::unread, "netlink", netlink_.failure()});

    const bool use_stock = settings.allows(Source::counters) && !has_module();
    if (use_stock)
        add(stock_.read(call));
    else
        for (Block& block : port.blocks)
            for (Value& value : block.values)
                value.legacy =
                    from_module(block.source) && in_mask(stock_.extended_files(), value.id->standard);

    if (settings.extras.health && has_module())
        host.narrow = stock_.read_narrow(call, port);

    const bool pma_in_reach =
        has_module() || (use_stock && (stock_.has_pma() || driver_.filled != Driver::kEveryCounter));
    read_by_mad(call, wanted_by_mad(port, host, pma_in_reach), port, host);

    const auto drivers = std::ranges::find_if(port.blocks, from_driver, &Block::source);
    for (auto block = drivers; block != port.blocks.end(); ++block)
        rename_repeats(*block, {port.blocks.begin(), drivers}, "driver_");
    if (settings.link) {
        port.host = host;
        port.physical = Physical();
    }
    for (const auto& probe : extras_) {
        Probed probed = port.unreadable()
                            ? Probed()
                            : probe->read({call.progress, call.now, call.deadline, call.netdevs, &port});
        for (Block& block : probed.blocks) {
            if (is_of_cable(block.source))
                keep_new(block, port, settings.counters);
            else
                rename_repeats(block, port.blocks, "device_");
        }
        add(std::move(probed));
    }

    if (hw_.reads_any() || settings.counters.all())
        if (const auto lifespan = lifespan_.read(call.attempt(port.faults), sysfs::parse_counter);
            lifespan && *lifespan <= INT32_MAX)
            host.lifespan = std::chrono::milliseconds(*lifespan);
    host.omni_path = driver_.omni_path;
    port.host = std::move(host);
    best_ = best_source(port);

    // The port's time is that of its traffic.
    port.taken = port.blocks.empty() ? Span::between(call.now, settings.extras.now()) : port.blocks[0].taken;
    for (const Traffic traffic : kTraffic) {
        if (const TrafficTerms terms = traffic_terms(port, traffic); terms.count != 0) {
            port.taken = port.block_of(*terms.values[0]).taken;
            break;
        }
    }
}

Wanted Chooser::wanted_by_mad(const PortRecord& port, const HostPort& host, bool pma_in_reach) const {
    const Settings& settings = port_.settings;
    Wanted wanted = settings.by_mad;
    if (wanted.standard && settings.route != Route::mad)
        wanted.standard = is_infiniband(host.link_layer) &&
                          (port.unreadable() || (!pma_in_reach && !total(port, Traffic::rx_bytes).value));
    wanted.details = wanted.details && !port.plane_of();
    wanted.lanes = wanted.lanes && !port.plane_of() &&
                   std::ranges::none_of(port.values(),
                                        [](const Value* value) { return value->id->origin == Origin::lane; });
    return wanted;
}

void Chooser::read_by_mad(const ProbeCall& call, Wanted wanted, PortRecord& port, const HostPort& host) {
    mad_failure_.clear();
    if (!wanted.standard && !wanted.lanes && !wanted.details)
        return;
    if (!is_infiniband(host.link_layer) || !port.link.active() || !port.lid) {
        mad_failure_ = !is_infiniband(host.link_layer) ? "only an InfiniBand port takes MADs"
                       : !port.link.active()           ? "only an active port takes MADs"
                                                       : "the port has no LID";
        mad_.retry();
    } else {
        mad_.want(wanted, *port.lid);
        Probed probed = mad_.read(call);
        if (!probed.blocks.empty()) {
            // What the better sources could not read has now been asked for again.
            if (wanted.standard)
                std::erase_if(port.blocks, [](const Block& block) { return block.values.empty(); });
            return port.add(std::move(probed));
        }
        mad_failure_ = probed.faults.front().message;
    }
    const bool only_source = port_.settings.route == Route::mad;
    if (only_source || wanted.lanes || wanted.details)
        port.faults.push_back({only_source ? Cause::unread : Cause::incomplete, "mad", mad_failure_});
}

std::vector<Problem> Chooser::passed_over(const std::string& netlink_failure) const {
    const auto why_not = [&](Source source) -> std::string {
        const char* no_module = hw_.module_is_loaded() ? "the ibpma module does not serve this port"
                                                       : "the ibpma module is not loaded";
        if (!port_.settings.allows(source))
            return "not tried, since another source was chosen";
        if (source == Source::module_sysfs)
            return hw_.has_module() ? "its files cannot be read" : no_module;
        if (source == Source::counters_ext)
            return stock_.has_extended() ? "its files give nothing"
                                         : "only some vendor kernels have this folder";
        if (source == Source::counters)
            return !stock_.has_plain() ? "the port has no counters/ folder"
                   : stock_.has_pma()  ? "its files cannot be read"
                                       : "its files say that there is no PMA";
        if (const std::string& failure = port_.device.index ? netlink_.failure() : netlink_failure;
            !failure.empty())
            return "netlink: " + failure;
        if (!port_.device.index)
            return "netlink does not list this device";
        return hw_.has_module() ? "the device was registered before the module was loaded" : no_module;
    };
    std::vector<Problem> reasons;
    for (const Source source :
         {Source::module_netlink, Source::module_sysfs, Source::counters_ext, Source::counters})
        if (!best_ || source < *best_)
            reasons.push_back({std::string(to_string(source)), why_not(source)});
    if (!mad_failure_.empty())
        reasons.push_back({std::string(to_string(Source::mad)), mad_failure_});
    return reasons;
}

} // namespace ibpma::local
