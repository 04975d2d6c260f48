// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/interval.hpp"
#include "model/record.hpp"

namespace ibpma::cli::top {

/// Bytes a second, oldest first, with a gap where there was no rate.
using Series = std::deque<std::optional<double>>;

inline constexpr std::array kWays{Traffic::rx_bytes, Traffic::tx_bytes};

struct PortHistory {
    Interval latest;
    std::array<Series, kWays.size()> bytes;
    std::map<std::string, std::uint64_t> new_errors; // by counter, since the start
    std::optional<Clock::time_point> last_error;

    std::uint64_t new_error_count() const;
    bool recent_error() const;
};

/// What `top` remembers. A copy is whole, and stays as it was.
class History {
public:
    void add(Record record);

    const Record& record() const { return *after_; }
    const std::vector<PortHistory>& ports() const { return ports_; }

private:
    std::shared_ptr<const Record> before_;
    std::shared_ptr<const Record> after_ = std::make_shared<const Record>();
    std::vector<PortHistory> ports_; // as in `after_`
};

} // namespace ibpma::cli::top
