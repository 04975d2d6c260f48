// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <ibpma/reader.hpp>

#include "mad/attributes.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// Puts after each local port the port at the far end of its cable, or says in its `errors` why not.
/// False if an active InfiniBand port's peer could not be read, or a named port's, or if none was.
bool add_peers(Record& record, const Options& options, mad::Wanted wanted);

} // namespace ibpma::cli
