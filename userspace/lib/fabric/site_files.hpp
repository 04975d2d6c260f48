// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that a site keeps for infiniband-diags: its names for nodes, and ibdiag.conf.
#pragma once

#include <string_view>
#include <unordered_map>

#include "fabric/connection.hpp"

namespace ibpma::fabric {

/// Names by node GUID.
using NameMap = std::unordered_map<std::uint64_t, std::string>;

/// A bad line is left out, with a warning that begins with `file`.
NameMap parse_name_map(std::string_view text, const std::string& file, const Warn& warn);

/// Takes a number as C writes it, which is how infiniband-diags takes the key.
std::optional<std::uint64_t> parse_m_key(std::string_view text);

// These throw Error (invalid_argument) if a file that the user named cannot be used. No message has the key.
NameMap load_name_map(const Connection& connection);
/// Takes from ibdiag.conf what the connection does not say: the device and port, the timeout and the key.
Connection with_config(Connection connection);

} // namespace ibpma::fabric
