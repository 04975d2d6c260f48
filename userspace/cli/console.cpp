// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <ibpma/error.hpp>

#include "output/text.hpp"

namespace ibpma::cli {

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void tell(std::string_view message) {
    std::fprintf(stderr, "ibpma: %s\n", printable(message).c_str());
}

int report_failure(const std::function<int()>& work) {
    try {
        return work();
    } catch (const Error& error) {
        tell(error.what());
        return error.code() == std::errc::invalid_argument ? kUsage : kFailure;
    } catch (const std::exception& error) {
        tell(error.what());
        return kFailure;
    }
}

} // namespace ibpma::cli
