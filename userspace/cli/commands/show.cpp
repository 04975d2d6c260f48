// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

struct Show {
    Request request;
    FormatChoice format;
    bool all = false;
    bool peer = false;

    Listed listing() const {
        if (all || request.extras.details || !request.options.ports.empty() ||
            !request.options.counters.empty())
            return Listed::all;
        return request.extras.lanes ? Listed::lanes : Listed::notable;
    }

    void check() const {
        const Options& options = request.options;
        if (peer && !options.sysfs_root.empty())
            refuse("--peer sends MADs, so it cannot be used with --sysfs-root");
        if (request.extras.details &&
            (!options.sysfs_root.empty() || options.route == Route::sysfs || options.route == Route::netlink))
            refuse("--details come only by MAD, so they need --source auto or mad");
    }

    int run(local::Collector& collector) {
        Record record = collector.read();
        if (peer)
            fabric::add_peers(record, request.options, request.connection,
                              {true, request.extras.lanes, request.extras.details});
        request.check_counter_names(record);
        if (format.for_people())
            shorten_labels(record);
        const auto table = [&](const Report&) { return totals_text(record, listing()) + via_text(record); };
        print(format.writer(request.filter(), table)(Report(record)));
        tell_problems(record);
        return exit_status(record);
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
        "  ibpma show mlx5_0 --peer          with the switch port at the other end of its cable\n"
        "  ibpma show --json                 exact values, with their sources and marks"};
    command.add({switch_flag("-a,--all", "List every counter, as for a port given by name", show->all),
                 switch_flag("--peer", "Add the port at the far end of each cable, by MAD", show->peer),
                 switch_flag("--details", "Add the kinds of receive errors and discards, by MAD",
                             show->request.extras.details)});
    command.add(subnet_flags(show->request.connection));
    return local_command(std::move(command), show, OnStop::die);
}

} // namespace ibpma::cli
