// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Records as Prometheus metrics. Documentation/monitoring.rst lists them.
#pragma once

#include <string>

#include "health/check.hpp"
#include "output/exposition.hpp"

namespace ibpma::cli {

/// Local ports get node_exporter's InfiniBand series unchanged, and series under ibpma_ for what it lacks.
std::string host_metrics(const Record& record, const health::Verdict& verdict);

/// A sweep's series are under ibpma_fabric_, and each port is labelled with both ends of its link.
/// Counters carry the time of their reading, since scrapes do not keep step with sweeps.
class FabricMetrics {
public:
    /// A `lean` page has only traffic, wait, the total of errors, and what it takes to read those.
    FabricMetrics(CounterFilter filter, bool lean);

    Exposition operator()(Record sweep, const health::Verdict& verdict, Clock::duration sweep_time) const;

private:
    CounterFilter filter_;
    bool lean_;
};

/// A page with no port, which only says whether a sweep could be made at all, and what it found.
Exposition fabric_verdict_metrics(const health::Verdict& verdict, bool swept);

} // namespace ibpma::cli
