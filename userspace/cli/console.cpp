// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "output/text.hpp"

namespace ibpma::cli {

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void tell(std::string_view message) {
    std::fprintf(stderr, "ibpma: %s\n", printable(message).c_str());
}

} // namespace ibpma::cli
