// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local_flags.hpp"

#include <algorithm>
#include <utility>

#include "console.hpp"
#include "model/counter_filter.hpp"
#include "model/counter_table.hpp"
#include "model/words.hpp"
#include "values.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

Route parse_route(const std::string& typed) {
    constexpr std::array<std::pair<std::string_view, Route>, 4> routes{{{"auto", Route::automatic},
                                                                        {"netlink", Route::netlink},
                                                                        {"sysfs", Route::sysfs},
                                                                        {"mad", Route::mad}}};
    for (const auto& [name, route] : routes)
        if (name == lower_case(trim(typed)))
            return route;
    throw Error(std::errc::invalid_argument, "--source: '" + typed + "' is not auto, netlink, sysfs or mad");
}

} // namespace

std::vector<Flag> local_flags(LocalRequest& target) {
    Options& options = target.options;
    return {
        list_flag("PORTS", "DEV[/PORT]", "Devices or ports, by name or bus address (default: all)",
                  options.ports),
        {"--source", Flag::Takes::value, "SOURCE", "auto (default), netlink, sysfs or mad",
         [&options](const std::string& value) { options.route = parse_route(value); }},
        {"--sysfs-root", Flag::Takes::value, "DIR", "Read the folder that holds class/, not /sys",
         [&options](const std::string& value) {
             if (value.empty())
                 throw Error(std::errc::invalid_argument, "--sysfs-root: the folder's name is empty");
             options.sysfs_root = value;
         }},
        text_flag("--exclude", "REGEX", "Never touch devices whose name matches", options.exclude),
        list_flag("--counters", "LIST", "Read only these: names or patterns, with commas", options.counters),
        {"--timeout", Flag::Takes::value, "TIME", "Give up on a device after this long (default: 2s)",
         [&options](const std::string& value) {
             options.timeout =
                 std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--timeout", value, 1ms, 1h));
         }},
        switch_flag("--lanes", "Add per-VL and per-SL counters", target.extras.lanes),
    };
}

void check_counter_names(const std::vector<std::string>& words, const Record& record) {
    // A port that could not be read may be the one that has it.
    if (record.ports.empty() ||
        std::ranges::any_of(record.ports, [](const auto& p) { return !p.errors.empty(); }))
        return;
    for (const std::string& word : words) {
        const CounterFilter filter({word});
        const auto wanted = [&](const auto& counter) { return filter.wants(counter.name); };
        if (!parse_lane(lower_case(word)) && std::ranges::none_of(kPmaCounters, wanted) &&
            std::ranges::none_of(record.ports,
                                 [&](const auto& p) { return std::ranges::any_of(p.counters, wanted); }))
            throw Error(std::errc::invalid_argument,
                        "--counters: no port has '" + word + "'; 'ibpma show --all' lists what there is");
    }
}

void tell_host_problems(const Options& options, const Record& record) {
    for (const Problem& problem : record.errors)
        tell(problem.what + ": " + problem.message);
    tell_if_no_device(options, record);
}

void tell_if_no_device(const Options& options, const Record& record) {
    if (record.ports.empty() && record.errors.empty())
        tell(options.exclude.empty() ? "no RDMA devices found"
                                     : "no RDMA devices found, but for any excluded");
}

int exit_status(const Options& options, const Record& record) {
    if (record.ports.empty())
        return record.errors.empty() ? kSuccess : kFailure;
    for (const Problem& problem : record.errors)
        if (std::ranges::find(options.ports, problem.what) != options.ports.end())
            return kFailure;
    const auto unreadable = std::ranges::count(record.ports, true, &PortRecord::unreadable);
    const bool failed =
        options.ports.empty() ? std::cmp_equal(unreadable, record.ports.size()) : unreadable > 0;
    return failed ? kFailure : kSuccess;
}

} // namespace ibpma::cli
