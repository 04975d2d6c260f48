// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/settings.hpp"

#include <filesystem>

namespace ibpma::local {
namespace {

std::string checked_root(const std::string& typed) {
    std::error_code error;
    const std::filesystem::path root = std::filesystem::absolute(typed, error);
    const auto refuse = [&](const std::string& reason) {
        throw Error(std::errc::invalid_argument, "sysfs root '" + typed + "': " + reason);
    };
    if (!std::filesystem::is_directory(root, error))
        refuse(error ? error.message() : "Not a directory");
    const std::string tail = (root / "").lexically_normal();
    if ((tail.ends_with("/class/") || tail.ends_with("/class/infiniband/")) &&
        !std::filesystem::exists(root / "class", error))
        refuse("give the folder that holds class/");
    return root;
}

} // namespace

Settings::Settings(const Options& options, Extras extras)
    : extras(std::move(extras)),
      route(options.sysfs_root.empty() ? options.route : Route::sysfs),
      root(options.sysfs_root.empty() ? "/sys" : checked_root(options.sysfs_root)),
      counters(options.counters),
      timeout(options.timeout) {
    if (route != options.route && options.route != Route::automatic)
        throw Error(std::errc::invalid_argument, "a sysfs root can be read only by the sysfs source");
    if (timeout <= std::chrono::milliseconds(0) || timeout > std::chrono::hours(24))
        throw Error(std::errc::invalid_argument, "the timeout must be from 1 ms to 24 h");
}

} // namespace ibpma::local
