// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mad/packet.hpp"
#include "model/record.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

constexpr size_t kGuidDigits = 16;

Target parse_node(std::string_view text) {
    const std::string typed = lower_case(trim(text));
    if (const size_t at = typed.rfind("@0x"); at != typed.npos)
        if (const auto guid = parse_number(typed.substr(at + 1)); guid > 0U)
            return {.guid = *guid};
    const bool prefixed = typed.starts_with("0x");
    const std::string_view digits = std::string_view(typed).substr(prefixed ? 2 : 0);

    const auto lid = parse_number(typed);
    const bool short_enough = digits.size() < kGuidDigits && (digits.size() <= 5 || (lid && *lid <= 0xffff));
    if (lid && short_enough) {
        if (*lid == 0 || *lid > mad::kLastUnicastLid)
            refuse_value("", text,
                         "is not a LID from 1 to 49151 (0xbfff); write a small GUID with all 16 digits");
        return {.lid = static_cast<std::uint16_t>(*lid)};
    }
    const auto guid = digits.find(':') == digits.npos ? parse_digits(digits, 16) : parse_guid_groups(digits);
    const bool may_be_name =
        !prefixed && typed.find_first_not_of("0123456789:-") != typed.npos &&
        (typed.find(':') == typed.npos || typed.find_first_not_of("0123456789abcdef:") != typed.npos);
    Target target{.guid = short_enough && (prefixed || may_be_name) ? 0 : guid.value_or(0),
                  .name = std::string(may_be_name ? trim(text) : "")};
    if (target.guid == 0 && target.name.empty())
        refuse_value(
            "", text,
            "is not a LID, such as 26 or 0x1a, a GUID, such as 0x0002c90300a1b2c3, or a node's name");
    return target;
}

} // namespace

std::optional<std::uint64_t> parse_guid_groups(std::string_view text) {
    const auto groups = split(text, ':');
    if (groups.size() != 4 && groups.size() != 8)
        return std::nullopt;
    const size_t digits = kGuidDigits / groups.size();
    std::uint64_t guid = 0;
    for (const std::string_view group : groups) {
        const auto value = parse_digits(group, 16);
        if (!value || group.size() > digits)
            return std::nullopt;
        guid = guid << (4 * digits) | *value;
    }
    return guid;
}

Target parse_target(std::string_view text) {
    const std::string_view whole = trim(text);
    if (const size_t slash = whole.rfind('/'); slash != whole.npos && slash != 0) {
        if (const auto port = parse_digits(whole.substr(slash + 1)); port && *port < kAllPorts) {
            Target target = parse_node(whole.substr(0, slash));
            target.port = static_cast<unsigned>(*port);
            target.whole = whole;
            return target;
        }
    }
    return parse_node(text);
}

PortList ports_for(const Target& target, const PortList& ports) {
    if (target.port && (ports.all || !ports.numbers.empty()))
        refuse_value("", target.whole, "has a port already, so give no other");
    return target.port ? PortList{{*target.port}} : ports;
}

void PortList::add(std::string_view text) {
    for (const std::string_view part : split(text, ',')) {
        if (lower_case(trim(part)) == "all" || parse_number(part) == kAllPorts) {
            all = true;
            continue;
        }
        const auto ends = split(part, '-');
        const auto first = parse_number(ends.front());
        const auto last = parse_number(ends.back());
        if (!first || !last || ends.size() > 2)
            refuse_value("", text, "is not a list of ports, such as 3, 1,3,5-8 or all");
        if (*first > *last)
            refuse_value("", part, "runs backwards; put the lower port first");
        if (*last >= kAllPorts)
            refuse_value("", part, "goes beyond port 254");
        for (auto port = *first; port <= *last; ++port)
            numbers.push_back(static_cast<unsigned>(port));
    }
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

} // namespace ibpma::fabric
