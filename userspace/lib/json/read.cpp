// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads a record back, and makes it comparable with a new one.
#include <fmt/format.h>
#include <rapidjson/document.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <span>

#include "json/json.hpp"
#include "model/pairing.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

[[noreturn]] void reject(const std::string& cause) {
    throw Error(std::errc::invalid_argument, cause);
}

std::string_view text_of(const rapidjson::Value& value) {
    return {value.GetString(), value.GetStringLength()};
}

/// A JSON object. A member that is absent or null is unknown, and one of the wrong type is rejected.
class Object {
public:
    Object(const rapidjson::Value& value, std::string_view what) : value_(value), what_(what) {
        if (!value.IsObject())
            reject(fmt::format("{} is not an object", what));
    }

    const rapidjson::Value* find(std::string_view key) const {
        for (const auto& member : value_.GetObject())
            if (text_of(member.name) == key)
                return member.value.IsNull() ? nullptr : &member.value;
        return nullptr;
    }

    template <class Number = std::uint64_t>
    std::optional<Number> number(std::string_view key,
                                 std::uint64_t most = std::numeric_limits<Number>::max()) const {
        const rapidjson::Value* found = find(key);
        if (found && (!found->IsUint64() || found->GetUint64() > most))
            wrong(key, "an exact whole number in its range");
        return found ? std::optional(static_cast<Number>(found->GetUint64())) : std::nullopt;
    }

    std::string_view text(std::string_view key) const {
        const rapidjson::Value* found = find(key);
        if (found && !found->IsString())
            wrong(key, "text");
        return found ? text_of(*found) : "";
    }

    bool flag(std::string_view key) const {
        const rapidjson::Value* found = find(key);
        if (found && !found->IsBool())
            wrong(key, "true or false");
        return found && found->GetBool();
    }

    std::optional<std::uint64_t> guid(std::string_view key) const {
        const auto guid = parse_number(text(key));
        if (find(key) && !guid)
            wrong(key, "a GUID");
        return guid;
    }

    /// The index of the member's text among `names`. A name from a later release is unknown.
    std::optional<unsigned> choice(std::string_view key, std::span<const std::string_view> names) const {
        const auto found = std::ranges::find(names, text(key));
        return find(key) && found != names.end() ? std::optional<unsigned>(found - names.begin())
                                                 : std::nullopt;
    }

    template <class Value>
    Value needed(std::string_view key, std::optional<Value> value) const {
        if (!value)
            reject(fmt::format("{} has no valid '{}'", what_, key));
        return *value;
    }

private:
    [[noreturn]] void wrong(std::string_view key, std::string_view kind) const {
        reject(fmt::format("the '{}' of {} is not {}", key, what_, kind));
    }

    const rapidjson::Value& value_;
    std::string_view what_;
};

std::optional<std::chrono::system_clock::time_point> parse_utc(std::string_view text) {
    const std::string copy(text);
    std::tm parts{};
    const char* rest = strptime(copy.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
    const std::string_view tail = rest ? rest : "";
    const auto milliseconds =
        tail.size() == 4 && tail.back() == 'Z' ? parse_digits(tail.substr(0, 3)) : std::nullopt;
    // Nanoseconds from other centuries would not fit in the clock.
    if (!milliseconds || parts.tm_year < 70 || parts.tm_year > 200)
        return std::nullopt;
    return std::chrono::system_clock::from_time_t(timegm(&parts)) + std::chrono::milliseconds(*milliseconds);
}

std::optional<Source> source_named(std::string_view name) {
    for (std::uint8_t number = 0; !to_string(Source{number}).empty(); ++number)
        if (to_string(Source{number}) == name)
            return Source{number};
    return std::nullopt;
}

std::optional<Series> parse_series(std::string_view text) {
    std::array<std::uint64_t, 6> numbers{};
    const std::vector<std::string_view> parts = split(text, '.');
    for (size_t place = 0; place < numbers.size(); ++place) {
        const auto number = parts.size() == numbers.size() ? parse_digits(parts[place], 16) : std::nullopt;
        if (!number)
            return std::nullopt;
        numbers[place] = *number;
    }
    return Series{
        static_cast<std::uint32_t>(numbers[0]), numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]};
}

void read_counters(const Object& object, PortRecord& port) {
    const rapidjson::Value* counters = object.find("counters");
    if (!counters || !counters->IsObject())
        reject("a port has no 'counters' object");
    port.counters.reserve(counters->MemberCount());
    for (const auto& member : counters->GetObject()) {
        const Object counter(member.value, text_of(member.name));
        port.counters.push_back({std::string(text_of(member.name)),
                                 counter.needed("value", counter.number("value")),
                                 counter.needed("source", source_named(counter.text("source"))),
                                 counter.flag("saturated"), counter.flag("stale"), counter.flag("lossy")});
    }
    const rapidjson::Value* errors = object.find("errors");
    port.unreadable = port.counters.empty() && errors && errors->IsArray() && !errors->Empty();
}

PortRecord read_port(const Object& object) {
    PortRecord port;
    port.device = object.text("device");
    port.node = object.text("node");
    port.label = object.text("label");
    port.is_switch = object.flag("switch");
    port.port = object.needed("port", object.number<unsigned>("port"));
    port.guid = object.guid("guid");
    port.node_guid = object.guid("node_guid");
    port.lid = object.number<std::uint16_t>("lid");
    port.bus_address = object.text("bus_address");
    port.link_layer = object.text("link_layer");
    port.state = object.choice("state", kStateNames);
    port.physical_state = object.choice("physical_state", kPhysicalStateNames);
    port.rate_bits_per_second = object.number("rate_bits_per_second");
    port.mode = {object.number<unsigned>("width"), speed_named(object.text("speed"))};
    port.resets = object.number("resets");
    port.losses = object.number("losses");
    port.clears = object.number("clears");
    if (object.find("plane_of"))
        port.plane_of = object.text("plane_of");
    for (const std::string_view number : split(object.text("summed_ports"), ' '))
        if (const auto parsed = parse_digits(number))
            port.summed_ports.push_back(static_cast<unsigned>(*parsed));
    if (const rapidjson::Value* found = object.find("peer")) {
        const Object peer(*found, "a peer");
        port.peer = {std::string(peer.text("node")), peer.guid("guid"), peer.number<std::uint16_t>("lid"),
                     peer.needed("port", peer.number<unsigned>("port")), std::string(peer.text("label"))};
    }
    if (const rapidjson::Value* found = object.find("reading")) {
        const Object reading(*found, "a port's reading");
        const auto time = [&](const char* key) {
            constexpr std::uint64_t century = std::uint64_t{1} << 51;
            return std::chrono::microseconds(reading.needed(key, reading.number<std::int64_t>(key, century)));
        };
        port.series = reading.needed("series", parse_series(reading.text("series")));
        port.taken = Clock::time_point(time("monotonic_us"));
        port.taken_width = time("duration_us");
    }
    read_counters(object, port);
    return port;
}

void parse_json(rapidjson::Document& document, std::string& text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    const std::string_view content = trim(std::string_view(text).substr(start));
    if (content.empty())
        reject("it is empty");
    if (content.front() != '{')
        reject("it is not a JSON object, as 'ibpma --json' prints");
    const size_t end = content.data() + content.size() - text.data() - start;
    document.ParseInsitu<rapidjson::kParseIterativeFlag>(text.data() + start);
    if (document.GetParseError() == rapidjson::kParseErrorDocumentRootNotSingular)
        reject("it goes on after its first reading; if it holds several, keep one, as with 'tail -n 1'");
    if (document.HasParseError())
        reject(fmt::format("it is cut short or is not JSON, at byte {} of {}",
                           start + std::min(document.GetErrorOffset(), end), text.size()));
}

/// A stored reading lacks the facts that do not change while a port and its link stay the same.
void copy_constants(const PortRecord& later, PortRecord& port) {
    port.device = later.device;
    port.data_unit = later.data_unit;
    port.traffic_from_driver = later.traffic_from_driver;
    if (port.rate_bits_per_second == later.rate_bits_per_second &&
        (!port.mode.speed || port.mode.speed == later.mode.speed))
        port.data_bits_per_second = later.data_bits_per_second;
}

} // namespace

Boot current_boot() {
    Boot boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot.id;
    if (timespec uptime{}; clock_gettime(CLOCK_BOOTTIME, &uptime) == 0)
        boot.began = std::chrono::system_clock::now() - std::chrono::seconds(uptime.tv_sec + 1);
    return boot;
}

StoredRecord parse_record(std::string text) {
    rapidjson::Document document;
    parse_json(document, text);
    const Object top(document, "the record");
    const rapidjson::Value* ports = top.find("ports");
    if (!top.find("version") || !ports || !ports->IsArray())
        reject("it has no 'version' and 'ports', so it is not what 'ibpma --json' prints");
    if (const auto version = top.number("version"); version != std::uint64_t{kJsonVersion})
        reject(fmt::format("it has version {}, and this release knows only {}", *version, kJsonVersion));
    if (top.find("elapsed_seconds"))
        reject("it holds the totals of a job, from 'ibpma stat', and not a reading");

    StoredRecord stored{{top.needed("time", parse_utc(top.text("time")))}, std::string(top.text("boot_id"))};
    stored.record.via = top.text("via");
    stored.record.ports.reserve(ports->Size());
    for (const rapidjson::Value& value : ports->GetArray()) {
        const Object port(value, "a port");
        if (port.find("cleared"))
            reject("it holds the values from before an 'ibpma reset'");
        stored.record.ports.push_back(read_port(port));
    }
    return stored;
}

std::vector<std::string> StoredRecord::align(const Record& now, const Boot& boot) {
    const bool boots_known = !boot_id.empty() && !boot.id.empty();
    const bool same_boot = boots_known && boot_id == boot.id;
    const bool restarted = boots_known ? !same_boot : boot.began && record.time < *boot.began;
    const Clock::duration age = now.time - record.time;

    bool any_local = false;
    for (PortRecord& port : record.ports) {
        any_local = any_local || !port.remote();
        // After a restart, a device may well get the same index and inodes, but its counters start again.
        if (restarted && !port.remote())
            port.series.folder_birth = std::hash<std::string>()(boot_id) | 1;
        if (!same_boot)
            port.taken = {};
    }
    const std::vector<const PortRecord*> earlier = counterparts(record, now);
    for (size_t place = 0; place < earlier.size(); ++place) {
        if (!earlier[place])
            continue;
        const PortRecord& later = now.ports[place];
        PortRecord& port = record.ports[earlier[place] - record.ports.data()];
        copy_constants(later, port);
        if (port.series == Series())
            port.series = later.series;
        // The wall clock dates only the whole record, so each port is taken to have kept its place in the
        // read.
        if (port.taken == Clock::time_point()) {
            port.taken = later.taken - age;
            port.taken_width = later.taken_width;
        }
    }

    std::vector<std::string> notes;
    if (restarted && any_local)
        notes.emplace_back(
            "this host has restarted since that reading, or it is another's, so its counters have no "
            "increase");
    else if (!boots_known)
        notes.emplace_back(
            "that reading has no boot_id, so it is timed by the wall clock, and a driver or a node that "
            "restarted since shows only if a counter fell");
    if (!same_boot && age <= Clock::duration::zero())
        notes.emplace_back("that reading is dated " + utc_text(record.time) +
                           ", which is not in the past, so counters have no increase");
    return notes;
}

} // namespace ibpma
