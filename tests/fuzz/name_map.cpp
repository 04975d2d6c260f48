// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <cstdlib>

#include "fabric/site_files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
    const std::string text(data, data + size);
    for (const auto& [guid, name] : ibpma::fabric::parse_name_map(text, "fuzzed", [](const std::string&) {}))
        if (name.empty() || name.find_first_of("\r\n") != name.npos)
            std::abort();
    ibpma::fabric::parse_m_key(text);
    return 0;
}
