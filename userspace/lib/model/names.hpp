// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lists and patterns of names, as people type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibpma {

/// Expands a Slurm host list, such as "gpu[001-016],login1". Throws Error (invalid_argument).
std::vector<std::string> parse_host_list(std::string_view text);

/// The host of "node7 mlx5_0", or the name that a managed switch has in "MF0;leaf3:MQM8700/U1".
std::string_view short_name(std::string_view name);

/// Such as "MT4129 ConnectX7   Mellanox Technologies", or what a host calls itself before it has a name.
bool is_factory_name(std::string_view name);

/// A switch that aggregates for SHARP has an adapter inside it, which is no host's.
inline bool is_aggregation_node(std::string_view name) {
    return name.ends_with("Aggregation Node");
}

/// The host of "gpu001 mlx5_0", "gpu001.example.org HCA-1" or "10.0.0.7 mlx5_0", in lower case.
std::string host_name(std::string_view description);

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
