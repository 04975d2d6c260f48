// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "output/metrics.hpp"
#include "console.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

struct Metrics {
    LocalRequest request;
    std::string output;

    int run(local::Collector& collector) const {
        std::optional<OutputFile> file;
        if (!output.empty() && output != "-")
            file.emplace(output);
        const Record record = collector.read();
        request.check_counter_names(record);
        if (file)
            file->replace_with(host_metrics(record));
        else
            print(host_metrics(record));
        ProblemLog().tell_news(record);
        tell_if_no_device(request.options, record);
        return exit_status(record);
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
    return local_command(std::move(command), metrics, OnStop::die);
}

} // namespace ibpma::cli
