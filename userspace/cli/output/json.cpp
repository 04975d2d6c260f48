// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json/json.hpp"

#include "output/formats.hpp"

namespace ibpma::cli {

Writer json_writer(const CounterFilter& /*filter*/) {
    return json_text;
}

} // namespace ibpma::cli
