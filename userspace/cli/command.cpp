// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

namespace {

Route parse_route(const std::string& typed) {
    constexpr std::array<std::pair<std::string_view, Route>, 4> routes{{{"auto", Route::automatic},
                                                                        {"netlink", Route::netlink},
                                                                        {"sysfs", Route::sysfs},
                                                                        {"mad", Route::mad}}};
    for (const auto& [name, route] : routes)
        if (name == lower_case(trim(typed)))
            return route;
    refuse("--source: '" + typed + "' is not auto, netlink, sysfs or mad");
}

} // namespace

std::vector<Flag> local_port_flags(fabric::Connection& connection) {
    const auto set_port = [&connection](const std::string& value) {
        connection.port = static_cast<unsigned>(parse_count("-P", value, 1, 254));
    };
    std::vector<Flag> flags{
        {"-C,--ca", Flag::Takes::value, "DEV", "Send MADs from this device (default: the first active)",
         [&connection](const std::string& value) { connection.send_from(value); }},
        {"-P,--port", Flag::Takes::value, "N", "Send MADs from this port of it", set_port}};
    std::ranges::move(subnet_flags(connection), std::back_inserter(flags));
    return flags;
}

Flag switch_flag(std::string names, std::string help, bool& target) {
    return {std::move(names), Flag::Takes::nothing, "", std::move(help),
            [&target](const std::string&) { target = true; }};
}

Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target) {
    return {std::move(names), Flag::Takes::value, std::move(value_name), std::move(help),
            [&target](const std::string& value) { target = value; }};
}

Flag list_flag(std::string names, std::string value_name, std::string help,
               std::vector<std::string>& target) {
    return {std::move(names), Flag::Takes::list, std::move(value_name), std::move(help),
            [&target](const std::string& value) { target.push_back(value); }};
}

Flag file_flag(const std::string& name, std::string help, std::string& target) {
    return {name, Flag::Takes::value, "FILE", std::move(help), [name, &target](const std::string& value) {
                if (value.empty())
                    refuse(name.substr(name.find("--")) + ": the file's name is empty");
                target = value;
            }};
}

std::vector<Flag> noting_use(std::vector<Flag> flags, std::string& used) {
    for (Flag& flag : flags)
        flag.handle = [&used, name = flag.names.substr(flag.names.find("--")),
                       handle = flag.handle](const std::string& value) {
            used = name;
            handle(value);
        };
    return flags;
}

Flag interval_flag(std::string help, std::chrono::nanoseconds& target) {
    return {"-i,--interval", Flag::Takes::value, "TIME", std::move(help),
            [&target](const std::string& value) { target = parse_duration("--interval", value, 10ms, 24h); }};
}

void Command::add(std::vector<Flag> more) {
    std::ranges::move(more, std::back_inserter(flags));
}

std::vector<Flag> FormatChoice::flags() {
    std::vector<Flag> flags;
    flags.reserve(kFormats.size());
    for (const Format& format : kFormats)
        flags.push_back(
            {format.flag, Flag::Takes::nothing, "", format.help, [this, &format](const std::string&) {
                 if (format_ && format_ != &format)
                     refuse(fmt::format("give {} or {}, not both", format_->flag, format.flag));
                 format_ = &format;
             }});
    return flags;
}

std::vector<Flag> Request::port_flags() {
    return {
        list_flag("PORTS", "DEV[/PORT]",
                  "Devices or ports, by name, pattern, bus address or netdev (default: all)", options.ports),
        {"--source", Flag::Takes::value, "SOURCE", "auto (default), netlink, sysfs or mad",
         [this](const std::string& value) { options.route = parse_route(value); }},
        {"--sysfs-root", Flag::Takes::value, "DIR", "Read the folder that holds class/, not /sys",
         [this](const std::string& value) {
             if (value.empty())
                 refuse("--sysfs-root: the folder's name is empty");
             options.sysfs_root = value;
         }},
        text_flag("--exclude", "REGEX", "Leave out devices, or a fabric's nodes, whose name matches",
                  options.exclude),

        {"--timeout", Flag::Takes::value, "TIME", "Give up on a device after this long (default: 2s)",
         [this](const std::string& value) {
             options.timeout =
                 std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--timeout", value, 1ms, 1h));
             connection.timeout = options.timeout;
         }},
    };
}

std::vector<Flag> Request::flags() {
    std::vector<Flag> flags = port_flags();
    flags.push_back(
        list_flag("--counters", "LIST", "Read only these: names or patterns, with commas", options.counters));
    flags.push_back(switch_flag("--lanes", "Add per-VL and per-SL counters", extras.lanes));
    flags.push_back(switch_flag("--link", "Add the counters behind 'ibpma link'", options.link));
    return flags;
}

std::vector<Flag> Request::fabric_flags(const std::string& help, std::vector<Flag> more) {
    std::vector<Flag> flags = sweep_flags(connection, cache);
    std::ranges::move(more, std::back_inserter(flags));
    flags = noting_use(std::move(flags), fabric_flag);
    flags.insert(flags.begin(), switch_flag("--fabric", help + "; the flags below need it", whole_fabric));
    return flags;
}

void Request::check_fabric_flags() const {
    if (!whole_fabric && !fabric_flag.empty())
        refuse(fabric_flag + " needs --fabric");
    if (whole_fabric && (!options.ports.empty() || !options.sysfs_root.empty() ||
                         options.route == Route::netlink || options.route == Route::sysfs))
        refuse(
            "--fabric reads every port by MAD, so it takes no DEV/PORT, --source or "
            "--sysfs-root; -C and -P choose the port that sends");
    if (whole_fabric && options.link)
        refuse("--fabric takes no --link; see 'ibpma link --fabric'");
}

void Request::check_counter_names(const Record& record) const {
    // A port that could not be read may be the one that has it.
    if (record.ports.empty() ||
        std::ranges::any_of(record.ports, [](const auto& p) { return p.has_read_errors(); }))
        return;
    for (const std::string& word : options.counters) {
        const CounterFilter one({word});
        const auto wanted = [&](const Value* value) { return one.wants(value->id->name); };
        if (kind_of(lower_case(word)).origin != Origin::lane && !one.wants_any(Origin::standard) &&
            std::ranges::none_of(record.ports,
                                 [&](const auto& p) { return std::ranges::any_of(p.values(), wanted); }))
            refuse("--counters: no port has '" + word + "'; 'ibpma show --all' lists what there is");
    }
}

std::vector<Flag> node_flags(std::vector<std::string>& words, std::string_view ports_help) {
    return {{"node", Flag::Takes::value, "NODE[/PORT]", "A name, host, LID or GUID, or a device of this host",
             [&words](const std::string& value) { words.insert(words.begin(), value); }},
            list_flag("ports", "PORTS", "Such as 3, 1,3,5-8 or all " + std::string(ports_help), words)};
}

void parse_node(std::vector<std::string> words, fabric::NodeRequest& request) {
    if (words.empty())
        refuse("name a node or a port, such as leaf3/25");
    // A label such as "gpu07 mlx5_0/1" is two words, unless it is pasted with quotes.
    if (words.size() > 1 && !words[1].empty() &&
        std::isalpha(static_cast<unsigned char>(words[1].front())) != 0 && lower_case(words[1]) != "all" &&
        !parse_number(words[0])) {
        words[0] += " " + words[1];
        words.erase(words.begin() + 1);
    }
    request.target = fabric::parse_target(words.front());
    for (const std::string& word : std::span(words).subspan(1))
        request.ports.add(word);
}

Flag cache_flag(std::string& cache) {
    return file_flag("--load-cache", "Take the topology from 'ibnetdiscover --cache FILE'", cache);
}

Flag nodes_flag(std::vector<std::string>& hosts) {
    return {"--nodes", Flag::Takes::value, "HOSTLIST", "Only these hosts' links and those between them",
            [&hosts](const std::string& value) { hosts = parse_host_list(value); }};
}

Flag top_flag(std::string help, std::optional<size_t>& top) {
    return {"--top", Flag::Takes::value, "N", std::move(help),
            [&top](const std::string& value) { top = parse_count("--top", value, 1, 10'000'000); }};
}

Flag mad_timeout_flag(fabric::Connection& connection) {
    return {"--timeout", Flag::Takes::value, "TIME",
            "How long a node has to answer, with retries (default 2s)",
            [&connection](const std::string& value) {
                connection.timeout = parse_duration("--timeout", value, 10ms, 60s);
            }};
}

std::vector<Flag> sweep_flags(fabric::Connection& connection, std::string& cache) {
    std::vector<Flag> flags = local_port_flags(connection);
    flags.push_back(cache_flag(cache));
    flags.push_back({"--window", Flag::Takes::value, "N", "The most MADs outstanding at once (default 64)",
                     [&connection](const std::string& value) {
                         connection.window =
                             static_cast<unsigned>(parse_count("--window", value, 1, fabric::kWidestWindow));
                     }});
    return flags;
}

std::vector<Flag> wanted_flags(Wanted& wanted) {
    return {switch_flag("--lanes", "Add the counters of each virtual lane and service level", wanted.lanes),
            switch_flag("--details", "Add the kinds of receive errors and discards", wanted.details)};
}

} // namespace ibpma::cli
