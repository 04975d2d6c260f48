// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ibpma::cli {

/// A flag or positional argument, declared without CLI11, which costs seconds in each file that includes it.
/// Handlers throw Error (invalid_argument) for a bad value.
struct Flag {
    enum class Takes : std::uint8_t {
        nothing, // "--json"
        value,   // "-i,--interval", or a positional name such as "LID"
        list,    // a flag that may be repeated and is split at commas, or every remaining positional
    };

    std::string names;
    Takes takes;
    std::string value_name;
    std::string help;
    std::function<void(const std::string&)> handle; // once for each value
    bool required = false;
};

Flag switch_flag(std::string names, std::string help, bool& target);
Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target);
Flag list_flag(std::string names, std::string value_name, std::string help, std::vector<std::string>& target);

/// -i, from 10 ms to a day.
Flag interval_flag(std::string help, std::chrono::nanoseconds& target);

enum class Format : std::uint8_t { table, json, csv };

struct Command {
    std::string name;
    std::string summary;
    std::string examples;
    std::vector<Flag> flags;
    /// Returns the exit status. Owns what the flags write to.
    std::function<int()> run;
    /// If set, takes the words after "--".
    std::function<void(std::vector<std::string>)> take_rest{};

    void add(std::vector<Flag> more);
};

/// --json and --csv.
std::vector<Flag> format_flags(Format& target);

} // namespace ibpma::cli
