// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/words.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <regex>

#include <ibpma/error.hpp>

namespace ibpma {
namespace {

struct TimeUnit {
    std::string_view name;
    double seconds;
};

constexpr std::array kTimeUnits{
    TimeUnit{"", 1},        TimeUnit{"s", 1},       TimeUnit{"sec", 1},   TimeUnit{"secs", 1},
    TimeUnit{"second", 1},  TimeUnit{"seconds", 1}, TimeUnit{"ms", 1e-3}, TimeUnit{"msec", 1e-3},
    TimeUnit{"us", 1e-6},   TimeUnit{"m", 60},      TimeUnit{"min", 60},  TimeUnit{"h", 3600},
    TimeUnit{"hour", 3600}, TimeUnit{"minute", 60}, TimeUnit{"d", 86400}, TimeUnit{"day", 86400}};

} // namespace

void refuse(const std::string& why) {
    throw Error(std::errc::invalid_argument, why);
}

void refuse_value(std::string_view option, std::string_view text, std::string_view reason) {
    refuse(fmt::format("{}{}'{}' {}", option, option.empty() ? "" : ": ", text, reason));
}

std::function<bool(const std::string&)> exclusion(const std::string& expression) try {
    if (expression.empty())
        return [](const std::string& /*name*/) { return false; };
    if (expression.size() > 1024)
        refuse("the exclude expression is longer than 1024 characters");
    return [compiled = std::regex(expression, std::regex::ECMAScript | std::regex::icase)](
               const std::string& name) { return std::regex_search(name, compiled); };
} catch (const std::regex_error& error) {
    refuse("exclude '" + expression + "' is not a regular expression: " + error.what());
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    // tolower() would let the calling program's locale change what a name matches.
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

std::string fold_name(std::string_view name) {
    std::string folded = lower_case(name);
    std::erase_if(folded, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return folded;
}

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
    if (error != std::errc() || end != text.end())
        return std::nullopt;
    return value;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
    text = trim(text);
    if (text.starts_with("0x") || text.starts_with("0X"))
        return parse_digits(text.substr(2), 16);
    return parse_digits(text);
}

std::optional<double> parse_real(std::string_view text) {
    double value = 0;
    text = trim(text);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::chrono::nanoseconds parse_duration(std::string_view flag, std::string_view text,
                                        std::chrono::milliseconds minimum, std::chrono::seconds maximum) {
    const std::string_view typed = trim(text);
    double number = 0;
    const auto [number_end, error] = std::from_chars(typed.begin(), typed.end(), number);
    const std::string unit_name = lower_case(trim({number_end, typed.end()}));
    for (const TimeUnit& unit : kTimeUnits) {
        if (error != std::errc() || unit.name != unit_name)
            continue;
        const std::chrono::duration<double, std::nano> duration(std::round(number * unit.seconds * 1e9));
        if (!std::isfinite(duration.count()) || duration < minimum || duration > maximum)
            refuse_value(flag, text,
                         fmt::format("is not from {} to {}{}", duration_text(minimum), duration_text(maximum),
                                     unit.name.empty() ? " (a bare number is seconds)" : ""));
        return std::chrono::duration_cast<std::chrono::nanoseconds>(duration);
    }
    refuse_value(flag, text, "is not a duration, such as 500ms, 1.5s or 2m");
}

std::uint64_t parse_count(std::string_view flag, std::string_view text, std::uint64_t minimum,
                          std::uint64_t maximum) {
    const auto number = parse_number(text);
    if (!number || *number < minimum || *number > maximum)
        refuse_value(flag, text, fmt::format("is not a whole number from {} to {}", minimum, maximum));
    return *number;
}

DeviceAndPort parse_device_and_port(std::string_view typed) {
    std::string_view text = trim(typed);
    if (text.ends_with('/'))
        text.remove_suffix(1);
    size_t split = text.rfind('/');
    // A bus address has a dot after its last colon.
    if (const size_t colon = text.rfind(':');
        split == text.npos && colon != text.npos && parse_number(text.substr(colon + 1)))
        split = colon;
    const auto port = split == text.npos ? std::nullopt : parse_number(text.substr(split + 1));
    if (split == 0 || text.empty() || (split != text.npos && (!port || *port > UINT16_MAX)))
        refuse_value("", typed, "is not DEVICE or DEVICE/PORT, such as mlx5_0/1");
    return {std::string(text.substr(0, split)),
            port ? std::optional(static_cast<unsigned>(*port)) : std::nullopt};
}

bool natural_less(const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end == text.npos ? 0 : end + 1)) {
        end = text.find(separator);
        parts.push_back(text.substr(0, end));
    }
    return parts;
}

std::string guid_text(std::optional<std::uint64_t> guid) {
    return guid ? fmt::format(FMT_COMPILE("0x{:016x}"), *guid) : "";
}

std::string utc_text(std::chrono::system_clock::time_point time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const std::time_t whole = std::chrono::system_clock::to_time_t(seconds);
    std::tm parts{};
    gmtime_r(&whole, &parts);
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                       parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                       (time - seconds) / std::chrono::milliseconds(1));
}

std::string time_of_day(std::chrono::system_clock::time_point time, bool with_milliseconds) {
    const std::string stamp = utc_text(time);
    return stamp.substr(stamp.find('T') + 1, with_milliseconds ? 12 : 8);
}

std::string human(double amount, std::string_view unit) {
    constexpr std::array<std::string_view, 8> prefixes{"", "k", "M", "G", "T", "P", "E", "Z"};
    if (amount > 0 && amount < 0.005)
        return "<" + human(0.01, unit);
    size_t step = 0;
    for (; amount >= 999.5 && step + 1 < prefixes.size(); ++step)
        amount /= 1000;
    const bool whole = step == 0 && amount == static_cast<double>(static_cast<int>(amount));
    const int decimals = whole || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return fmt::format("{:.{}f}{}{}{}", amount, decimals, unit.empty() ? "" : " ", prefixes[step], unit);
}

std::string rate_text(std::uint64_t bits_per_second) {
    return fmt::format("{:g} Gb/s", static_cast<double>(bits_per_second) / 1e9);
}

std::string duration_text(std::chrono::nanoseconds duration) {
    const double seconds = std::chrono::duration<double>(duration).count();
    const TimeUnit unit = seconds >= 2 * 86400 ? TimeUnit{"d", 86400}
                          : seconds >= 3600    ? TimeUnit{"h", 3600}
                          : seconds >= 120     ? TimeUnit{"min", 60}
                                               : TimeUnit{"s", 1};
    const double number = seconds / unit.seconds;
    return fmt::format("{:g} {}",
                       number < 1    ? std::round(number * 1000) / 1000
                       : number < 10 ? std::round(number * 10) / 10
                                     : std::round(number),
                       unit.name);
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join_known(std::vector<std::string> parts, std::string_view separator) {
    std::erase(parts, "");
    return join(parts, separator);
}

std::string join_some(std::vector<std::string> words, size_t maximum, std::string_view separator) {
    const size_t count = words.size();
    if (count <= maximum)
        return join(words, separator);
    words.resize(maximum);
    return fmt::format("{} and {} more", join(words, separator), count - maximum);
}

} // namespace ibpma
