// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Text for people says su2-leaf4/40 for MF0;su2-leaf4:MQM9700/U1/40. Formats for programs keep the whole
// name.
#pragma once

#include <map>
#include <set>

#include "model/record.hpp"

namespace ibpma::cli {

class ShortNames {
public:
    ShortNames() = default;
    explicit ShortNames(const Record& record);

    /// Makes a node known by its name, so that no other is shortened to what could mean this one.
    void meet(const std::string& name);

    /// Shortens the name of each known switch in the text, if no other known node has that short name.
    std::string operator()(std::string_view text) const;

private:
    std::map<std::string, std::set<std::string>> names_; // By their short name in lower case.
};

/// Gives the record's nodes short labels. One that ends in a GUID keeps only its first word before that.
void shorten_labels(Record& record);

} // namespace ibpma::cli
