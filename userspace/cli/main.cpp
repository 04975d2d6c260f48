// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <CLI/CLI.hpp>

#include <algorithm>
#include <utility>

#include "command.hpp"
#include "console.hpp"

namespace ibpma::cli {
namespace {

constexpr const char* kFooter =
    R"(With no command, ibpma runs show. 'ibpma COMMAND --help' has its flags and examples.

Examples:
  ibpma                          totals for every local port
  ibpma mlx5_0/1 --json          every counter of one port
  ibpma watch -i 500ms           rates, twice a second
  ibpma stat -- mpirun ./job     what a job sent and received
  ibpma check --expect 8x400G    is this node fit for a job?
  ibpma link                     is each cable healthy?
  ibpma who                      who holds each device?
  ibpma check --fabric           what is wrong on the fabric, and what holds it up?
  ibpma report -o ticket.html    the verdict as one page, to attach
  ibpma doctor                   what works here, and why

Common flags: --json, --csv, --source, --sysfs-root, --exclude, --counters, --timeout, --lanes
Exit status: 0; 1 if no port, or one asked for by name, could be read; 2 for bad usage.)";

std::vector<Command> all_commands() {
    return {
        show_command(),  watch_command(),  top_command(),     stat_command(),
        check_command(), report_command(), history_command(), link_command(),
        who_command(),   doctor_command(), metrics_command(), serve_command(),
        query_command(), reset_command(),  fabric_command(),  plan_command(),
    };
}

/// Calls a positional argument by the name of its value, as the manual does.
class HelpFormatter final : public CLI::Formatter {
public:
    std::string make_option_name(const CLI::Option* option, bool positional) const override {
        return positional ? option->get_type_name() : Formatter::make_option_name(option, false);
    }

    std::string make_option_opts(const CLI::Option* option) const override {
        return option->get_positional() ? "" : Formatter::make_option_opts(option);
    }

    std::string make_option_usage(const CLI::Option* option) const override {
        return option->get_allow_extra_args() ? "[" + option->get_type_name() + "...]"
                                              : option->get_type_name();
    }
};

/// Splits at commas, but not those in brackets, as in 'mlx5_[0,3-5]'.
void handle_items(const Flag& flag, const std::string& list) {
    std::string item;
    int depth = 0;
    for (const char letter : list + ',') {
        depth += letter == '[' ? 1 : letter == ']' && depth > 0 ? -1 : 0;
        if (letter != ',' || depth > 0)
            item += letter;
        else if (!item.empty() || list.empty())
            flag.handle(std::exchange(item, {}));
    }
    if (!item.empty())
        flag.handle(item.substr(0, item.size() - 1));
}

void declare(CLI::App& parser, const Flag& flag) {
    if (flag.takes == Flag::Takes::nothing) {
        parser.add_flag_callback(
            flag.names, [&flag] { flag.handle(""); }, flag.help);
        return;
    }
    const auto handle_each = [&flag](const CLI::results_t& values) {
        for (const std::string& value : values)
            flag.takes == Flag::Takes::list ? handle_items(flag, value) : flag.handle(value);
        return true;
    };
    CLI::Option* option = parser.add_option(flag.names, CLI::callback_t(handle_each), flag.help);
    option->type_name(flag.value_name)->required(flag.required);
    if (flag.takes == Flag::Takes::value)
        return;
    option->take_all();
    if (option->get_positional())
        option->expected(-1)->allow_extra_args();
}

const Flag* flag_named(const Command& command, const std::string& name) {
    const auto found = std::ranges::find_if(command.flags, [&](const Flag& flag) {
        return ("," + flag.names + ",").find("," + name + ",") != std::string::npos;
    });
    return found == command.flags.end() ? nullptr : &*found;
}

/// The fewest letters to add, drop, change or swap to make one word of the other.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<size_t>> steps(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); ++i) {
        for (size_t j = 0; j <= b.size(); ++j) {
            steps[i][j] = i == 0 || j == 0 ? i + j
                                           : std::min({steps[i - 1][j] + 1, steps[i][j - 1] + 1,
                                                       steps[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                steps[i][j] = std::min(steps[i][j], steps[i - 2][j - 2] + 1);
        }
    }
    return steps[a.size()][b.size()];
}

/// Such as "; did you mean --nodes?", or nothing.
std::string nearby_flag(const std::string& typed, const Command& command) {
    for (const Flag& flag : command.flags)
        if (const std::string_view name = split(flag.names, ',').back();
            typed.size() > 4 && typed.size() < 20 && name.starts_with("--") &&
            edit_distance(typed, name) == 1)
            return "; did you mean " + std::string(name) + "?";
    return {};
}

/// Names a mistyped flag before anything can quote the word after it, which may be the subnet's key.
void refuse_unknown_flags(const std::vector<std::string>& words, const Command& command) {
    for (size_t index = 1; index < words.size() && words[index] != "--"; ++index) {
        const std::string& word = words[index];
        const bool is_long = word.starts_with("--");
        const bool is_flag = is_long || (word.size() > 1 && word[0] == '-');
        const std::string name = word.substr(0, is_long ? word.find('=') : 2);
        const Flag* flag = is_flag ? flag_named(command, name) : nullptr;
        if (flag && flag->takes != Flag::Takes::nothing && name == word)
            ++index;
        if (flag || name == "-h" || name == "--help" || (!is_flag && word.find("m_key") == std::string::npos))
            continue;
        const std::string letters =
            name.substr(0, name.find_first_not_of("-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
        refuse((is_flag
                    ? "there is no flag " + letters + (letters == name ? nearby_flag(name, command) : "...")
                    : "m_key needs two dashes") +
               " (see 'ibpma " + command.name + " --help')");
    }
}

/// A first word that is no command is a device's name, unless it is close to a command and no device has it.
void refuse_mistyped_command(const std::string& typed, const std::vector<std::string>& words,
                             const std::vector<Command>& commands) {
    const std::string word = lower_case(typed);
    if (word.size() > 12 || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
        return;
    const auto distance = [&](const Command& command) {
        const bool begins_alike =
            word.size() > 3 && (command.name.starts_with(word) || word.starts_with(command.name));
        return begins_alike ? 0 : edit_distance(word, command.name);
    };
    const auto nearest = std::ranges::min_element(commands, {}, distance);
    if (distance(*nearest) > (word.size() < 6 ? 1 : 2))
        return;
    std::filesystem::path root = "/sys";
    for (size_t index = 0; index < words.size(); ++index)
        if (constexpr std::string_view flag = "--sysfs-root="; words[index].starts_with(flag))
            root = words[index].substr(flag.size());
        else if (index > 0 && words[index - 1] == "--sysfs-root")
            root = words[index];
    for (const char* folder : {"class/infiniband", "class/net"})
        if (std::error_code absent;
            exists(root / folder / word, absent) || exists(root / folder / typed, absent))
            return;
    refuse("there is no command or device '" + typed + "'; did you mean 'ibpma " + nearest->name + "'?");
}

/// Moves the command's name to the front, or puts "show" there, so that flags may come before it.
void put_command_first(std::vector<std::string>& words, const std::vector<Command>& commands) {
    const auto takes_value = [&](const std::string& word) {
        return std::ranges::any_of(commands, [&](const Command& command) {
            const Flag* flag = flag_named(command, word);
            return flag && flag->takes != Flag::Takes::nothing;
        });
    };
    auto word = words.begin();
    while (word != words.end() && word->starts_with('-') && *word != "--")
        word += takes_value(*word) && word + 1 != words.end() ? 2 : 1;

    if (word != words.end() && *word == "help") {
        words.erase(word);
        words.emplace_back("--help");
    } else if (word != words.end() && std::ranges::find(commands, *word, &Command::name) != commands.end()) {
        std::rotate(words.begin(), word, word + 1);
    } else if (words.empty() ||
               (words[0] != "-h" && words[0] != "--help" && words[0] != "-V" && words[0] != "--version")) {
        if (word != words.end())
            refuse_mistyped_command(*word, words, commands);
        words.insert(words.begin(), "show");
    }
}

/// Returns the work to run. The parser is freed before that work starts, which saves a service memory.
std::function<int()> parse(std::vector<std::string> words) {
    const std::vector<Command> commands = all_commands();
    CLI::App parser("InfiniBand port counters that are right, or marked, or absent.", "ibpma");
    parser.set_version_flag("-V,--version", "ibpma " IBPMA_VERSION);
    parser.formatter(std::make_shared<HelpFormatter>());
    parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
    parser.get_formatter()->label("Positionals", "Arguments");
    parser.require_subcommand(1);
    for (const Command& command : commands) {
        CLI::App* subparser = parser.add_subcommand(command.name, command.summary)->group("Commands");
        subparser->footer("Examples:\n" + command.examples);
        for (const Flag& flag : command.flags)
            declare(*subparser, flag);
    }
    parser.footer(kFooter);

    put_command_first(words, commands);
    const auto command = std::ranges::find(commands, words.front(), &Command::name);
    if (command != commands.end() && command->prepare)
        command->prepare(words);
    if (command != commands.end())
        refuse_unknown_flags(words, *command);
    if (const auto rest = std::ranges::find(words, "--");
        rest != words.end() && command != commands.end() && command->take_rest) {
        command->take_rest({rest + 1, words.end()});
        words.erase(rest, words.end());
    }

    try {
        std::ranges::reverse(words); // as CLI11 wants them
        parser.parse(words);
    } catch (const CLI::Success& request) {
        return [status = parser.exit(request)] { return status; };
    } catch (const CLI::ParseError& error) {
        refuse(std::string(error.what()) + " (see 'ibpma " +
               (command == commands.end() ? "" : command->name + " ") + "--help')");
    }
    return command->run;
}

} // namespace
} // namespace ibpma::cli

int main(int argc, char** argv) {
    ibpma::cli::reserve_standard_streams();
    return ibpma::cli::report_failure([&] { return ibpma::cli::parse({argv + 1, argv + argc})(); });
}
