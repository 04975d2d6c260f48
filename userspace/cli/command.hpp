// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Commands and their flags.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/fabric.hpp"
#include "local/collector.hpp"
#include "model/words.hpp"
#include "output/formats.hpp"

namespace ibpma::cli {

/// A flag or positional argument. Only main.cpp includes CLI11, because it takes seconds to compile.
/// Handlers throw Error (invalid_argument) for a bad value.
struct Flag {
    enum class Takes : std::uint8_t {
        nothing,    // "--json"
        value,      // "-i,--interval", or a positional name such as "LID"
        last_value, // the same, but it may be given again
        list,       // a flag that may be repeated and is split at commas, or every remaining positional
    };

    std::string names;
    Takes takes;
    std::string value_name;
    std::string help;
    std::function<void(const std::string&)> handle; // Called once for each value.
    bool required = false;
};

Flag switch_flag(std::string names, std::string help, bool& target);
Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target);
Flag list_flag(std::string names, std::string value_name, std::string help, std::vector<std::string>& target);

Flag file_flag(const std::string& name, std::string help, std::string& target);

/// Makes each of the flags also write its name to `used`, for flags that are allowed only with another.
std::vector<Flag> noting_use(std::vector<Flag> flags, std::string& used);

/// Declares -i, which takes from 10 ms to a day.
Flag interval_flag(std::string help, std::chrono::nanoseconds& target);

struct Command {
    std::string name;
    std::string summary;
    std::string examples;
    std::vector<Flag> flags;
    /// Returns the exit status. Owns what the flags write to.
    std::function<int()> run;
    /// If set, takes the words after "--".
    std::function<void(std::vector<std::string>)> take_rest{};

    /// If set, sees all of the words before they are parsed.
    std::function<void(const std::vector<std::string>&)> prepare{};

    void add(std::vector<Flag> more);
};

/// The format that the flags chose, or none for text for people.
class FormatChoice {
public:
    std::vector<Flag> flags();
    bool for_people() const { return format_ == nullptr; }
    bool is(std::string_view flag) const { return format_ && format_->flag == flag; }
    /// `table` is the command's own text for people. `filter` says which counters the reports may have.
    Writer writer(const CounterFilter& filter, const Writer& table, const Spill& spill = {}) const {
        return format_ ? format_->open(filter, spill) : table;
    }

private:
    const Format* format_ = nullptr;
};

/// Which ports a command is to read, and how.
struct Request {
    Options options;
    local::Extras extras;
    bool names_must_fit = true; // To a verdict, a name that fits nothing is a finding.

    bool whole_fabric = false;
    fabric::Connection connection;
    std::string cache;
    std::string fabric_flag; // A flag that was given, and that needs --fabric.

    /// Declares DEV[/PORT]..., --source, --sysfs-root, --exclude and --timeout.
    std::vector<Flag> port_flags();
    /// Declares those, --counters, --lanes and --link.
    std::vector<Flag> flags();
    /// Declares --fabric, and the flags that need it: those of any sweep, and `more`.
    std::vector<Flag> fabric_flags(const std::string& help, std::vector<Flag> more);
    /// Throws Error if --fabric comes with a choice of local ports, or if one of its flags comes without it.
    void check_fabric_flags() const;
    CounterFilter filter() const { return CounterFilter(options.counters); }
    /// Throws Error for a --counters word that neither the table nor any port has, as a likely typing error.
    void check_counter_names(const Record& record) const;
};

/// Declares what every command that sends subnet management takes: the name map, the keys and the routing.
std::vector<Flag> subnet_flags(fabric::Connection& connection);
/// Declares NODE and PORTS. `words` is for parse_node().
std::vector<Flag> node_flags(std::vector<std::string>& words, std::string_view ports_help);
/// Gives the request the node and the ports that the words name.
void parse_node(std::vector<std::string> words, fabric::NodeRequest& request);
/// Declares -C, -P and the subnet's flags.
std::vector<Flag> local_port_flags(fabric::Connection& connection);
Flag mad_timeout_flag(fabric::Connection& connection);
/// Declares -C, -P, --load-cache, --window and the subnet's flags.
std::vector<Flag> sweep_flags(fabric::Connection& connection, std::string& cache);
Flag cache_flag(std::string& cache);
Flag nodes_flag(std::vector<std::string>& hosts);
Flag top_flag(std::string help, std::optional<size_t>& top);
/// Declares --lanes and --details.
std::vector<Flag> wanted_flags(Wanted& wanted);

Command show_command();
Command watch_command();
Command top_command();
Command stat_command();
Command check_command();
Command report_command();
Command history_command();
Command link_command();
Command who_command();
Command doctor_command();
Command metrics_command();
Command serve_command();

Command query_command();
Command reset_command();
Command fabric_command();
Command plan_command();

} // namespace ibpma::cli
