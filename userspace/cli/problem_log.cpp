// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "problem_log.hpp"

#include "console.hpp"
#include "output/text.hpp"

namespace ibpma::cli {

std::vector<std::string> ProblemLog::news(const Record& record) {
    std::vector<std::string> lines;
    std::set<std::string> present;
    const auto note = [&](const std::string& prefix, const std::vector<Problem>& problems) {
        for (const Problem& problem : problems) {
            const auto [line, first] = present.insert(prefix + problem.what + ": " + problem.message);
            if (first && !known_.contains(*line))
                lines.push_back(*line);
        }
    };
    note("", record.errors);
    for (const PortRecord& port : record.ports)
        if (!port.errors.empty())
            note(port_label(port) + ": ", port.errors);
    known_ = std::move(present);
    return lines;
}

void ProblemLog::tell_news(const Record& record) {
    for (const std::string& line : news(record))
        tell(line);
}

} // namespace ibpma::cli
