// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibpma {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Lowers the case and drops '_', '-' and spaces, so that PortRcvData matches port_rcv_data.
std::string fold_name(std::string_view name);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Parses the whole text as a number in that base.
std::optional<std::uint64_t> parse_digits(std::string_view text, int base = 10);

/// Parses a number as people type it: decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// Parses the whole text, but for blanks around it.
std::optional<double> parse_real(std::string_view text);

// These two throw Error (invalid_argument) naming `flag`, the value and what would do.

/// Takes "500ms", "1.5s", "2m", "1h", or bare seconds.
std::chrono::nanoseconds parse_duration(std::string_view flag, std::string_view text,
                                        std::chrono::milliseconds minimum, std::chrono::seconds maximum);

/// Takes decimal, or hexadecimal after 0x.
std::uint64_t parse_count(std::string_view flag, std::string_view text, std::uint64_t minimum,
                          std::uint64_t maximum);

/// Throws Error (invalid_argument), for what a user has given.
[[noreturn]] void refuse(const std::string& why);

/// The same, as in "--top: 'x' is not a number". `option` may be empty.
[[noreturn]] void refuse_value(std::string_view option, std::string_view text, std::string_view reason);

/// Compiles Options::exclude into a test of a device's name, which is false for no expression. Throws Error.
std::function<bool(const std::string&)> exclusion(const std::string& expression);

struct DeviceAndPort {
    std::string device;
    std::optional<unsigned> port;
};

/// Takes "mlx5_0", "mlx5_0/1", or "mlx5_0:1" as UCX and NCCL write it. Throws Error (invalid_argument).
DeviceAndPort parse_device_and_port(std::string_view typed);

/// Orders mlx5_2 before mlx5_10.
bool natural_less(const std::string& a, const std::string& b);

/// Empty for a GUID that is unknown.
std::string guid_text(std::optional<std::uint64_t> guid);
std::string utc_text(std::chrono::system_clock::time_point time);
/// Gives "12:00:05" or "12:00:05.250", in UTC.
std::string time_of_day(std::chrono::system_clock::time_point time, bool with_milliseconds = false);

/// Gives three digits and a decimal prefix: "1.23 GB", or "1.23G" with no unit.
std::string human(double amount, std::string_view unit = {});

/// Gives "200 Gb/s".
std::string rate_text(std::uint64_t bits_per_second);

/// Gives "5 s", "2.5 min" or "3 d".
std::string duration_text(std::chrono::nanoseconds duration);

/// Gives "1 port" or "2 ports".
std::string counted(std::uint64_t count, std::string_view noun);

/// Joins the parts that are not empty.
std::string join_known(std::vector<std::string> parts, std::string_view separator = ", ");

/// Joins the first `maximum` words, and says how many more there are.
std::string join_some(std::vector<std::string> words, size_t maximum, std::string_view separator = ", ");

template <class Words>
std::string join(const Words& words, std::string_view separator = ", ") {
    std::string text;
    std::string_view before;
    for (const auto& word : words) {
        text.append(before).append(word);
        before = separator;
    }
    return text;
}

} // namespace ibpma
