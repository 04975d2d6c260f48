// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <CLI/CLI.hpp>

#include <algorithm>
#include <ibpma/error.hpp>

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
  ibpma doctor                   what works here, and why

Common flags: --json, --csv, --source, --sysfs-root, --exclude, --counters, --timeout, --lanes
Exit status: 0; 1 if no port, or one asked for by name, could be read; 2 for bad usage.)";

std::vector<Command> all_commands() {
    return {
        show_command(),  watch_command(),  top_command(),     stat_command(),
        check_command(), doctor_command(), metrics_command(), serve_command(),
        query_command(), reset_command(),  fabric_command(),
    };
}

void declare(CLI::App& parser, const Flag& flag) {
    if (flag.takes == Flag::Takes::nothing) {
        parser.add_flag_callback(
            flag.names, [&flag] { flag.handle(""); }, flag.help);
        return;
    }
    const auto handle_each = [&flag](const CLI::results_t& values) {
        std::ranges::for_each(values, flag.handle);
        return true;
    };
    CLI::Option* option = parser.add_option(flag.names, CLI::callback_t(handle_each), flag.help);
    option->type_name(flag.value_name)->required(flag.required);
    if (flag.takes == Flag::Takes::value)
        return;
    option->delimiter(',')->take_all();
    if (option->get_positional())
        option->expected(-1)->allow_extra_args();
}

/// Moves the command's name to the front, or puts "show" there, so that flags may come before it.
void put_command_first(std::vector<std::string>& words, const std::vector<Command>& commands) {
    const auto takes_value = [&](const std::string& word) {
        return std::ranges::any_of(commands, [&](const Command& command) {
            return std::ranges::any_of(command.flags, [&](const Flag& flag) {
                return flag.takes != Flag::Takes::nothing &&
                       ("," + flag.names + ",").find("," + word + ",") != std::string::npos;
            });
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
        words.insert(words.begin(), "show");
    }
}

/// Returns the work to run. The parser is freed before that work starts, which saves a service memory.
std::function<int()> parse(std::vector<std::string> words) {
    const std::vector<Command> commands = all_commands();
    CLI::App parser("InfiniBand port counters that are right, or marked, or absent.", "ibpma");
    parser.set_version_flag("-V,--version", "ibpma " IBPMA_VERSION);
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
        throw Error(std::errc::invalid_argument, std::string(error.what()) + " (see 'ibpma " +
                                                     (command == commands.end() ? "" : command->name + " ") +
                                                     "--help')");
    }
    return command->run;
}

} // namespace
} // namespace ibpma::cli

int main(int argc, char** argv) {
    return ibpma::cli::report_failure([&] { return ibpma::cli::parse({argv + 1, argv + argc})(); });
}
