// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Prometheus's text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/amount.hpp"

namespace ibpma::cli {

/// One metric. The address of its name identifies it, so the name must be a constant.
struct Family {
    enum class Type : std::uint8_t { counter, gauge, untyped };

    std::string_view name; // Without the prefix.
    Type type;
    std::string_view help;
    std::string_view help_suffix{};
};

/// Appends name="value" to a list of labels. Whatever the value holds, it stays one valid value.
void add_label(std::string& labels, std::string_view name, std::string_view value);

/// Gathers samples in any order, and gives Prometheus's text format, which keeps each family together.
class Exposition {
public:
    /// `timestamp` is in milliseconds since the epoch; 0 leaves it to the scraper.
    void add(std::string_view prefix, const Family& family, std::string_view labels, Wide value,
             std::int64_t timestamp = 0);
    void add_real(std::string_view prefix, const Family& family, std::string_view labels, double value);

    std::string text() &&;

private:
    struct Section {
        const char* name;
        std::string text;
    };

    std::string& begin_sample(std::string_view prefix, const Family& family, std::string_view labels);

    std::vector<Section> sections_;
    size_t next_ = 0;
};

} // namespace ibpma::cli
