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
    for (const mad::Attribute& attribute : attributes) {
        mad::Packet packet = attribute.request(port.port);
        bool any = false;
        for (const mad::Field& field : attribute.fields) {
            // A counter that could not be read is not cleared, because its value would be lost.
            if (filter.wants(field.name) && port.find(field.name)) {
                packet.set(field.select, 1);
                any = true;
            }
        }
        if (!any)
            continue;
        packet.set(mad::kMethod, UMAD_METHOD_SET);
        const auto note = [&port, name = attribute.name](const mad::Reply& reply) {
            if (!reply.ok())
                port.errors.push_back({fmt::format("reset of {}", name), reply.reason});
        };
        exchange.submit(pma.address, {packet, note, true});
    }
}

Clearing::Result judge(const Counter* earlier, const Counter& last, const Counter* now) {
    if (!now)
        return Clearing::Result::unknown;
    if (now->value < last.value || last.value == 0)
        return Clearing::Result::cleared;
    const std::uint64_t pace = earlier && earlier->value < last.value ? last.value - earlier->value : 0;
    return last.value / kRegrowth < pace ? Clearing::Result::unknown : Clearing::Result::kept;
}

std::vector<Clearing> compare(const PortRecord& earlier, PortRecord& last, const PortRecord& now,
                              const CounterFilter& filter) {
    std::vector<Clearing> clearings;
    for (const Counter& counter : last.counters) {
        const Counter* after = now.find(counter.name);
        if (!filter.wants(counter.name)) {
            if (after && after->value < counter.value)
                last.errors.push_back({counter.name, fmt::format("was not named, but fell from {} to {}",
                                                                 counter.value, after->value)});
            continue;
        }
        const Clearing::Result result = judge(earlier.find(counter.name), counter, after);
        clearings.push_back(
            {counter.name, counter.value, after ? std::optional(after->value) : std::nullopt, result});
        if (!after)
            last.errors.push_back({counter.name, "could not be read back"});
        else if (result == Clearing::Result::kept)
            last.errors.push_back({counter.name, fmt::format("not cleared: it reads {}", after->value)});
    }
    return clearings;
}

void note_missing(PortRecord& port, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
        const CounterFilter one({word});
        if (std::ranges::none_of(port.counters, [&](const Counter& c) { return one.wants(c.name); }))
            port.errors.push_back({word, "this port has no such counter"});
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
