// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/json.hpp"

#include "output/formats.hpp"

namespace ibpma::cli {

Writer json_writer(const CounterFilter& /*filter*/, const Spill& spill) {
    return [spill](const Report& report) { return store::json_text(report, spill); };
}

} // namespace ibpma::cli
