// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/metrics.hpp"
#include "console.hpp"
#include "examination.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

struct Metrics {
    Examination exam;
    std::string output;

    int of_host(local::Collector& collector) {
        const OutputFile file = exam.open_output(output);
        Record record = collector.read();
        exam.request.check_counter_names(record);
        const health::Verdict verdict = exam.judging.judge_host(record, [&] { return collector.read(); });
        file.replace_with(host_metrics(record, verdict));
        ProblemLog().tell_news(record, verdict.doubts);
        tell_if_no_device(record);
        return exit_status(record);
    }

    /// A sweep's counters need timestamps, which a textfile collector refuses, so they are left to serve.
    int of_fabric() {
        if (!exam.request.options.counters.empty() || exam.request.extras.lanes)
            refuse("--fabric gives only the verdict here; 'ibpma serve --fabric' has the counters");
        const OutputFile file = exam.open_output(output);
        const health::Verdict verdict = exam.read_and_judge();
        file.replace_with(fabric_verdict_metrics(verdict, !exam.now.ports.empty()).text());
        ProblemLog().tell_news({.faults = exam.now.faults}, verdict.doubts);
        return exit_status(exam.now);
    }

    int run() {
        exam.check();
        if (exam.request.whole_fabric)
            return of_fabric();
        exam.judging.prepare(exam.request);
        return run_detached(exam.request, OnStop::die,
                            [&](local::Collector& collector) { return of_host(collector); });
    }
};

} // namespace

Command metrics_command() {
    const auto metrics = std::make_shared<Metrics>();
    Command command{"metrics", "Prometheus metrics, once",
                    "  ibpma metrics\n"
                    "  ibpma metrics -o /var/lib/prometheus/node-exporter/ibpma.prom\n"
                    "  ibpma metrics --fabric --plan plan.csv    the fabric's verdict and findings"};
    command.add({text_flag("-o,--output", "FILE", "Replace this file atomically, for a textfile collector",
                           metrics->output)});
    command.add(metrics->exam.judging.flags());
    command.add(metrics->exam.request.flags());
    command.add(metrics->exam.fabric_flags());
    command.run = [metrics] { return metrics->run(); };
    return command;
}

} // namespace ibpma::cli
