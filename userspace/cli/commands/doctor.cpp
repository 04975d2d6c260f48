// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <map>

#include "console.hpp"
#include "health/advice.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

std::string sources_text(const PortRecord& port) {
    std::map<Source, size_t> counts;
    for (const Counter& counter : port.counters)
        ++counts[counter.source];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [source, count] : counts)
        parts.push_back(fmt::format("{} ({} counter{})", to_string(source), count, count == 1 ? "" : "s"));
    return parts.empty() ? "none" : join(parts);
}

std::string diagnosis_text(const PortRecord& port, const std::vector<Problem>& fixes) {
    std::string text = printable(port_label(port) + "  " + identity_text(port)) + "\n";
    const auto line = [&](std::string_view label, const std::string& content) {
        text += fmt::format("  {:<10} {}\n", label, printable(content));
    };
    line("source", sources_text(port));
    for (const Problem& source : port.passed_over)
        line("not used", source.what + ": " + source.message);
    for (const Mark& mark : kMarks)
        if (const auto names = marked_counters(port, mark.flag); !names.empty())
            line(mark.name, join(names));
    if (port.resets.value_or(0) != 0)
        line("resets", fmt::format("{} by other programs; counts just before each were lost", *port.resets));
    for (const Problem& problem : port.errors)
        line("error", problem.what + ": " + problem.message);
    for (const Problem& fix : fixes) {
        line("fix", fix.what + ":");
        line("", "  " + fix.message);
    }
    if (fixes.empty() && port.errors.empty())
        line("fix", "nothing to fix");
    return text;
}

struct Doctor {
    LocalRequest request{{}, {.explain = true}};
    FormatChoice format;

    int run(local::Collector& collector) const {
        const Record record = collector.read();
        Report report(record);
        std::vector<std::string> diagnoses;
        for (Report::Row& row : report.rows) {
            const auto fixes = fixes_for(*row.port, collector.surroundings(*row.port));
            row.extra = {{"passed_over", row.port->passed_over}, {"fixes", fixes}};
            diagnoses.push_back(diagnosis_text(*row.port, fixes));
        }
        print(format.writer(request.filter(), [&](const Report&) { return join(diagnoses, "\n"); })(report));
        tell_problems(record);
        tell_if_no_device(request.options, record);
        return exit_status(record);
    }
};

} // namespace

Command doctor_command() {
    const auto doctor = std::make_shared<Doctor>();
    Command command{"doctor", "What serves each port, what is stuck, and how to fix it",
                    "  ibpma doctor            every port\n"
                    "  ibpma doctor mlx5_0/1   one port\n\n"
                    "It only reads: it prints commands and runs none."};
    return local_command(std::move(command), doctor, OnStop::die);
}

} // namespace ibpma::cli
