// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json/json.hpp"

#include "output/formats.hpp"

namespace ibpma::cli {

Writer json_writer(const CounterFilter& /*filter*/) {
    return [boot = current_boot()](const Report& report) { return json_text(report, boot.id); };
}

} // namespace ibpma::cli
