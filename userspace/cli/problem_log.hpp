// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/record.hpp"

namespace ibpma::cli {

/// For commands that run on: each problem is news once, and again only after it has been away.
class ProblemLog {
public:
    /// Lines for the record's problems that the last record did not have.
    std::vector<std::string> news(const Record& record);

    /// Tells them on standard error.
    void tell_news(const Record& record);

private:
    std::set<std::string> known_;
};

} // namespace ibpma::cli
