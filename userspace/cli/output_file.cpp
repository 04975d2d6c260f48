// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include <ibpma/error.hpp>

namespace ibpma::cli {

namespace fs = std::filesystem;

OutputFile::OutputFile(const std::string& path) : typed_(path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    // Renaming over /dev/null would replace the device.
    if (fs::exists(status) && !fs::is_regular_file(status))
        throw Error(std::errc::invalid_argument,
                    "cannot write '" + path + "': it is " +
                        (fs::is_directory(status) ? "a folder" : "not a regular file"));
    path_ = fs::weakly_canonical(fs::absolute(path, error), error);
    if (error || access(path_.parent_path().c_str(), W_OK | X_OK) != 0)
        throw std::system_error(error ? error.value() : errno, std::generic_category(),
                                "cannot write '" + path + "'");
}

void OutputFile::replace_with(std::string_view text) const {
    // A textfile collector reads only names that end in .prom, and this one does not.
    std::string temporary = path_.string() + ".XXXXXX";
    const mode_t mask = umask(0);
    umask(mask);
    const int fd = mkostemp(temporary.data(), O_CLOEXEC);
    std::FILE* file = fd < 0 ? nullptr : fdopen(fd, "w");
    const bool written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                         std::fflush(file) == 0 && fchmod(fd, 0666 & ~mask) == 0 && fsync(fd) == 0 &&
                         std::rename(temporary.c_str(), path_.c_str()) == 0;
    const int error = errno;
    if (file)
        std::fclose(file);
    if (written)
        return;
    if (fd >= 0)
        unlink(temporary.c_str());
    throw std::system_error(error, std::generic_category(), "cannot write '" + typed_ + "'");
}

} // namespace ibpma::cli
