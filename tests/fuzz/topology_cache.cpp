// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/sweeper.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) try {
    const ibpma::fabric::Sweeper sweeper(ibpma::fabric::parse_topology({data, size}, "fuzzed"), {});
    return 0;
} catch (const ibpma::Error&) {
    return 0;
}
