// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "local_flags.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/totals.hpp"

namespace ibpma::cli {
namespace {

struct Show {
    LocalRequest request;
    Format format = Format::table;
    bool all = false;

    Listing listing() const {
        if (all || !request.options.ports.empty() || !request.options.counters.empty())
            return Listing::all;
        return request.extras.lanes ? Listing::lanes : Listing::notable;
    }

    int run(local::Collector& collector) const {
        const Record record = collector.snapshot();
        check_counter_names(request.options.counters, record);
        if (format == Format::json)
            print(json_text(Report(record)));
        else if (format == Format::csv)
            print(CsvWriter(CounterFilter(request.options.counters)).text(Report(record)));
        else
            print(totals_text(record, listing()));
        tell_host_problems(request.options, record);
        return exit_status(request.options, record);
    }
};

} // namespace

Command show_command() {
    const auto show = std::make_shared<Show>();
    Command command{
        "show", "Totals for local ports",
        "  ibpma show                        a line for each port, then errors and marked counters\n"
        "  ibpma show mlx5_0/1               every counter of one port\n"
        "  ibpma show --counters '*data'     only the data counters\n"
        "  ibpma show --json                 exact values, with their sources and marks"};
    command.add(local_flags(show->request));
    command.add(format_flags(show->format));
    command.add({switch_flag("-a,--all", "List every counter, as for a port given by name", show->all)});
    command.run = [show] {
        return run_detached(show->request, OnStop::die,
                            [&](auto& collector) { return show->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
