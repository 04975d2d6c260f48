// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What ibnetdiscover prints. Its ids only tie the lines together: a node goes by the description in its
// comment.
#include <algorithm>

#include "model/names.hpp"
#include "model/words.hpp"
#include "plan/formats.hpp"

namespace ibpma::cli {
namespace {

/// What lies between the next two of these. `text` moves on past them.
std::optional<std::string_view> take_between(std::string_view& text, char open, char close) {
    const size_t first = text.find(open);
    const size_t last = first == text.npos ? first : text.find(close, first + 1);
    if (last == text.npos)
        return std::nullopt;
    const std::string_view inside = text.substr(first + 1, last - first - 1);
    text.remove_prefix(last + 1);
    return inside;
}

/// A description may have quotes in it.
std::string_view description_in(std::string_view comment) {
    const size_t first = comment.find('"'), last = comment.rfind('"');
    return first < last ? trim(comment.substr(first + 1, last - first - 1)) : "";
}

/// A terminal's log may have lost the tab before the number of ports.
bool begins_a_node(std::string_view line) {
    const std::string_view head = trim(line.substr(0, line.find('"')));
    return head.size() < trim(line).size() &&
           std::ranges::any_of(std::array{"Switch", "Ca", "Hca", "Rt"}, [&](std::string_view type) {
               return head.starts_with(type) && parse_digits(trim(head.substr(type.size())));
           });
}

} // namespace

std::optional<PlanFile> plan_from_ibnetdiscover(const Lines& lines) {
    if (std::ranges::none_of(lines, begins_a_node))
        return std::nullopt;
    health::Plan plan;
    std::unordered_map<std::string, std::string_view> descriptions; // By id.
    std::string node;
    for (size_t index = 0; index < lines.size(); ++index) {
        std::string_view rest = trim(lines[index]);
        if (begins_a_node(rest)) {
            node = take_between(rest, '"', '"').value_or("");
            descriptions[node] = description_in(rest);
        } else if (rest.empty() && index + 1 < lines.size() && lines[index + 1].find('=') != rest.npos &&
                   !trim(lines[index + 1]).starts_with('[')) {
            node.clear();
        } else if (rest.starts_with('[')) {
            const auto port = take_between(rest, '[', ']'), peer = take_between(rest, '"', '"');
            const auto peer_port = take_between(rest, '[', ']');
            if (node.empty() || !port || !peer || !peer_port) {
                plan.bad_rows.push_back(
                    {index + 1, "it is not [PORT] \"NODE\"[PORT], under the line of a node"});
                continue;
            }
            descriptions.try_emplace(std::string(*peer), description_in(rest));
            plan.cables.push_back(
                {{{{node, std::string(*port)}, {std::string(*peer), std::string(*peer_port)}}}, index + 1});
        }
    }
    for (health::PlannedCable& cable : plan.cables)
        for (health::PlannedEnd& end : cable.ends)
            if (const std::string_view description = descriptions[end.node]; !description.empty())
                end.node = description;
    std::erase_if(plan.cables, [](const health::PlannedCable& cable) {
        return std::ranges::any_of(cable.ends, is_aggregation_node, &health::PlannedEnd::node);
    });
    return PlanFile{std::move(plan)};
}

} // namespace ibpma::cli
