// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/sysfs_tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "ibpma_counters.h"

namespace ibpma::test {

namespace fs = std::filesystem;

void SysfsTree::write(const std::string& below, const std::string& text) const {
    const fs::path file = path(below);
    fs::create_directories(file.parent_path());
    if (!fs::exists(file)) {
        write_file(file, text + "\n");
        return;
    }
    std::string padded = text + "\n";
    padded.resize(std::max<size_t>(padded.size(), fs::file_size(file)), '\n');
    std::fstream(file, std::ios::in | std::ios::out) << padded;
}

void SysfsTree::write(const std::string& folder, const Values& values) const {
    for (const auto& [name, value] : values)
        write(fs::path(folder) / name, std::to_string(value));
}

void SysfsTree::add_port(const std::string& device, unsigned port) const {
    const std::string folder = device + "/ports/" + std::to_string(port);
    write(folder + "/state", "4: ACTIVE");
    write(folder + "/phys_state", "5: LinkUp");
    write(folder + "/rate", "100 Gb/sec (4X EDR)");
    write(folder + "/link_layer", "InfiniBand");
}

void SysfsTree::add_stock_port(const std::string& device, unsigned port) const {
    add_port(device, port);
#define IBPMA_AT_ZERO(id, name, ...) {name, 0},
    Values counters{IBPMA_COUNTERS(IBPMA_AT_ZERO)};
    counters.erase("QP1_dropped");
    write(device + "/ports/" + std::to_string(port) + "/counters", counters);
}

void SysfsTree::block(const std::string& below) const {
    fs::remove(path(below));
    if (mkfifo(path(below).c_str(), 0600) != 0)
        throw std::system_error(errno, std::generic_category(), below);
}

size_t SysfsTree::release(const std::string& below, const std::string& text) const {
    size_t waiting = 0;
    for (const auto& thread : fs::directory_iterator("/proc/self/task")) {
        long call = -1;
        std::ifstream(thread.path() / "syscall") >> call;
        waiting += call == SYS_openat ? 1 : 0;
    }
    const fs::path fifo = folder_.path() / "fifo";
    fs::rename(path(below), fifo);
    write(below, text);
    close(open(fifo.c_str(), O_RDWR));
    fs::remove(fifo);
    return waiting;
}

} // namespace ibpma::test
