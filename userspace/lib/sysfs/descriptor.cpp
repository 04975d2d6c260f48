// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>

namespace ibpma::sysfs {
namespace {

std::atomic<rlim_t> open_count;
std::atomic<rlim_t> budget;

} // namespace

Descriptor::Descriptor(const std::string& path) : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
    if (is_open())
        ++open_count;
}

Descriptor::~Descriptor() {
    if (!is_open())
        return;
    close(fd_);
    --open_count;
}

bool Descriptor::over_budget() {
    return open_count > budget;
}

void Descriptor::refresh_budget() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    budget = limit.rlim_cur / 2;
}

} // namespace ibpma::sysfs
