// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lists and patterns of names, as people type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibpma {

/// Expands a Slurm host list, such as "gpu[001-016],login1". Throws Error (invalid_argument).
std::vector<std::string> parse_host_list(std::string_view text);

bool is_pattern(std::string_view word);

/// A name or a shell pattern, in any case. Brackets may also hold numbers as in a host list, since to a
/// shell mlx5_[0-11] would mean only two devices.
class NamePattern {
public:
    explicit NamePattern(std::string_view typed);

    bool fits(std::string_view name) const;

private:
    std::vector<std::string> choices_;
};

} // namespace ibpma
