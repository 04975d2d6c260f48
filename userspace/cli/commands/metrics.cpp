// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "output/metrics.hpp"
#include "console.hpp"
#include "judging.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

struct Metrics {
    LocalRequest request;
    Judging judging;
    std::string output;

    void check() { judging.prepare(request); }

    int run(local::Collector& collector) {
        std::optional<OutputFile> file;
        if (!output.empty() && output != "-")
            file.emplace(output);
        Record record = collector.read();
        request.check_counter_names(record);
        const health::Verdict verdict = judging.judge_host(record, [&] { return collector.read(); });
        if (file)
            file->replace_with(host_metrics(record, verdict));
        else
            print(host_metrics(record, verdict));
        ProblemLog().tell_news(record, verdict.doubts);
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
    command.add(metrics->judging.flags());
    return local_command(std::move(command), metrics, OnStop::die);
}

} // namespace ibpma::cli
