// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/fabric_feed.hpp"

#include "exporter/fabric_metrics.hpp"

namespace ibpma::cli {

FabricFeed::FabricFeed(FabricOptions options, Selection selection, Clock::duration rediscovery,
                       SweepHooks hooks)
    : fabric_(std::move(options)),
      selection_(std::move(selection)),
      rediscovery_(rediscovery),
      hooks_(std::move(hooks)) {
    publish(failed_sweep_metrics());
    fabric_.discover();
    sweep({});
}

void FabricFeed::refresh() {
    std::vector<Problem> problems;
    try {
        if (Clock::now() - discovered_ >= rediscovery_) {
            discovered_ = Clock::now();
            fabric_.discover();
        }
    } catch (const Error& error) {
        problems.push_back({"keeping the last topology", error.what()});
    }
    try {
        sweep(std::move(problems));
    } catch (const Error& error) {
        publish(failed_sweep_metrics());
        log_.tell_news({.errors = {{"sweep", error.what()}}});
    }
}

void FabricFeed::sweep(std::vector<Problem> problems) {
    const Clock::time_point start = Clock::now();
    Record record = fabric_.sweep(hooks_);
    if (hooks_.stop && hooks_.stop())
        return; // its holes are ours, not the fabric's
    selection_.apply(record);
    publish(fabric_metrics(record, Clock::now() - start));

    // A line for each node, where the ports' own errors would give dozens.
    problems.insert(problems.end(), record.errors.begin(), record.errors.end());
    log_.tell_news({.errors = std::move(problems)});
}

void FabricFeed::publish(std::string text) {
    auto page = std::make_shared<const Page>(std::move(text));
    const std::lock_guard lock(mutex_);
    page_.swap(page);
}

std::shared_ptr<const Page> FabricFeed::page() const {
    const std::lock_guard lock(mutex_);
    return page_;
}

} // namespace ibpma::cli
