// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The registers of remote links, by NVIDIA's vendor MADs. Only Gets are sent, and only to NVIDIA's nodes.
#pragma once

#include "fabric/layout.hpp"

namespace ibpma::fabric {

/// Adds a link's health to the chosen ports of a sweep. The record is `failed` if one of their nodes is
/// silent.
void read_link_registers(mad::Exchange& exchange, const Layout& layout, const std::vector<bool>& chosen,
                         Record& record);

} // namespace ibpma::fabric
