// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Judges readings as they come, for the program, the exporter and the library alike.
#pragma once

#include <span>

#include "health/check.hpp"

namespace ibpma::store {

class Checker {
public:
    /// With no path, nothing outlasts this object.
    explicit Checker(std::string state_path = {}) : path_(std::move(state_path)) {}

    /// Takes in the readings, the oldest first, and judges the last, to which the verdict points. A state
    /// that cannot be read or saved adds a finding. `accepted` is as for Memory::accept().
    health::Verdict judge(std::span<const Record* const> readings, health::Policy policy,
                          const std::vector<std::string>& accepted = {});

private:
    struct Site {
        health::Memory memory;         // Serves whenever the state does not.
        std::optional<Record> unsaved; // The last reading, if the state lacks it.
    };

    Site& site_of(const Record& now);

    std::string path_;
    std::vector<Site> sites_;
};

} // namespace ibpma::store
