// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Memories as the rows of a database.
#pragma once

#include "health/memory.hpp"
#include "store/database.hpp"

namespace ibpma::store {

/// Returns false for a database with nothing in it. Throws Error for one that is no state of this release.
bool has_tables(const Database& database);
void create_tables(const Database& database);

/// Every memory, without its ports.
std::vector<health::Memory> load_sites(const Database& database);
/// The memory of the host or the fabric that was read, or a new one.
health::Memory load_memory(const Database& database, const Record& now);
void load_ports(const Database& database, health::Memory& memory);

/// Writes what differs from `loaded`.
void save_memory(const Database& database, const health::Memory& memory, const health::Memory& loaded);

} // namespace ibpma::store
