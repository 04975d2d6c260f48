// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibpma {

/// Which counters were asked for. Takes sysfs and perfquery names in any case, shell patterns, and rx_bytes
/// and its kin for whichever counters a device has behind them.
class CounterFilter {
public:
    /// With no word, every counter. Throws Error for an empty word.
    explicit CounterFilter(const std::vector<std::string>& words = {});

    bool all() const { return patterns_.empty(); }
    bool wants(std::string_view name) const;

private:
    std::vector<std::string> patterns_;
};

} // namespace ibpma
