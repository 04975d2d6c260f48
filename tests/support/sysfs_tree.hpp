// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "support/files.hpp"

namespace ibpma::test {

/// A folder for --sysfs-root. Paths are below class/infiniband/, and missing folders are made.
class SysfsTree {
public:
    using Values = std::map<std::string, std::uint64_t>;

    std::string root() const { return folder_.path(); }
    std::filesystem::path path(const std::string& below) const {
        return folder_.path() / "class/infiniband" / below;
    }

    /// Keeps the file's inode, as sysfs does, and never leaves it empty for a reader.
    void write(const std::string& below, const std::string& text) const;
    void write(const std::string& folder, const Values& values) const;

    /// An active 100 Gb/s InfiniBand port with no counters.
    void add_port(const std::string& device, unsigned port = 1) const;
    /// The same with all 21 files of counters/ at 0, as a stock kernel has them for a 64-bit PMA.
    void add_stock_port(const std::string& device, unsigned port = 1) const;

    /// Puts a FIFO there, whose opening blocks until `release`, which leaves an ordinary file.
    void block(const std::string& below) const;
    /// Returns how many threads of this process had been waiting for it.
    size_t release(const std::string& below, const std::string& text) const;

private:
    TempDir folder_;
};

} // namespace ibpma::test
