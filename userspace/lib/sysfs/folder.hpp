// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <ibpma/error.hpp>

namespace ibpma::sysfs {

struct Listing {
    std::vector<std::string> names; // in natural order, without hidden ones
    int error = 0;

    bool has(std::string_view name) const;
    /// Adds a problem unless the folder was listed or is simply not there.
    void report(const std::string& what, std::vector<Problem>& errors) const;
};

Listing list_folder(const std::string& path);

/// The last part of a symbolic link's target, which need not exist. Empty if it is no link.
std::string link_name(const std::string& path);

/// Tells a folder from one made later under the same name. All 0 if there is none.
struct Identity {
    std::uint64_t inode = 0;
    std::uint64_t birth = 0;

    bool operator==(const Identity&) const = default;
};

Identity identify(const std::string& path);

/// Notices entries that come and go, without listing. For ordinary filesystems: sysfs keeps no times.
class FolderWatch {
public:
    /// Call before listing the folder.
    void add(std::string path);
    void clear() { folders_.clear(); }
    bool changed() const;

private:
    struct Folder {
        std::string path;
        Identity identity;
        std::uint64_t modified;
        bool settled;
    };
    std::vector<Folder> folders_;
};

} // namespace ibpma::sysfs
