// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Clears counters, and judges from reading them back whether that worked.
#include "fabric/remote_node.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibpma::fabric {
namespace {

/// Between its reset and its next reading, a counter may gain this many times what it gained between the two
/// readings before the reset.
constexpr unsigned kRegrowth = 4;

/// Clears both widths of a counter, so that other tools agree. An empty mask is never sent.
void submit_sets(mad::Exchange& exchange, const mad::Pma& pma, PortRecord& port,
                 const CounterFilter& filter) {
    std::vector<mad::Attribute> attributes = mad::standard_attributes(*pma.capabilities);
    attributes.insert(attributes.end(), pma.optional.begin(), pma.optional.end());
    ValueFinder find(port.values());
    for (const mad::Attribute& attribute : attributes) {
        mad::Packet packet = attribute.request(port.number);
        bool any = false;
        for (const mad::Field& field : attribute.fields) {
            // A counter that could not be read is not cleared, because its value would be lost.
            if (filter.wants(field.id->name) && find(field.id)) {
                packet.set(field.select, 1);
                any = true;
            }
        }
        if (!any)
            continue;
        packet.set(mad::kMethod, UMAD_METHOD_SET);
        const auto note = [&port, name = attribute.name](const mad::Reply& reply) {
            if (!reply.ok())
                port.faults.push_back({Cause::not_reset, fmt::format("reset of {}", name), reply.reason});
        };
        exchange.submit(pma.address, {packet, note, true});
    }
}

Clearing::Result judge(const Value* earlier, const Value& last, const Value* now) {
    if (!now)
        return Clearing::Result::unknown;
    if (now->number < last.number || last.number == 0)
        return Clearing::Result::cleared;
    const std::uint64_t pace = earlier && earlier->number < last.number ? last.number - earlier->number : 0;
    return last.number / kRegrowth < pace ? Clearing::Result::unknown : Clearing::Result::kept;
}

std::vector<Clearing> compare(const PortRecord& earlier, PortRecord& last, const PortRecord& now,
                              const CounterFilter& filter) {
    std::vector<Clearing> clearings;
    ValueFinder find_earlier(earlier.values());
    ValueFinder find_now(now.values());
    for (const Value* value : last.values()) {
        const std::string& name = value->id->name;
        const auto report = [&](std::string why) {
            last.faults.push_back({Cause::not_reset, name, std::move(why)});
        };
        const Value* after = find_now(value->id);
        if (!filter.wants(name)) {
            if (after && after->number < value->number)
                report(fmt::format("was not named, but fell from {} to {}", value->number, after->number));
            continue;
        }
        const Clearing::Result result = judge(find_earlier(value->id), *value, after);
        clearings.push_back(
            {name, total(*value), after ? std::optional(after->number) : std::nullopt, result});
        if (!after)
            report("could not be read back");
        else if (result == Clearing::Result::kept)
            report(fmt::format("not cleared: it reads {}", after->number));
    }
    return clearings;
}

void note_missing(PortRecord& port, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
        const CounterFilter one({word});
        if (std::ranges::none_of(port.values(),
                                 [&](const Value* value) { return one.wants(value->id->name); }))
            port.faults.push_back({Cause::not_found, word, "this port has no such counter"});
    }
}

} // namespace

std::optional<bool> ResetReport::all_cleared(size_t port) const {
    const auto count = [&](Clearing::Result result) {
        return std::ranges::count(clearings[port], result, &Clearing::result);
    };
    if (clearings[port].empty() || count(Clearing::Result::kept) != 0)
        return false;
    return count(Clearing::Result::unknown) == 0 ? std::optional(true) : std::nullopt;
}

ResetReport RemoteNode::reset(const Selection& selection) {
    // The first of two readings shows how fast each counter moves.
    const Record earlier = read(selection.wanted);
    if (std::ranges::all_of(earlier.ports, &PortRecord::unreadable))
        return {earlier, std::vector<std::vector<Clearing>>(earlier.ports.size())};

    const mad::Pma known = pma_;
    ResetReport report{read(selection.wanted), {}};
    const mad::Pma& pma = pma_.capabilities ? pma_ : known;
    for (PortRecord& port : report.last.ports) {
        if (!port.has_read_errors())
            note_missing(port, selection.words);
        if (pma.capabilities)
            submit_sets(exchange_, pma, port, selection.filter);
    }
    exchange_.run();

    const Record now = read(selection.wanted);
    for (size_t i = 0; i < now.ports.size(); ++i)
        report.clearings.push_back(
            compare(earlier.ports[i], report.last.ports[i], now.ports[i], selection.filter));
    report.last.keep_only(selection.filter);
    return report;
}

} // namespace ibpma::fabric
