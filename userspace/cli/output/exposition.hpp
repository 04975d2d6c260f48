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
    /// A place in the text.
    struct Cursor {
        size_t section = 0;
        size_t offset = 0;
    };

    /// Says that the labels of the next samples begin with these, which are then stored only once. A fabric's
    /// labels are most of its page.
    void share_labels(std::string_view labels) { shared_.emplace_back(labels); }

    /// `timestamp` is in milliseconds since the epoch; 0 leaves it to the scraper.
    void add(std::string_view prefix, const Family& family, std::string_view labels, Wide value,
             std::int64_t timestamp = 0);
    void add_real(std::string_view prefix, const Family& family, std::string_view labels, double value);

    size_t size() const { return size_; }
    /// Appends at least `minimum` bytes of whole lines, or as many as are left.
    void append_text(std::string& text, Cursor& cursor, size_t minimum) const;
    std::string text() const;

private:
    struct Section {
        const char* key;
        std::string heading;
        std::string name;
        std::string samples{}; // Each is the index of its shared labels, and then the rest of its line.
    };

    Section& section_for(std::string_view prefix, const Family& family);
    void add_line(std::string_view prefix, const Family& family, std::string_view labels,
                  std::string_view value);

    std::vector<Section> sections_;
    std::vector<std::string> shared_{""};
    size_t next_ = 0;
    size_t size_ = 0;
};

} // namespace ibpma::cli
