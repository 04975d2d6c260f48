// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The words of --expect, --limit and --nodes.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "health/check.hpp"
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

constexpr size_t kMaxHosts = 65536;

/// Appends each number of a list such as "1,08-10" to each of the names.
std::vector<std::string> expand(const std::vector<std::string>& names, std::string_view ranges) {
    std::vector<std::string> longer;
    for (const std::string_view range : split(ranges, ',')) {
        const std::vector<std::string_view> ends = split(trim(range), '-');
        const auto low = parse_digits(ends.front());
        const auto high = parse_digits(ends.back());
        if (ends.size() > 2 || !low || !high || *low > *high)
            refuse_value("--nodes", range, "is not a number or a rising range, such as 7 or 01-16");
        if (*high - *low >= kMaxHosts || longer.size() + (*high - *low + 1) * names.size() > kMaxHosts)
            refuse_value("--nodes", range, "makes more than 65536 hosts");
        for (const std::string& name : names)
            for (std::uint64_t step = 0; step <= *high - *low; ++step)
                longer.push_back(fmt::format("{}{:0{}}", name, *low + step, ends.front().size()));
    }
    return longer;
}

} // namespace

Policy::Policy()
    : limits{{"link_downed", 0, 1h},
             {"local_link_integrity_errors", 0, 1h},
             {"excessive_buffer_overrun_errors", 0, 1h},
             {"symbol_error", 120, 1h}} {}

void Policy::expect(std::string_view text, std::string_view option) {
    const std::string typed = lower_case(trim(text));
    const size_t times = typed.find('x', 1);
    const bool has_count = times != std::string::npos;
    expected_count = has_count ? parse_digits(trim(typed.substr(0, times))) : std::nullopt;
    expected_rate = parse_rate(trim(std::string_view(typed).substr(has_count ? times + 1 : 0)));
    if (!expected_rate || (has_count && expected_count.value_or(0) == 0))
        refuse_value(option, text, "is not [COUNTx]RATE, such as 400G, ndr or 8x400G");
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
    const auto window = parse_duration(option, (bare_unit ? "1" : "") + std::string(time), 1s, 24h * 366);

    std::vector<std::string> names;
    const CounterFilter filter({name});
    for (const CounterKind& kind : counter_kinds())
        if (filter.wants(kind.name))
            names.push_back(kind.name);
    // A driver may have a counter that the table lacks.
    if (names.empty())
        names.push_back(name);
    for (const std::string& counter : names) {
        std::erase_if(limits, [&](const Limit& old) { return old.counter == counter; });
        limits.push_back({counter, *count, window});
    }
}

bool Policy::watches(const CounterKind& counter) const {
    const Group group = counter.group;
    return group == Group::error || group == Group::loss || group == Group::no_buffer ||
           group == Group::wait || limit_of(counter.name);
}

const Limit* Policy::limit_of(std::string_view counter) const {
    const auto found = std::ranges::find(limits, counter, &Limit::counter);
    return found == limits.end() ? nullptr : &*found;
}

void Policy::check_limits(const Record& now, std::string_view option) const {
    for (const Limit& limit : limits) {
        const auto may_have = [&](const PortRecord& port) {
            return port.find(limit.counter) || port.unreadable();
        };
        if (kind_of(limit.counter).name.empty() && !now.ports.empty() &&
            std::ranges::none_of(now.ports, may_have))
            throw Error(std::errc::invalid_argument, std::string(option) + ": no port has '" + limit.counter +
                                                         "'; 'ibpma show --all' lists what there is");
    }
}

Clock::duration Policy::longest_window() const {
    Clock::duration longest{};
    for (const Limit& limit : limits)
        longest = std::max(longest, limit.window);
    return longest;
}

std::vector<std::string> parse_host_list(std::string_view text) {
    constexpr std::string_view separators = ", \t\r\n";
    std::vector<std::string> hosts;
    std::vector<std::string> names{""};
    const std::string ended = std::string(text) + ',';
    for (std::string_view rest = ended; !rest.empty();) {
        const size_t length = rest.front() == '[' ? rest.find(']') : 0;
        if (length == std::string_view::npos || rest.front() == ']')
            refuse_value("--nodes", text, "has a bracket without its partner");
        if (length > 0) {
            names = expand(names, rest.substr(1, length - 1));
        } else if (separators.find(rest.front()) == std::string_view::npos) {
            for (std::string& name : names)
                name += rest.front();
        } else if (!names.front().empty()) {
            hosts.insert(hosts.end(), names.begin(), names.end());
            names = {""};
        }
        constexpr size_t longest_name = 255;
        if (hosts.size() > kMaxHosts || names.front().size() > longest_name)
            refuse_value("--nodes", text.substr(0, 40),
                         "has more than 65536 hosts, or a name of over 255 bytes");
        rest.remove_prefix(length + 1);
    }
    if (hosts.empty())
        refuse_value("--nodes", text, "names no host; give a list such as gpu[001-016],login1");
    return hosts;
}

} // namespace ibpma::health
