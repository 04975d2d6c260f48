// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibdiagnet's .topo: "MODEL NAME", and under it lines of "PORT -4x-50G-> MODEL NAME PORT".
#include <algorithm>

#include "model/words.hpp"
#include "plan/formats.hpp"

namespace ibpma::cli {
namespace {

std::vector<std::string_view> words_before_comment(std::string_view line) {
    line = line.substr(0, line.find('#'));
    std::vector<std::string_view> words;
    for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size())))
        words.push_back(line.substr(0, line.find_first_of(" \t")));
    return words;
}

bool is_arrow(std::string_view word) {
    return word.starts_with('-') && word.ends_with("->");
}

} // namespace

std::optional<PlanFile> plan_from_topo(const Lines& lines) {
    health::Plan plan;
    std::string system;
    for (size_t index = 0; index < lines.size(); ++index) {
        const std::vector<std::string_view> words = words_before_comment(lines[index]);
        const bool has_arrow =
            std::ranges::any_of(words, [](std::string_view word) { return word.find('>') != word.npos; });
        if (words.empty())
            continue;
        if (!has_arrow &&
            (words.size() == 2 || (words.size() > 2 && lower_case(words[2]).starts_with("cfg:")))) {
            system = words[1];
        } else if (words.size() == 5 && is_arrow(words[1]) && !system.empty()) {
            plan.cables.push_back(
                {{{{system, std::string(words[0])}, {std::string(words[3]), std::string(words[4])}}},
                 index + 1});
        } else {
            plan.bad_rows.push_back(
                {index + 1, "it is not MODEL NAME, nor under that PORT -> MODEL NAME PORT"});
            // The cables under a heading that cannot be read must not go to the system before.
            system = has_arrow ? system : "";
        }
    }
    return plan.cables.empty() ? std::nullopt : std::optional(PlanFile{std::move(plan)});
}

} // namespace ibpma::cli
