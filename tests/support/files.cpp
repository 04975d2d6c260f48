// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>
#include <system_error>

namespace ibpma::test {

TempDir::TempDir() {
    std::string name = std::filesystem::temp_directory_path() / "ibpma-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    std::string text;
    std::array<char, 4096> block{};
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, block.data(), block.size())) > 0)
        text.append(block.data(), static_cast<size_t>(size));
    const int error = errno;
    close(fd);
    if (size < 0)
        throw std::system_error(error, std::generic_category(), path);
    return text;
}

void write_file(const std::filesystem::path& path, const std::string& text) {
    const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    const bool written = fd >= 0 && write(fd, text.data(), text.size()) == static_cast<ssize_t>(text.size());
    const int error = errno;
    close(fd);
    if (!written)
        throw std::system_error(error, std::generic_category(), path);
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

} // namespace ibpma::test
