// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The hosts of a fabric, and the part of it that some of them use.
#pragma once

#include <map>

#include "health/histories.hpp"
#include "model/names.hpp"

namespace ibpma::health {

/// Whether the node has the name of its model, as an adapter has until its host gives it another.
bool has_factory_name(const Node& node);
/// Whether the port is that of an adapter on the fabric, which may be any host's.
bool is_unnamed_adapter(const PortHistory& port);
/// The host of a fabric's adapter, in lower case. It is empty if the adapter's names do not say.
std::string host_of(const Node& node);
/// Whether the pattern fits the port's label or GUID, or its node, bus address or host.
bool is_called(const PortId& port, const NamePattern& pattern);

/// Joins the two words of each label, such as "gpu07 mlx5_0/1", that was pasted without quotes.
std::vector<std::string> join_labels(std::vector<std::string> words, const PortPointers& ports);

using PortsByHost = std::map<std::string, std::vector<const PortHistory*>>;

/// Each of the hosts, in lower case, with the ports that have its name.
PortsByHost ports_by_host(const std::vector<std::string>& hosts, const Histories& histories);

/// Leaves out the links of excluded nodes and, if the policy has hosts, all but their links and those on the
/// shortest paths between them. Returns the record's faults that concern the rest, and one for each host
/// that was not found.
std::vector<Fault> narrow_fabric(Sight& sight, const Memory& memory, const Policy& policy);
/// The same for one sweep by itself, whose faults it replaces. Returns a flag for each of the sweep's ports.
std::vector<bool> choose_ports(Record& sweep, const Policy& policy);

} // namespace ibpma::health
