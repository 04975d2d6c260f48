// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <map>
#include <string>

#include "sysfs/file.hpp"
#include "sysfs/folder.hpp"

namespace ibpma::local {

/// The counter files of one folder of a port. Each keeps its back-off when the folder is listed again.
class FileSet {
public:
    FileSet(std::string port_folder, std::string folder)
        : port_folder_(std::move(port_folder)), folder_(std::move(folder)) {}

    /// Also closes every file, since any may have been replaced.
    void list(sysfs::FolderWatch& watch);

    const sysfs::Listing& listing() const { return listing_; }
    void report(std::vector<Problem>& errors) const { listing_.report(folder_, errors); }

    /// Valid until the next listing.
    sysfs::File* file(const std::string& name);

private:
    std::string port_folder_;
    std::string folder_;
    sysfs::Listing listing_;
    std::map<std::string, sysfs::File> files_;
};

} // namespace ibpma::local
