// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <optional>
#include <thread>

#include "console.hpp"
#include "health/advice.hpp"
#include "health/verify.hpp"
#include "model/words.hpp"
#include "output/link.hpp"
#include "output/verification.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

std::string sources_text(const PortRecord& port) {
    std::vector<std::string> parts;
    for (const Block& block : port.blocks)
        if (!block.values.empty())
            parts.push_back(
                fmt::format("{} ({})", to_string(block.source), counted(block.values.size(), "counter")));
    return parts.empty() ? "none" : join(parts);
}

std::string diagnosis_text(const PortRecord& port, const HostSetup& setup, const std::string& origin,
                           const std::vector<Problem>& fixes) {
    std::vector<LinkLine> lines;
    const auto line = [&](std::string_view label, std::string text) {
        lines.push_back({std::string(label), std::move(text)});
    };
    line("source", sources_text(port));
    if (!origin.empty())
        line("wait", "and errors come from " + origin);
    for (const Problem& source : setup.passed_over)
        line("not used", source.what + ": " + source.message);
    for (const Mark& mark : kMarks)
        if (const auto names = marked_counters(port, mark.flag); !names.empty())
            line(mark.name, join(names));
    if (port.host->module.resets.value_or(0) != 0)
        line("resets", fmt::format("{} by other programs; counts just before each were lost",
                                   *port.host->module.resets));
    for (const Fault& fault : port.errors())
        line("error", fault.text());
    for (const Problem& fix : fixes) {
        line("fix", fix.what + ":");
        line("", "  " + fix.message);
    }
    if (fixes.empty() && port.errors().empty())
        line("fix", "nothing to fix");
    return link_text(port, lines);
}

struct Doctor {
    Request request;
    FormatChoice format;
    bool verifying = false;

    void check() {
        if (!verifying)
            return;
        if (!format.for_people() || request.options.route != Route::automatic)
            refuse(
                "--verify reads by every source and prints text, so it takes no --source, --json or --csv");
        request.options.route = Route::sysfs;
        request.extras = {};
        request.options.link = false;
    }

    /// A made-up sysfs tree has no other route.
    std::optional<local::Collector> collector_by(Route route) const {
        if (!request.options.sysfs_root.empty())
            return std::nullopt;
        Options options = request.options;
        options.route = route;
        return std::optional<local::Collector>(std::in_place, options);
    }

    int run_verify(local::Collector& files) const {
        auto netlink = collector_by(Route::netlink), mad = collector_by(Route::mad);
        local::Collector stock(request.options, {.best_source = Source::counters_ext});
        Options with_link = request.options;
        with_link.link = true;
        local::Collector link(with_link);
        const Paths paths{stock,
                          files,
                          netlink ? &*netlink : nullptr,
                          mad ? &*mad : nullptr,
                          [](Clock::duration time) { std::this_thread::sleep_for(time); },
                          &link};
        const Verification found =
            verify(paths, [&](const PortRecord& port) { return files.host_setup(port); });
        if (found.ports.empty())
            throw Error(std::errc::no_such_device, "there is no port to verify");
        print("ibpma " IBPMA_VERSION "\n" + verification_text(found));
        const int status = found.disagreements() == 0 && !found.failed ? kSuccess : kFailure;
        if (link.has_abandoned_read())
            leave(status);
        return status;
    }

    int run(local::Collector& collector) const {
        if (verifying)
            return run_verify(collector);
        const Record record = collector.read();
        Report report(record);
        std::vector<std::string> diagnoses;
        for (Report::Row& row : report.rows) {
            const HostSetup setup = collector.host_setup(*row.port);
            const auto fixes = fixes_for(*row.port, setup);
            const std::string origin = wait_and_errors_origin(*row.port, setup);
            row.extra = {{"passed_over", setup.passed_over},
                         {"fixes", fixes},
                         {"wait_and_errors", known_text(origin)}};
            diagnoses.push_back(diagnosis_text(*row.port, setup, origin, fixes));
        }
        print(format.writer(request.filter(), [&](const Report&) { return join(diagnoses, "\n"); })(report));
        tell_problems(record);
        return exit_status(record);
    }
};

} // namespace

Command doctor_command() {
    const auto doctor = std::make_shared<Doctor>();
    Command command{"doctor", "What serves each port, what is stuck, and how to fix it",
                    "  ibpma doctor            every port\n"
                    "  ibpma doctor mlx5_0/1   one port\n"
                    "  ibpma doctor --verify   do all the ways of reading agree?\n\n"
                    "It only reads: it prints commands and runs none."};
    command.add({switch_flag("--verify", "Read each counter by every path, and report whether they agree",
                             doctor->verifying)});
    return local_command(std::move(command), doctor, OnStop::die);
}

} // namespace ibpma::cli
