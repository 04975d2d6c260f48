// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "fabric/peers.hpp"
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
    bool peer = false;

    Listing listing() const {
        if (all || request.extras.details || !request.options.ports.empty() ||
            !request.options.counters.empty())
            return Listing::all;
        return request.extras.lanes ? Listing::lanes : Listing::notable;
    }

    void check() const {
        const Options& options = request.options;
        if (peer && !options.sysfs_root.empty())
            throw Error(std::errc::invalid_argument,
                        "--peer sends MADs, so it cannot be used with --sysfs-root");
        if (request.extras.details &&
            (!options.sysfs_root.empty() || options.route == Route::sysfs || options.route == Route::netlink))
            throw Error(std::errc::invalid_argument,
                        "--details come only by MAD, so they need --source auto or mad");
    }

    int run(local::Collector& collector) const {
        Record record = collector.snapshot();
        const int status = exit_status(request.options, record);
        const bool peers_read =
            !peer || add_peers(record, request.options, {true, request.extras.lanes, request.extras.details});
        check_counter_names(request.options.counters, record);
        if (format == Format::json)
            print(json_text(Report(record)));
        else if (format == Format::csv)
            print(CsvWriter(CounterFilter(request.options.counters)).text(Report(record)));
        else
            print(totals_text(record, listing()));
        tell_host_problems(request.options, record);
        return peers_read ? status : kFailure;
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
    command.add(local_flags(show->request));
    command.add(format_flags(show->format));
    command.add({switch_flag("-a,--all", "List every counter, as for a port given by name", show->all),
                 switch_flag("--peer", "Add the port at the far end of each cable, by MAD", show->peer),
                 switch_flag("--details", "Add the kinds of receive errors and discards, by MAD",
                             show->request.extras.details)});
    command.run = [show] {
        show->check();
        return run_detached(show->request, OnStop::die,
                            [&](auto& collector) { return show->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
