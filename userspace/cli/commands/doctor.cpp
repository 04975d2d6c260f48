// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <map>
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "doctor/advice.hpp"
#include "local_flags.hpp"
#include "model/words.hpp"
#include "output/cells.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/text.hpp"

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
        if (const auto names = marked_counters(port, mark); !names.empty())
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
    Format format = Format::table;

    int run(local::Collector& collector) const {
        const local::Settings settings(request.options, {});
        const Record record = collector.snapshot();
        Report report(record);
        std::vector<std::string> diagnoses;
        for (Report::Row& row : report.rows) {
            const auto fixes =
                fixes_for(*row.port, look_around(settings.root, settings.may_use(Route::netlink), *row.port));
            row.extra = {{"passed_over", row.port->passed_over}, {"fixes", fixes}};
            diagnoses.push_back(diagnosis_text(*row.port, fixes));
        }
        if (format == Format::table)
            print(join(diagnoses, "\n"));
        else
            print(format == Format::json ? json_text(report) : CsvWriter(settings.counters).text(report));
        tell_host_problems(request.options, record);
        return exit_status(request.options, record);
    }
};

} // namespace

Command doctor_command() {
    const auto doctor = std::make_shared<Doctor>();
    Command command{"doctor", "What serves each port, what is stuck, and how to fix it",
                    "  ibpma doctor            every port\n"
                    "  ibpma doctor mlx5_0/1   one port\n\n"
                    "It only reads: it prints commands and runs none."};
    command.add(local_flags(doctor->request));
    command.add(format_flags(doctor->format));
    command.run = [doctor] {
        return run_detached(doctor->request, OnStop::die,
                            [&](auto& collector) { return doctor->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
