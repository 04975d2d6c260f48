// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/names.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include <ibpma/error.hpp>

#include "model/words.hpp"

namespace ibpma {
namespace {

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

std::string_view short_name(std::string_view name) {
    if (const size_t start = name.find(';'); name.starts_with("MF") && start != name.npos)
        return split(name.substr(start + 1), ':').front();
    return split(name, ' ').front();
}

bool is_factory_name(std::string_view name) {
    const std::string lower = lower_case(trim(name));
    return lower.empty() || lower.starts_with("localhost") ||
           lower.find("mellanox technologies") != std::string::npos ||
           lower.find("connectx") != std::string::npos;
}

std::string host_name(std::string_view description) {
    std::string_view word = trim(description);
    word = word.substr(0, word.find_first_of(" \t"));
    const bool is_address = word.find_first_not_of("0123456789.") == std::string_view::npos;
    return lower_case(is_address ? word : word.substr(0, word.find('.')));
}

bool is_pattern(std::string_view word) {
    return word.find_first_of("*?[") != std::string_view::npos;
}

NamePattern::NamePattern(std::string_view typed) : choices_{lower_case(trim(typed))} {
    // Without a comma or a range, as in [034], brackets choose one character.
    const std::string& word = choices_.front();
    const size_t open = word.find('[');
    if (open == std::string::npos || word.find_first_of(",-", open) > word.find(']', open))
        return;
    try {
        choices_ = parse_host_list(word);
    } catch (const Error&) {
        return; // Such as [a-c], which only a shell would take.
    }
}

bool NamePattern::fits(std::string_view name) const {
    const std::string lower = lower_case(name);
    return std::ranges::any_of(choices_, [&](const std::string& choice) {
        return choice == lower || fnmatch(choice.c_str(), lower.c_str(), 0) == 0;
    });
}

} // namespace ibpma
