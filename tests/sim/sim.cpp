// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sim/sim.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <system_error>

#include "support/files.hpp"
#include "support/process.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kControls = "/sys/kernel/debug/ibpma_sim";
constexpr const char* kClass = "/sys/class/infiniband";

// Not by modprobe, which is slow under emulation and hides the errno.
int load(const std::string& module, const std::string& parameters) {
    // Only the guest sets this, which keeps our modules out of the host's kernel.
    const char* folder = std::getenv("IBPMA_GUEST_MODULES");
    if (folder == nullptr)
        throw std::runtime_error("this runs only in the guest: see tests/vm/run.sh");
    const int file = open((fs::path(folder) / (module + ".ko")).c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    const int error = syscall(SYS_finit_module, file, parameters.c_str(), 0) == 0 ? 0 : errno;
    close(file);
    return error;
}

void check(int error, const std::string& what) {
    if (error != 0)
        throw std::system_error(error, std::generic_category(), what);
}

// Whatever is left behind would make every later test lie.
[[noreturn]] void give_up(const std::string& why) {
    std::cerr << why << std::endl;
    std::abort();
}

std::string as_words(const Counts& counts) {
    std::string words;
    for (const auto& [name, count] : counts)
        words += " " + name + "=" + std::to_string(count);
    return words;
}

std::uint64_t read_number(const fs::path& path) {
    return std::stoull(read_file(path), nullptr, 0);
}

} // namespace

Module::Module(const std::string& parameters) {
    check(try_load(parameters), "loading ibpma " + parameters);
}

Module::~Module() {
    // A device lets go of the module a moment after it is removed.
    if (!eventually([] { return try_unload() != EWOULDBLOCK; }))
        give_up("ibpma is still in use");
}

bool Module::loaded() {
    return fs::exists("/sys/module/ibpma");
}

int Module::try_load(const std::string& parameters) {
    return load("ibpma", parameters);
}

int Module::try_unload() {
    return syscall(SYS_delete_module, "ibpma", O_NONBLOCK) == 0 ? 0 : errno;
}

void Module::reprobe() {
    write_file("/sys/module/ibpma/parameters/reprobe", "1");
}

void SimPort::advance(const Counts& amounts) const {
    write_file(controls() / "advance", as_words(amounts));
}

void SimPort::run(const Counts& per_second) const {
    write_file(controls() / "run", as_words(per_second));
}

void SimPort::set_reading(const Counts& readings) const {
    write_file(controls() / "reading", as_words(readings));
}

void SimPort::set_narrow_reading(const Counts& readings) const {
    write_file(controls() / "narrow", as_words(readings));
}

void SimPort::fault(const std::string& faults) const {
    write_file(controls() / "fault", faults);
}

std::uint64_t SimPort::truth(const std::string& counter) const {
    std::istringstream lines(read_file(controls() / "truth"));
    std::string name;
    for (std::uint64_t count = 0; lines >> name >> count;)
        if (name == counter)
            return count;
    throw std::invalid_argument("no counter " + counter);
}

std::uint64_t SimPort::gets() const {
    return read_number(controls() / "gets");
}

std::uint64_t SimPort::register_reads() const {
    return read_number(controls() / "register_reads");
}

std::uint64_t SimPort::sets() const {
    return read_number(controls() / "sets");
}

std::uint64_t SimPort::refreshes() const {
    return read_number(controls() / "refreshes");
}

std::string SimPort::name() const {
    return device_ + "/" + std::to_string(number_);
}

fs::path SimPort::sysfs() const {
    return fs::path(kClass) / device_ / "ports" / std::to_string(number_);
}

unsigned SimPort::lid() const {
    return static_cast<unsigned>(read_number(sysfs() / "lid"));
}

fs::path SimPort::controls() const {
    return fs::path(kControls) / name();
}

SimDevice::SimDevice(std::string name, const std::string& profile, const Counts& options,
                     const std::string& text_options)
    : name_(std::move(name)) {
    if (!fs::exists(kControls))
        check(load("ibpma_sim", ""), "loading ibpma_sim");
    if (profile == "mlx5_ib" && !fs::exists("/sys/module/mlx5_ib"))
        output_of("modprobe mlx5_ib");
    write_file(fs::path(kControls) / "new", name_ + " " + profile + as_words(options) + " " + text_options);
}

SimDevice::~SimDevice() {
    try {
        set("pma_block", 0);
        set("driver_block", 0);
        set("register_block", 0);
        write_file(fs::path(kControls) / "delete", name_);
    } catch (const std::exception& error) {
        give_up(error.what());
    }
}

fs::path SimDevice::sysfs() const {
    return fs::path(kClass) / name_;
}

void SimDevice::set(const std::string& option, std::uint64_t value) const {
    write_file(fs::path(kControls) / name_ / option, std::to_string(value));
}

std::uint64_t SimDevice::blocked() const {
    return read_number(fs::path(kControls) / name_ / "blocked");
}

std::uint64_t SimDevice::commands() const {
    return read_number(fs::path(kControls) / name_ / "commands");
}

std::uint64_t SimDevice::logged_refusals() const {
    return read_number(fs::path(kControls) / name_ / "logged_refusals");
}

void SimDevice::plant(const std::string& id, const std::string& request, const std::string& reply) const {
    write_file(fs::path(kControls) / name_ / "registers", id + " " + request + " " + reply);
}

std::string SimDevice::register_requests() const {
    return read_file(fs::path(kControls) / name_ / "registers");
}

void SimDevice::plug() const {
    write_file(fs::path(kControls) / "plug", name_);
}

void SimDevice::unplug() const {
    write_file(fs::path(kControls) / "unplug", name_);
}

} // namespace ibpma::test
