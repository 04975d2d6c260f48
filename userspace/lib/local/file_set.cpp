// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/file_set.hpp"

#include <algorithm>

#include "local/hw_layout.hpp"

namespace ibpma::local {

void FileSet::list(sysfs::FolderWatch& watch) {
    const std::string path = port_folder_ + "/" + folder_;
    // One that is not there yet shows in the port's own folder.
    if (sysfs::identify(path).inode != 0)
        watch.add(path);
    listing_ = sysfs::list_folder(path);

    // A file that has gone stays listed, to be reported as missing, unless it left with the module.
    std::erase_if(files_, [&](const auto& entry) {
        return folder_ == "hw_counters" && !listing_.has(entry.first) && may_be_the_modules(entry.first);
    });
    for (auto& [name, file] : files_) {
        file.reopen();
        if (!listing_.has(name))
            listing_.names.push_back(name);
    }
}

sysfs::File* FileSet::file(const std::string& name) {
    return &files_.try_emplace(name, port_folder_, folder_ + "/" + name, sysfs::File::Kind::counter)
                .first->second;
}

} // namespace ibpma::local
