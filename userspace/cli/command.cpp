// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "command.hpp"

#include <algorithm>

#include <ibpma/error.hpp>

#include "values.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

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

Flag interval_flag(std::string help, std::chrono::nanoseconds& target) {
    return {"-i,--interval", Flag::Takes::value, "TIME", std::move(help),
            [&target](const std::string& value) { target = parse_duration("--interval", value, 10ms, 24h); }};
}

void Command::add(std::vector<Flag> more) {
    std::ranges::move(more, std::back_inserter(flags));
}

std::vector<Flag> format_flags(Format& target) {
    const auto choose = [&target](Format format) {
        return [&target, format](const std::string&) {
            if (target != Format::table && target != format)
                throw Error(std::errc::invalid_argument, "give --json or --csv, not both");
            target = format;
        };
    };
    return {{"--json", Flag::Takes::nothing, "", "Print JSON", choose(Format::json)},
            {"--csv", Flag::Takes::nothing, "", "Print CSV", choose(Format::csv)}};
}

} // namespace ibpma::cli
