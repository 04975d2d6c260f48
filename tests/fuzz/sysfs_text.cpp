// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <cstdlib>

#include "local/probes/hw_counters.hpp"
#include "model/link.hpp"
#include "model/words.hpp"
#include "output/text.hpp"
#include "sysfs/parse.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    using namespace ibpma;
    const std::string_view text(data, size);
    if (const auto value = sysfs::parse_counter(text); value && !trim(text).ends_with(std::to_string(*value)))
        std::abort();
    if (const auto rate = sysfs::parse_rate(text);
        rate && data_rate(rate->bits_per_second, rate->mode.speed) > rate->bits_per_second)
        std::abort();
    state_name(sysfs::parse_state(text));
    sysfs::parse_physical_state(text);
    sysfs::parse_guid(text);
    sysfs::says_no_pma(text);

    // The same bytes as a file's name, and as text to be shown.
    if (const local::HwLayout layout({"pma_stale", std::string(text)}, false); layout.items.size() > 1)
        std::abort();
    const std::string shown = cli::printable(text);
    if (cli::printable(shown) != shown || cli::printable(shown, true) != shown ||
        shown.find('\x1b') != std::string::npos)
        std::abort();
    return 0;
}
