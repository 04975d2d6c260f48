// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/summary.hpp"

#include <fmt/format.h>

#include "model/counter_table.hpp"
#include "model/words.hpp"
#include "output/cells.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/totals.hpp"

namespace ibpma::cli {
namespace {

std::string table_text(const JobSummary& job, const Record& record, bool all_counters) {
    Table ports({"PORT", ">RX", ">TX", ">RX-PKTS", ">TX-PKTS", ">RX-MEAN", ">RX-PEAK", ">TX-MEAN", ">TX-PEAK",
                 ">WAIT", ">ERRORS"});
    Table counters({"PORT", "COUNTER", ">INCREASE"});
    for (const PortTally& tally : job.ports) {
        const PortRecord& port = tally.totals;
        ports.add({port_label(port), traffic_cell(port, Traffic::rx_bytes),
                   traffic_cell(port, Traffic::tx_bytes), traffic_cell(port, Traffic::rx_packets),
                   traffic_cell(port, Traffic::tx_packets), human(tally.mean[0], "B/s"),
                   human(tally.peak[0], "B/s"), human(tally.mean[1], "B/s"), human(tally.peak[1], "B/s"),
                   wait_cell(port), errors_cell(port)});
        for (const Counter& counter : port.counters) {
            const PmaCounter* kind = find_pma_counter(counter.name);
            if (counter.value != 0 && (all_counters || (kind && kind->is_error())))
                counters.add({port_label(port), counter.name,
                              fmt::format("{}{}", counter.lossy ? ">=" : "", counter.value)});
        }
    }

    std::string text = fmt::format("\nPort counters for '{}' ({:.3f} s, exit status {}):\n",
                                   printable(join(job.command, " ")), job.seconds, job.exit_status);
    for (const std::string& part : {ports.empty() ? "no RDMA ports\n" : ports.text(),
                                    counters.empty() ? "" : counters.text(), port_errors_text(record)})
        if (!part.empty())
            text += "\n" + part;
    return text;
}

} // namespace

std::string summary_text(const JobSummary& job, Format format, const CounterFilter& filter,
                         bool all_counters) {
    Record record{job.started};
    for (const PortTally& tally : job.ports)
        record.ports.push_back(tally.totals);
    if (format == Format::table)
        return table_text(job, record, all_counters);

    Report report(record);
    report.extra = {{"command", join(job.command, " ")},
                    {"exit_status", static_cast<std::uint64_t>(job.exit_status)},
                    {"elapsed_seconds", job.seconds}};
    for (size_t place = 0; place < job.ports.size(); ++place) {
        const PortTally& tally = job.ports[place];
        report.rows[place].extra = {{"rx_bytes_per_second", known(tally.mean[0])},
                                    {"tx_bytes_per_second", known(tally.mean[1])},
                                    {"rx_peak_bytes_per_second", known(tally.peak[0])},
                                    {"tx_peak_bytes_per_second", known(tally.peak[1])}};
    }
    return format == Format::json ? json_text(report) : CsvWriter(filter).text(report);
}

} // namespace ibpma::cli
