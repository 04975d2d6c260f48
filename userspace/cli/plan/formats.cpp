// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma::cli {
namespace {

/// Ends every line with a line feed alone, and makes a no-break space a space.
void tidy_white_space(std::string& text) {
    size_t kept = 0;
    for (size_t index = 0; index < text.size(); ++index) {
        const char next = text[index + 1];
        const bool is_no_break = text[index] == '\xc2' && next == '\xa0';
        if (text[index] != '\r' || next != '\n')
            text[kept++] = is_no_break ? ' ' : text[index] == '\r' ? '\n' : text[index];
        index += is_no_break ? 1 : 0;
    }
    text.resize(kept);
}

} // namespace

PlanFile parse_plan(std::string text) {
    if (text.starts_with("PK\3\4") || text.starts_with("\xd0\xcf\x11\xe0"))
        refuse("it is a spreadsheet; save it as CSV");
    if (text.find('\0') != text.npos)
        refuse("it is not text in UTF-8; save it as CSV in UTF-8");
    if (text.starts_with("\xef\xbb\xbf"))
        text.erase(0, 3);
    tidy_white_space(text);
    if (static_cast<size_t>(std::ranges::count(text, '\n')) > kMaxPlanLines)
        refuse(fmt::format("it has more than {} lines", kMaxPlanLines));

    const Lines lines = split(text, '\n');
    for (const auto read : {plan_from_ibnetdiscover, plan_from_csv, plan_from_topo}) {
        std::optional<PlanFile> file = read(lines);
        if (file && file->plan.cables.empty() && file->plan.bad_rows.empty())
            refuse("it has no InfiniBand cable");
        if (file)
            return std::move(*file);
    }
    refuse(
        "it has no heading such as a_node,a_port,b_node,b_port, and is no .topo file or output of "
        "ibnetdiscover");
}

} // namespace ibpma::cli
