// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "exporter/exposition.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// The series that local and remote ports have alike.
struct PortMetrics {
    Exposition& out;
    std::string_view node_prefix; // for the series that node_exporter has
    std::string_view own_prefix;  // for the rest
    const PortRecord& port;
    std::string labels;
    std::int64_t timestamp = 0; // of the counters

    void add_link() const;
    void add_counters() const;

private:
    std::string labels_with(std::string_view name, std::string_view value) const;
    Wide scaled(const Counter& counter) const;
    void add_counter(const Counter& counter) const;
};

} // namespace ibpma::cli
