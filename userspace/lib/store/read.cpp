// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads a record back. What an earlier release left out is made up for here, and nowhere else.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <span>

#include "model/graph.hpp"
#include "model/words.hpp"
#include "store/json.hpp"
#include "store/slots.hpp"

namespace ibpma::store {
namespace {

template <class... Parts>
void require(bool holds, fmt::format_string<Parts...> otherwise, Parts&&... parts) {
    if (!holds)
        refuse(fmt::format(otherwise, std::forward<Parts>(parts)...));
}

std::optional<WallClock::time_point> parse_utc(Text text) {
    const std::string copy(text);
    std::tm parts{};
    const char* rest = strptime(copy.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
    const Text tail = rest ? rest : "";
    const auto milliseconds =
        tail.size() == 4 && tail.back() == 'Z' ? parse_digits(tail.substr(0, 3)) : std::nullopt;
    // Nanoseconds from other centuries would not fit in the clock.
    if (!milliseconds || parts.tm_year < 70 || parts.tm_year > 200)
        return std::nullopt;
    return WallClock::from_time_t(timegm(&parts)) + std::chrono::milliseconds(*milliseconds);
}

/// A Registration's four numbers. Release 0.2.0 wrote six: three of those, the module's inode, a remote
/// node's GUID and its PMA's capabilities.
std::optional<std::vector<std::uint64_t>> parse_series(Text text) {
    std::vector<std::uint64_t> numbers;
    for (const Text part : split(text.substr(0, 200), '.')) {
        if (!parse_digits(part, 16))
            return std::nullopt;
        numbers.push_back(*parse_digits(part, 16));
    }
    return numbers.size() == 4 || numbers.size() == 6 ? std::optional(numbers) : std::nullopt;
}

class RecordParser {
public:
    Record parse(const io::Input& input) && {
        std::optional<WallClock::time_point> time;
        std::optional<std::chrono::nanoseconds> exact_time;
        bool has_version = false;
        bool has_ports = false;
        Moment moment;
        Slot ports = list("ports", port_slot());
        ports.take = [&](Text) { return has_ports = true; };
        Slot top = object(
            kAny,
            {{"version", Type::number, "a number",
              [&](Text version) {
                  require(parse_digits(version) == kJsonVersion,
                          "it has version {:.20}, and this release knows only {}", version, kJsonVersion);
                  return has_version = true;
              }},
             parsed("time", Type::text, "a time in UTC", time, parse_utc),
             number<std::chrono::nanoseconds>("time_ns", exact_time, INT64_MAX / 2),
             text("host", moment.host),
             text("boot_id", moment.boot_id),
             parsed("booted", Type::text, "a time in UTC", moment.booted, parse_utc),
             microseconds("monotonic_us", moment.monotonic),
             microseconds("duration_us", moment.length),
             flag("fabric", record_.scope.fabric),
             text("via", record_.scope.via),
             names("named", record_.scope.named),
             text("exclude", record_.scope.exclude),
             names("chosen_counters", record_.scope.counters),
             names("others", record_.scope.others),
             flag("narrowed", record_.scope.narrowed),
             flag("totals", record_.is_totals),
             {"elapsed_seconds", Type::number, "a number", [&](Text) { return record_.is_totals = true; }},
             flag("failed", record_.failed),
             managers_slot(),
             object("routes", {number("lids", part_.routes.lids), number("switches", part_.routes.switches)},
                    [&](Text) { record_.routes = part_.routes; }),
             faults_slot("errors", record_.faults),
             std::move(ports)});
        top.expected = "a JSON object, as 'ibpma --json' prints";
        JsonInput(input).read({top});

        require(has_version && has_ports,
                "it has no 'version' and 'ports', so it is not what 'ibpma --json' prints");
        require(time.has_value(), "it has no 'time'");
        // The finer time counts only while it agrees, since `time` is the one that a person would edit.
        const WallClock::time_point finer(exact_time.value_or(time->time_since_epoch()));
        moment.time = floor<std::chrono::milliseconds>(finer) == time ? finer : *time;
        if (!exact_time)
            upgrade_moment(moment);
        record_.stamp(moment);
        if (!exact_time)
            upgrade_record();
        return std::move(record_);
    }

private:
    /// The parts of the port that is being read.
    struct Draft {
        PortRecord port;
        std::optional<unsigned> number;
        std::optional<std::string> device;
        Node node;
        Adapter adapter;
        HostPort host;
        Physical physical;
        PcieLink pcie;
        bool has_physical = false;
        std::string speed;
        std::string summed_ports;
        std::vector<std::uint64_t> series;

        std::array<std::optional<std::uint64_t>, 2> bytes;
        std::optional<std::string> later_source;
        Block from_later_source;
        bool has_counters = false;
        bool gone = false;
    };

    /// The parts of whatever object in the port is being read.
    struct Part {
        std::optional<std::string> source;
        std::optional<std::uint64_t> number;
        std::optional<double> level;
        std::array<bool, 6> flags{};

        Block block;
        Fault fault;
        PortId peer;
        Node peer_node;
        BondMember member;
        CrossCheck check;
        Problem absent;
        Manager manager;
        Routes routes;
    };

    Slot source_slot() { return text("source", part_.source); }

    /// What came from a later release's source counts as unread, since the rules for its values are unknown.
    Block& block_of(const Part& part, Text what) {
        require(part.source.has_value(), "{:.80} has no 'source'", what);
        if (const auto source = source_named(*part.source))
            return draft_.port.block(*source);
        draft_.later_source = part.source->substr(0, 80);
        return draft_.from_later_source;
    }

    Slot faults_slot(Text key, std::vector<Fault>& faults) {
        Fault& fault = part_.fault;
        return list(key, object(kAny,
                                {text("what", fault.what), text("message", fault.message),
                                 choice<Cause>("cause", fault.cause, kCauseNames),
                                 guid("node_guid", fault.subject.node_guid),
                                 number<unsigned>("port", fault.subject.port),
                                 number<std::uint16_t>("lid", fault.subject.lid)},
                                [&fault, &faults, key](Text) {
                                    fault.cause = key == "unsupported" ? Cause::unsupported : fault.cause;
                                    faults.push_back(std::exchange(fault, {}));
                                }));
    }

    Slot managers_slot() {
        Manager& manager = part_.manager;
        Slot slot = list("managers",
                         object(kAny,
                                {parsed("guid", Type::text, "a GUID", manager.guid, parse_number),
                                 choice("state", manager.state, Manager::kStateNames)},
                                [this, &manager](Text) { managers_.push_back(std::exchange(manager, {})); }));
        slot.take = [this](Text) { return record_.managers = std::exchange(managers_, {}), true; };
        return slot;
    }

    Slot counter_slot() {
        auto& flags = part_.flags;
        return object(kAny,
                      {number("value", part_.number), source_slot(), flag("saturated", flags[0]),
                       flag("stale", flags[1]), flag("lossy", flags[2]), flag("wraps", flags[3]),
                       flag("module_clears", flags[4]), flag("legacy", flags[5])},
                      [this, &flags](Text name) {
                          require(part_.number.has_value(), "{:.80} has no 'value'", name);
                          block_of(part_, name)
                              .values.push_back({CounterId(name), *part_.number, flags[0], flags[1], flags[2],
                                                 flags[3], flags[4], flags[5]});
                          part_.source.reset();
                          part_.number.reset();
                          flags = {};
                      });
    }

    Slot gauge_slot() {
        return object(kAny, {real("value", part_.level), source_slot()}, [this](Text name) {
            if (const Part part = std::exchange(part_, {}); part.level)
                block_of(part, name).gauges.push_back({CounterId(name), *part.level});
        });
    }

    Slot block_slot() {
        return object(
            kAny,
            {source_slot(), number("epoch", part_.block.epoch),
             microseconds("later_us", part_.block.taken.middle),
             microseconds("longer_us", part_.block.taken.length), names("unread", part_.block.unread)},
            [this](Text) {
                Part part = std::exchange(part_, {});
                Block& block = block_of(part, "a block");
                block.epoch = part.block.epoch;
                block.unread = std::move(part.block.unread);
                block.taken = part.block.taken;
            });
    }

    Slot peer_slot() {
        return object(
            "peer",
            {text("node", part_.peer_node.name), text("label", part_.peer_node.label),
             text("description", part_.peer_node.description), guid("node_guid", part_.peer_node.guid),
             flag("switch", part_.peer_node.is_switch), guid("guid", part_.peer.guid),
             number<std::uint16_t>("lid", part_.peer.lid), number<unsigned>("port", part_.peer.number)},
            [this](Text) {
                Part part = std::exchange(part_, {});
                part.peer.node = shared(std::move(part.peer_node));
                draft_.port.peer = std::move(part.peer);
            });
    }

    Slot member_slot() {
        BondMember& member = part_.member;
        return object(
            kAny,
            {text("netdev", member.name), flag("up", member.up), number("rate_bits_per_second", member.rate),
             named_numbers("counters", member.counters)},
            [this, &member](Text) { draft_.host.members.push_back(std::exchange(member, {})); });
    }

    Slot named_numbers(Text key, std::map<std::string, std::uint64_t>& numbers) {
        return object(key, {object(kAny, {number("value", part_.number)}, [this, &numbers](Text name) {
                          if (const auto number = std::exchange(part_.number, std::nullopt))
                              numbers.emplace(name, *number);
                      })});
    }

    Slot cable_slot() {
        CableModule& cable = draft_.physical.cable;
        return object("cable",
                      {text("kind", cable.kind), text("vendor", cable.vendor), text("part", cable.part),
                       text("serial", cable.serial), flag("whole_dbm", cable.whole_dbm),
                       real("celsius_low", cable.celsius.low), real("celsius_high", cable.celsius.high),
                       real("rx_dbm_low", cable.rx_dbm.low), real("rx_dbm_high", cable.rx_dbm.high),
                       real("tx_dbm_low", cable.tx_dbm.low), real("tx_dbm_high", cable.tx_dbm.high)});
    }

    Slot pcie_slot() {
        PcieLink& pcie = draft_.pcie;
        return object(
            "pcie",
            {text("address", pcie.address), number<unsigned>("lanes", pcie.lanes),
             real("gt_per_second", pcie.gt_per_second), number<unsigned>("best_lanes", pcie.best_lanes),
             real("best_gt_per_second", pcie.best_gt_per_second),
             flag("one_of_several", pcie.one_of_several)},
            [this](Text) { draft_.physical.pcie = draft_.pcie; });
    }

    /// The rest of `signal` is worked out from the counters.
    Slot signal_slot() {
        Physical& physical = draft_.physical;
        return object("signal", {text("fec", physical.fec), number<unsigned>("lanes", physical.lanes),
                                 number<unsigned>("advice_code", physical.advice_code),
                                 text("advice", physical.advice)});
    }

    Slot absent_slot() {
        return object(kAny, {text("what", part_.absent.what), text("message", part_.absent.message)},
                      [this](Text) { draft_.physical.absent.push_back(std::exchange(part_.absent, {})); });
    }

    Slot link_slot() {
        CrossCheck& check = part_.check;
        return object(
            "link",
            {flag("periodic", draft_.physical.periodic),
             text("signal_failure", draft_.physical.signal_failure),
             list("checks",
                  object(
                      kAny,
                      {text("what", check.what), text("detail", check.detail), flag("holds", check.holds)},
                      [this, &check](Text) { draft_.physical.checks.push_back(std::exchange(check, {})); }))},
            [this](Text) { draft_.has_physical = true; });
    }

    Slot reading_slot() {
        Link& link = draft_.port.link;
        return object(
            "reading",
            {parsed("series", Type::text, "a series", draft_.series, parse_series),
             microseconds("monotonic_us", draft_.port.taken.middle),
             microseconds("duration_us", draft_.port.taken.length), list("blocks", block_slot()),
             number<unsigned>("state", link.state), number<unsigned>("physical_state", link.physical_state),
             number<std::uint16_t>("widths", link.offered.widths),
             number<std::uint16_t>("speeds", link.offered.speeds),
             number<unsigned>("wait_tick_bytes", link.bytes_per_wait_tick),
             microseconds("device_us", draft_.adapter.read_time),
             number<std::chrono::milliseconds>("lifespan_ms", draft_.host.lifespan, INT32_MAX),
             flag("omni_path", draft_.host.omni_path), number("unprobed", draft_.host.module.unprobed),
             number("error_source", draft_.host.module.error_source),
             named_numbers("narrow", draft_.host.narrow), link_slot()});
    }

    Slot port_slot() {
        PortRecord& port = draft_.port;
        ModuleCounts& module = draft_.host.module;
        const auto refuse_reset = [](Text) {
            return require(false, "it holds the values from before an 'ibpma reset'"), false;
        };
        return object(kAny,
                      {text("device", draft_.device),
                       text("node", draft_.node.name),
                       text("label", draft_.node.label),
                       text("description", draft_.node.description),
                       flag("virtual", draft_.adapter.is_virtual),
                       list("members", member_slot()),
                       number<unsigned>("port", draft_.number),
                       flag("switch", draft_.node.is_switch),
                       guid("guid", port.guid),
                       guid("node_guid", draft_.node.guid),
                       number<std::uint16_t>("lid", port.lid),
                       choice("state", port.link.state, kStateNames),
                       choice("physical_state", port.link.physical_state, kPhysicalStateNames),
                       number("rate_bits_per_second", port.link.rate),
                       number("data_bits_per_second", port.link.data_rate),
                       number<unsigned>("width", port.link.mode.width),
                       number<unsigned>("vls", port.link.vls),
                       number<unsigned>("mtu", port.link.mtu),
                       text("speed", draft_.speed),
                       text("link_layer", draft_.host.link_layer),
                       text("netdev", draft_.host.netdev),
                       text("bus_address", draft_.adapter.bus_address),
                       text("plane_of", draft_.adapter.plane_of),
                       text("firmware", draft_.adapter.firmware),
                       text("board_id", draft_.adapter.board_id),
                       text("hca_type", draft_.adapter.hca_type),
                       number("resets", module.resets),
                       number("query_errors", module.query_errors),
                       number("losses", module.losses),
                       number("clears", module.clears),
                       number("rx_bytes", draft_.bytes[0]),
                       number("tx_bytes", draft_.bytes[1]),
                       text("summed_ports", draft_.summed_ports),
                       flag("gone", draft_.gone),
                       peer_slot(),
                       signal_slot(),
                       cable_slot(),
                       pcie_slot(),
                       object("last_down", {text("side", draft_.physical.last_down.side),
                                            text("reason", draft_.physical.last_down.reason)}),
                       list("absent", absent_slot()),
                       reading_slot(),
                       object("counters", {counter_slot()}, [this](Text) { draft_.has_counters = true; }),
                       object("gauges", {gauge_slot()}),
                       faults_slot("errors", port.faults),
                       faults_slot("unsupported", port.faults),
                       {"cleared", Type::flag, "true or false", refuse_reset}},
                      [this](Text) { add_port(std::exchange(draft_, {})); });
    }

    /// The ports of one node share it.
    Shared<Node> shared(Node node) {
        Shared<Node>& known = nodes_[node.guid.value_or(0)];
        if (!known || *known != node)
            known = std::move(node);
        return known;
    }

    void add_port(Draft draft) {
        PortRecord& port = draft.port;
        require(draft.number && draft.has_counters, "a port has no 'port' or no 'counters'");
        port.number = *draft.number;
        port.link.mode.speed = speed_named(draft.speed);
        for (const Text word : split(draft.summed_ports, ' '))
            if (const auto summed = parse_digits(word))
                port.summed_ports.push_back(static_cast<unsigned>(*summed));

        if (draft.later_source) {
            std::vector<CounterId>& unread = port.block(Source::counters).unread;
            std::ranges::move(draft.from_later_source.unread, std::back_inserter(unread));
            std::ranges::transform(draft.from_later_source.values, std::back_inserter(unread), &Value::id);
            std::erase_if(port.blocks, std::mem_fn(&Block::empty));
            port.faults.push_back(
                {Cause::unread, *draft.later_source, "this release does not know the source"});
        }
        std::stable_partition(port.faults.begin(), port.faults.end(),
                              [](const Fault& fault) { return fault.cause != Cause::unsupported; });
        if (const auto& series = draft.series; !series.empty())
            draft.adapter.registration = {series.size() == 4 ? series[3] : 0, series[0], series[1],
                                          series[2]};
        if (draft.series.size() != 4)
            upgrade_port(draft);
        for (Block& block : port.blocks) {
            block.taken = {port.taken.middle + block.taken.middle, port.taken.length + block.taken.length};
            block.values.shrink_to_fit();
        }
        if (draft.has_physical)
            port.physical = std::move(draft.physical);
        if (!draft.device && !draft.adapter.firmware.empty())
            port.physical.edit().firmware = draft.adapter.firmware;
        if (draft.device) {
            draft.node.name = *draft.device;
            draft.node.adapter = std::move(draft.adapter);
            port.host = std::move(draft.host);
        }
        port.node = shared(std::move(draft.node));
        record_.ports.push_back(std::move(port));
    }

    static void upgrade_port(Draft& draft) {
        for (Block& block : draft.port.blocks) {
            if (draft.series.size() == 6 && block.source == Source::module_sysfs && draft.series[3] != 0)
                block.epoch = draft.series[3];
            if (draft.series.size() == 6 && !draft.device)
                block.epoch = draft.series[5];
        }
        if (const Link& link = draft.port.link;
            link.rate && link.mode.speed && !link.data_rate && link.mode != LinkMode{1, Speed::xdr})
            draft.port.link.data_rate = data_rate(*link.rate, link.mode.speed);
        // The counters that could not be read were named only by their files, or by their attribute.
        const Source source = best_source(draft.port).value_or(Source::counters);
        for (const Fault& fault : draft.port.faults) {
            Text name = Text(fault.what).substr(fault.what.rfind('/') + 1);
            name.remove_prefix(name.starts_with(IBPMA_PREFIX) ? Text(IBPMA_PREFIX).size() : 0);
            if (fault.what.find("counters/") != std::string::npos && !kind_of(name).name.empty())
                draft.port.block(source).unread.emplace_back(name);
            for (const PmaCounter& counter : kPmaCounters)
                if (name.starts_with("PortCounters") && !draft.port.find(counter.name))
                    draft.port.block(source).unread.emplace_back(counter.name);
        }
        if (draft.gone && !draft.port.faults.empty())
            draft.port.faults.front().cause = Cause::gone;
        // Only Omni-Path has words of 8 bytes.
        for (size_t way = 0; way < kDirections.size(); ++way)
            if (const Value* words = draft.port.find(traffic_names()[0].first[way]);
                words && words->number != 0)
                draft.host.omni_path = draft.host.omni_path || draft.bytes[way] == Wide{words->number} * 8;
    }

    /// Only the ports had monotonic times.
    void upgrade_moment(Moment& moment) const {
        for (const PortRecord& port : record_.ports)
            if (port.taken.known() && (moment.monotonic.count() == 0 || port.taken.middle < moment.monotonic))
                moment.monotonic = port.taken.middle;
    }

    void upgrade_record() {
        record_.scope.fabric = record_.ports.empty()
                                   ? record_.scope.fabric
                                   : std::ranges::all_of(record_.ports, &PortRecord::remote);
        // Release 0.1.0 gave no state in a sweep from a cache, but only an active link had a rate.
        for (PortRecord& port : record_.ports)
            if (record_.moment->boot_id.empty() && !port.link.state && port.peer && port.link.rate)
                port.link.state = kStateActive;
        // Nor did it say which nodes are switches, but only a switch's ports have one GUID.
        const Graph graph(record_.ports);
        for (const std::vector<size_t>& ports : graph.nodes())
            for (const size_t index : ports)
                if (record_.scope.fabric && record_.moment->boot_id.empty() && ports.size() > 1)
                    record_.ports[index].node.edit().is_switch = true;
    }

    Record record_;
    Draft draft_;
    Part part_;
    std::vector<Manager> managers_;
    std::unordered_map<std::uint64_t, Shared<Node>> nodes_;
};

} // namespace

Record parse_record(const io::Input& input) {
    return RecordParser().parse(input);
}

Record parse_record(std::string_view text) {
    return parse_record(io::text_input(text));
}

} // namespace ibpma::store
