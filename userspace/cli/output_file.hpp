// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ibpma::cli {

/// A file that readers see whole or not at all. Failures throw, naming it, and leave an older one as it was.
class OutputFile {
public:
    /// Fails now, before any work is done, if the file could not be written.
    explicit OutputFile(const std::string& path);

    void replace_with(std::string_view text) const;

private:
    std::string typed_;
    std::filesystem::path path_;
};

} // namespace ibpma::cli
