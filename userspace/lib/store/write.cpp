// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>

#include "model/link_health.hpp"
#include "model/words.hpp"
#include "store/json.hpp"

namespace ibpma::store {
namespace {

std::string valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        rapidjson::MemoryStream stream(text.data(), text.size());
        unsigned code_point = 0;
        const bool sound = rapidjson::UTF8<>::Decode(stream, &code_point);
        valid += sound ? text.substr(0, stream.Tell()) : "\ufffd";
        text.remove_prefix(sound ? stream.Tell() : 1);
    }
    return valid;
}

/// Writes straight into text, because a tree of JSON values for a whole fabric is large and slow.
class JsonWriter {
public:
    using Ch = char;
    // NOLINTBEGIN(readability-identifier-naming): these are RapidJSON's names.
    void Put(char byte) { text += byte; }
    void Flush() {}
    friend void PutUnsafe(JsonWriter& out, char byte) { out.Put(byte); }
    // NOLINTEND(readability-identifier-naming)

    std::string text;
    rapidjson::Writer<JsonWriter, rapidjson::UTF8<>, rapidjson::ASCII<>> json{*this};

    template <class Known>
    void member(std::string_view name, const Known& known) {
        value(name);
        value(known);
    }
    void member(std::string_view /*name*/, std::monostate /*unknown*/) {}

    void members(const Figures& figures) {
        for (const Figure& figure : figures)
            std::visit([&](const auto& known) { member(figure.name, known); }, figure.value);
    }

    void value(bool flag) { json.Bool(flag); }
    void value(std::uint64_t number) { json.Uint64(number); }
    void value(double number) { std::isfinite(number) ? json.Double(number) : json.Null(); }
    void value(const Figure::Decimal& number) {
        json.RawValue(number.digits.data(), number.digits.size(), rapidjson::kNumberType);
    }
    void value(const Problem& problem) {
        value(Figures{{"what", problem.what}, {"message", problem.message}});
    }

    void value(std::string_view words) {
        const bool ascii = std::ranges::all_of(words, [](unsigned char byte) { return byte < 0x80; });
        const std::string repaired = ascii ? "" : valid_utf8(words);
        words = ascii && !words.empty() ? words : repaired;
        json.String(words.data(), static_cast<rapidjson::SizeType>(words.size()));
    }

    void value(const Figures& figures) {
        json.StartObject();
        members(figures);
        json.EndObject();
    }

    template <class Item>
    void value(const std::vector<Item>& items) {
        json.StartArray();
        for (const Item& item : items)
            value(item);
        json.EndArray();
    }
};

template <class Items>
Figure::Value if_any(Items items) {
    return items.empty() ? Figure::Value() : std::move(items);
}

Figure::Value count_of(auto duration) {
    return Figure::Decimal{std::to_string(duration.count())};
}

Figure::Value unless_zero(std::chrono::microseconds time) {
    return time.count() == 0 ? Figure::Value() : count_of(time);
}

std::vector<Figures> fault_figures(const std::vector<Fault>& faults, bool unsupported) {
    std::vector<Figures> all;
    for (const Fault& fault : faults)
        if ((fault.cause == Cause::unsupported) == unsupported)
            all.push_back({{"what", fault.what},
                           {"message", fault.message},
                           {"cause", std::string(kCauseNames[static_cast<size_t>(fault.cause)])},
                           {"node_guid", known_guid(fault.subject.node_guid)},
                           {"port", known(fault.subject.port)},
                           {"lid", known(fault.subject.lid)}});
    return all;
}

Figures peer_figures(const PortId& peer) {
    return {{"node", known_text(peer.node->name)},    {"port", std::uint64_t{peer.number}},
            {"guid", known_guid(peer.guid)},          {"lid", known(peer.lid)},
            {"label", known_text(peer.node->label)},  {"node_guid", known_guid(peer.node->guid)},
            {"switch", if_set(peer.node->is_switch)}, {"description", known_text(peer.node->description)}};
}

/// A block's time is given against the port's, and a block with nothing more to say is left out.
std::vector<Figures> block_figures(const PortRecord& port) {
    std::vector<Figures> all;
    for (const Block& block : port.blocks) {
        std::vector<std::string> unread;
        for (const CounterId& id : block.unread)
            unread.push_back(id->name);
        if (block.taken != port.taken || block.epoch || !unread.empty())
            all.push_back({{"source", std::string(to_string(block.source))},
                           {"epoch", known(block.epoch)},
                           {"later_us", unless_zero(block.taken.middle - port.taken.middle)},
                           {"longer_us", unless_zero(block.taken.length - port.taken.length)},
                           {"unread", if_any(std::move(unread))}});
    }
    return all;
}

Figure::Value named_numbers(const std::map<std::string, std::uint64_t>& numbers) {
    Figures figures;
    for (const auto& [name, number] : numbers)
        figures.push_back({name, Figures{{"value", number}}});
    return if_any(std::move(figures));
}

/// What only ibpma itself reads back.
Figures reading_figures(const PortRecord& port) {
    const Link& link = port.link;
    const HostPort& host = *port.host;
    const Adapter& adapter = *port.node->adapter;
    const auto if_positive = [](auto number) {
        return number > 0 ? known(std::optional(number)) : Figure::Value();
    };
    // With no boot id, nothing could tell later whether these still hold.
    const bool with_times = !port.moment->boot_id.empty();
    Figures figures;
    if (const Registration& own = adapter.registration; with_times)
        figures = {{"series", fmt::format("{:x}.{:x}.{:x}.{:x}", own.index, own.folder_inode,
                                          own.folder_birth, own.core_inode)},
                   {"monotonic_us", count_of(port.taken.middle)},
                   {"duration_us", count_of(port.taken.length)}};
    figures.insert(
        figures.end(),
        {{"blocks", if_any(block_figures(port))},
         {"state", state_name(link.state).empty() ? known(link.state) : Figure::Value()},
         {"physical_state",
          physical_state_name(link.physical_state).empty() ? known(link.physical_state) : Figure::Value()},
         {"widths", if_positive(unsigned{link.offered.widths})},
         {"speeds", if_positive(unsigned{link.offered.speeds})},
         {"wait_tick_bytes", known(link.bytes_per_wait_tick)}});
    std::vector<Figures> checks;
    for (const CrossCheck& check : port.physical->checks)
        checks.push_back({{"what", check.what}, {"detail", check.detail}, {"holds", check.holds}});
    if (port.physical)
        figures.push_back({"link", Figures{{"periodic", if_set(port.physical->periodic)},
                                           {"signal_failure", known_text(port.physical->signal_failure)},
                                           {"checks", if_any(std::move(checks))}}});
    if (!port.remote())
        figures.insert(figures.end(),
                       {{"device_us", count_of(adapter.read_time)},
                        {"lifespan_ms", host.lifespan ? count_of(*host.lifespan) : Figure::Value()},
                        {"omni_path", if_set(host.omni_path)},
                        {"unprobed", known(host.module.unprobed)},
                        {"error_source", known(host.module.error_source)},
                        {"narrow", named_numbers(host.narrow)}});
    return figures;
}

void write_counter(JsonWriter& out, const Value& value, Source source, const Step* step) {
    out.value(value.id->name);
    out.json.StartObject();
    out.member("value", value.number);
    out.member("source", to_string(source));
    out.member("saturated", value.saturated);
    out.member("stale", value.stale);
    // Only the module can vouch that a counter is not lossy.
    if (from_module(source) || value.lossy)
        out.member("lossy", value.lossy);
    for (const auto& [name, is_set] :
         {std::pair("wraps", value.wraps), {"module_clears", value.cleared}, {"legacy", value.legacy}})
        if (is_set)
            out.member(name, true);
    if (step && step->increase())
        out.member("increase", *step->increase());
    if (step && step->per_second())
        out.member("per_second", *step->per_second());
    out.json.EndObject();
}

/// The objects that have anything in them.
Figures link_figures(const LinkReport& health) {
    Figures figures = health.figures();
    std::erase_if(figures, [](const Figure& object) {
        return std::ranges::all_of(std::get<Figures>(object.value),
                                   [](const Figure& member) { return member.value.index() == 0; });
    });
    figures.push_back({"absent", if_any(health.port.physical->absent)});
    return figures;
}

Figures subnet_figures(const Record& record) {
    Figures figures;
    if (record.managers) {
        std::vector<Figures> managers;
        for (const Manager& manager : *record.managers)
            managers.push_back({{"guid", guid_text(manager.guid)},
                                {"state", std::string(Manager::kStateNames[manager.state])}});
        figures.push_back({"managers", std::move(managers)});
    }
    if (const auto& routes = record.routes)
        figures.push_back({"routes", Figures{{"paths", std::string("static")},
                                             {"lids", routes->lids},
                                             {"switches", routes->switches}}});
    return figures;
}

void write_port(JsonWriter& out, const Report::Row& row) {
    const PortRecord& port = *row.port;
    const Adapter& adapter = *port.node->adapter;
    std::vector<Figures> members;
    for (const BondMember& member : port.host->members)
        members.push_back({{"netdev", member.name},
                           {"up", member.up},
                           {"rate_bits_per_second", known(member.rate)},
                           {"counters", named_numbers(member.counters)}});
    out.json.StartObject();
    out.members(row.port_figures());
    out.members({{"data_bits_per_second", known(port.link.data_rate)},
                 {"vls", known(port.link.vls)},
                 {"mtu", known(port.link.mtu)},
                 {"lid", port.remote() ? Figure::Value() : known(port.lid)},
                 {"firmware", known_text(port.remote() ? port.physical->firmware : adapter.firmware)},
                 {"board_id", known_text(adapter.board_id)},
                 {"hca_type", known_text(adapter.hca_type)},
                 {"virtual", if_set(adapter.is_virtual)},
                 {"members", if_any(std::move(members))},
                 {"label", known_text(port.node->label)},
                 {"description", known_text(port.node->description)},
                 {"peer", port.peer ? peer_figures(*port.peer) : Figure::Value()}});
    out.members(row.later_figures());
    if (port.physical)
        out.members(link_figures(LinkReport(row)));
    out.member("reading", reading_figures(port));

    Figures gauges;
    const Step* step = row.interval ? row.interval->steps().data() : nullptr;
    out.value(std::string_view("counters"));
    out.json.StartObject();
    for (const Block& block : port.blocks) {
        for (const Value& value : block.values)
            write_counter(out, value, block.source, step ? step++ : nullptr);
        for (const Gauge& gauge : block.gauges)
            gauges.push_back({gauge.id->name, Figures{{"value", gauge.level},
                                                      {"source", std::string(to_string(block.source))}}});
    }
    out.json.EndObject();
    out.members({{"gauges", if_any(std::move(gauges))},
                 {"unsupported", if_any(fault_figures(port.faults, true))},
                 {"errors", fault_figures(port.faults, false)}});
    out.json.EndObject();
}

} // namespace

std::string json_object(const Figures& figures) {
    JsonWriter out;
    out.value(figures);
    return std::move(out.text);
}

std::string json_object(const PortRecord& port) {
    JsonWriter out;
    write_port(out, {&port});
    return std::move(out.text);
}

std::string json_object(const LinkReport& health) {
    return json_object(link_figures(health));
}

std::string json_text(const Report& report, const Spill& spill) {
    const Record& record = *report.record;
    const Moment& moment = *record.moment;
    JsonWriter out;
    out.json.StartObject();
    out.members({{"version", std::uint64_t{kJsonVersion}},
                 {"time", utc_text(moment.time)},
                 {"time_ns", count_of(std::chrono::nanoseconds(moment.time.time_since_epoch()))},
                 {"host", known_text(moment.host)},
                 {"boot_id", known_text(moment.boot_id)},
                 {"booted", moment.booted ? utc_text(*moment.booted) : Figure::Value()},
                 {"monotonic_us", unless_zero(moment.monotonic)},
                 {"duration_us", unless_zero(moment.length)},
                 {"fabric", if_set(record.scope.fabric)},
                 {"via", known_text(record.scope.via)},
                 {"named", if_any(record.scope.named)},
                 {"exclude", known_text(record.scope.exclude)},
                 {"chosen_counters", if_any(record.scope.counters)},
                 {"others", if_any(record.scope.others)},
                 {"narrowed", if_set(record.scope.narrowed)},
                 {"totals", if_set(record.is_totals)},
                 {"failed", if_set(record.failed)}});
    out.members(subnet_figures(record));
    out.members(report.extra);
    out.members({{"errors", if_any(fault_figures(record.faults, false))}});
    out.value(std::string_view("ports"));
    out.json.StartArray();
    for (const Report::Row& row : report.rows) {
        write_port(out, row);
        spill.take_from(out.text);
    }
    out.json.EndArray();
    out.json.EndObject();
    return std::move(out.text += '\n');
}

} // namespace ibpma::store
