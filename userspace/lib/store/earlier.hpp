// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Earlier readings: one that was stored, and the series in a state file.
#pragma once

#include "health/check.hpp"
#include "io/files.hpp"

namespace ibpma::store {

/// Leaves out the earlier ports that `now` did not ask for, since they have not gone. Throws Error
/// (invalid_argument) with the bare cause if the two cannot be compared at all.
void narrow_to_scope(Record& earlier, const Record& now);

/// A sentence for each thing that cannot be known between the two, or that costs rates.
std::vector<std::string> comparison_notes(const Record& earlier, const Record& now);

/// A line of JSON for the ports that are expected, and then one for each reading. The file is locked for as
/// long as this object lives.
class StateFile {
public:
    /// Throws Error (invalid_argument), here and below, for a file that cannot serve. The message begins with
    /// `option`, which is what the user calls the file.
    StateFile(const std::string& path, std::string_view option);

    /// Takes new readings, the oldest first, and replaces the file with one that holds them too. Gives all
    /// that came before the last of them, which another caller may have overtaken. If the file is damaged or
    /// cannot be replaced, adds that to the policy's doubts.
    std::vector<Record> advance(std::span<const Record> readings, health::Policy& policy);

private:
    [[noreturn]] void refuse(std::string_view cause) const;

    std::string path_;
    std::string_view option_;
    io::UniqueFd file_;
};

} // namespace ibpma::store
