// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The values of --expect, --limit and --nodes.
#include <cstdlib>

#include <ibpma/error.hpp>

#include "health/policy.hpp"
#include "model/names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
    const std::string_view text(data, size);
    ibpma::health::Policy policy;
    if (text.starts_with('e'))
        policy.expect(text.substr(1));
    else if (text.starts_with('l'))
        policy.limit(text.substr(1));
    else if (ibpma::parse_host_list(text).size() > 65536)
        std::abort();
    return 0;
} catch (const ibpma::Error&) {
    return 0;
}
