// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "local/processes.hpp"
#include "netlink/netlink.hpp"

namespace ibpma::local {

/// Lists who holds these devices, by their verbs contexts. The kernel does not list QPs that are made by
/// DEVX, and asks firmware about each of the others.
Users list_users(netlink::Kernel& kernel, Processes processes, const std::vector<std::string>& devices);

} // namespace ibpma::local
