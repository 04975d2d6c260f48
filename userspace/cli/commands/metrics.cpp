// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "exporter/host_metrics.hpp"
#include "local_flags.hpp"
#include "output_file.hpp"
#include "problem_log.hpp"

namespace ibpma::cli {
namespace {

struct Metrics {
    LocalRequest request;
    std::string output;

    int run(local::Collector& collector) const {
        std::optional<OutputFile> file;
        if (!output.empty() && output != "-")
            file.emplace(output);
        const Record record = collector.snapshot();
        check_counter_names(request.options.counters, record);
        if (file)
            file->replace_with(host_metrics(record));
        else
            print(host_metrics(record));
        ProblemLog().tell_news(record);
        tell_if_no_device(request.options, record);
        return exit_status(request.options, record);
    }
};

} // namespace

Command metrics_command() {
    const auto metrics = std::make_shared<Metrics>();
    Command command{"metrics", "Prometheus metrics, once",
                    "  ibpma metrics\n"
                    "  ibpma metrics -o /var/lib/prometheus/node-exporter/ibpma.prom"};
    command.add({text_flag("-o,--output", "FILE", "Replace this file atomically, for a textfile collector",
                           metrics->output)});
    command.add(local_flags(metrics->request));
    command.run = [metrics] {
        return run_detached(metrics->request, OnStop::die,
                            [&](auto& collector) { return metrics->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
