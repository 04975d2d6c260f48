// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "model/words.hpp"

namespace ibpma::health {

using namespace std::chrono_literals;

namespace {

/// A speed's name stands for four lanes, unless a rate follows it, as in HDR100.
std::optional<std::uint64_t> parse_rate(std::string_view text) {
    for (const SpeedFacts& speed : kSpeeds)
        if (text == lower_case(speed.name))
            return speed.megabits_per_lane * 4'000'000;
    for (const SpeedFacts& speed : kSpeeds)
        if (text.starts_with(lower_case(speed.name)))
            text.remove_prefix(speed.name.size());

    double gigabits = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), gigabits, std::chars_format::fixed);
    constexpr std::array<std::string_view, 9> units{"",     "g",    "gb",     "gb/s", "gb/sec",
                                                    "gbps", "gbit", "gbit/s", "gbe"};
    if (error != std::errc() || !(gigabits >= 1 && gigabits <= 100'000) ||
        std::ranges::find(units, trim({end, text.end()})) == units.end())
        return std::nullopt;
    return std::llround(gigabits * 1e9);
}

std::optional<std::string_view> parse_link_layer(std::string_view word) {
    if (word == "ib" || word == "infiniband")
        return kInfiniBand;
    if (word == "eth" || word == "ethernet" || word == "roce")
        return kEthernet;
    return std::nullopt;
}

/// "4X NDR" is how sysfs writes the mode of one link, and would here mean four links.
void refuse_if_lanes(std::string_view option, std::string_view text, std::uint64_t count,
                     std::string_view rate) {
    for (const SpeedFacts& speed : kSpeeds)
        if (const double lane = static_cast<double>(speed.megabits_per_lane) / 1000;
            (count == 1 || count == 2 || count == 4) && rate == lower_case(speed.name))
            refuse_value(
                option, text,
                fmt::format(
                    "could count ports or lanes; write {}x{:g}G for {}, or {:g}G for every port on {}", count,
                    4 * lane, counted(count, "port"), static_cast<double>(count) * lane,
                    counted(count, "lane")));
}

} // namespace

Policy::Policy()
    : limits{{"link_downed", 0, 1h, true},
             {"local_link_integrity_errors", 0, 1h, true},
             {"excessive_buffer_overrun_errors", 0, 1h, true},
             {"link_error_recovery", 10, 1h, true},
             {"symbol_error", 120, 1h, true},
             {"port_rcv_errors", 1000, 1h, true}} {}

void Policy::expect(std::string_view text, std::string_view option) {
    const std::string typed = lower_case(text);
    const size_t colon = typed.find(':');
    const auto layer = colon == std::string::npos ? "" : parse_link_layer(trim(typed.substr(0, colon)));
    const std::string_view rest = trim(std::string_view(typed).substr(colon + 1));
    const size_t times = rest.find('x', 1);
    const bool has_count = times != std::string::npos;
    const auto count = has_count ? parse_digits(trim(rest.substr(0, times))) : std::nullopt;
    const std::string_view speed = trim(rest.substr(has_count ? times + 1 : 0));
    const auto rate = parse_rate(speed);
    if (!layer || !rate || (has_count && (count.value_or(0) == 0 || count > UINT32_MAX)))
        refuse_value(option, text, "is not [COUNTx]RATE, such as 400G, ndr, 8x400G or eth:4x400G");
    if (!has_count && parse_digits(speed).value_or(10) < 10)
        refuse_value(option, text,
                     fmt::format("is too low for a rate; for that many ports, write such as {}x400G", speed));
    refuse_if_lanes(option, text, count.value_or(0), speed);
    expectations.push_back({*layer, count, *rate});
}

void Policy::limit(std::string_view text, std::string_view option) {
    const size_t equals = text.find('=');
    const size_t slash = text.rfind('/');
    const bool shaped = equals != std::string_view::npos && slash != std::string_view::npos && equals < slash;
    const std::string name(trim(text.substr(0, equals)));
    const auto count = shaped ? parse_number(text.substr(equals + 1, slash - equals - 1)) : std::nullopt;
    if (!count || name.empty())
        refuse_value(option, text, "is not COUNTER=N/TIME, such as symbol_error=120/1h");
    // "120/h" is as good as "120/1h".
    const std::string_view time = trim(text.substr(slash + 1));
    const bool bare_unit = !time.empty() && time.find_first_of("0123456789") == std::string_view::npos;
    const auto window = parse_duration(option, (bare_unit ? "1" : "") + std::string(time), 1s, kEventLife);

    std::vector<std::string> names;
    const CounterFilter filter({name});
    for (const CounterKind& kind : counter_kinds())
        if (filter.wants(kind.name))
            names.push_back(kind.name);
    // A driver may have a counter that the table lacks.
    if (names.empty())
        names.push_back(name);
    for (const std::string& counter : names) {
        std::erase_if(limits, [&](const Limit& old) { return old.is_default && old.counter == counter; });
        limits.push_back({counter, *count, window});
    }
}

std::vector<const Limit*> Policy::limits_on(const CounterKind& counter) const {
    const bool has_own =
        counter.stands_for.empty() || std::ranges::count(limits, counter.name, &Limit::counter) != 0;
    std::vector<const Limit*> found;
    for (const Limit& limit : limits)
        if (limit.counter == (has_own ? std::string_view(counter.name) : counter.stands_for))
            found.push_back(&limit);
    return found;
}

void Policy::check_limits(const Record& now, std::string_view option) const {
    for (const Limit& limit : limits) {
        const auto may_have = [&](const PortRecord& port) {
            return port.find(limit.counter) || port.has_read_errors();
        };
        if (kind_of(limit.counter).name.empty() && !now.ports.empty() && now.scope.counters.empty() &&
            std::ranges::none_of(now.ports, may_have))
            refuse(std::string(option) + ": no port has '" + limit.counter +
                   "'; 'ibpma show --all' lists what there is");
    }
}

} // namespace ibpma::health
