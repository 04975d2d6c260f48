// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The simulator and the module, from a test in the guest. controls.c
// lists the profiles, options and faults. Failures throw std::system_error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace ibpma::test {

using Counts = std::map<std::string, std::uint64_t>;

/// Values of the option "firmware": what an mlx5 on a PCI function does with its 64-bit error group.
enum Firmware : std::uint64_t { kWide, kAbsent, kRefusing, kNarrow, kZeros, kNoise, kMisplaced, kNoPcam };
/// Values of the option "parent".
enum Parent : std::uint64_t { kNoBus, kPciFunction, kSubFunction };

/// ibpma.ko, loaded for the life of this object. A device made after it pins it,
/// so declare it before such devices.
class Module {
public:
    explicit Module(const std::string& parameters = "");
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    ~Module();

    static bool loaded();
    /// One attempt each; they return an errno, or 0.
    static int try_load(const std::string& parameters = "");
    static int try_unload();
    /// Has the module ask again, soon, whatever failed its probe.
    static void reprobe();
};

class SimPort {
public:
    SimPort(std::string device, unsigned number) : device_(std::move(device)), number_(number) {}

    /// Adds to counters, all at one instant. The driver's own and lanes go by name too.
    void advance(const Counts& amounts) const;
    /// Makes counters grow by so much a second; 0 stops one.
    void run(const Counts& per_second) const;
    /// Changes what the hardware shows, but not the truth: 0 is an outside reset.
    void set_reading(const Counts& readings) const;
    /// The same for the narrow counters alone.
    void set_narrow_reading(const Counts& readings) const;
    /// Such as "extended=failure" or "basic=none set=ignored".
    void fault(const std::string& faults) const;

    /// All that was ever counted, whatever was cleared.
    std::uint64_t truth(const std::string& counter) const;
    /// Queries that read: PMA Gets and register reads together.
    std::uint64_t gets() const;
    std::uint64_t register_reads() const;
    std::uint64_t sets() const;
    std::uint64_t refreshes() const;

    const std::string& device() const { return device_; }
    unsigned number() const { return number_; }
    /// "sim0/1"
    std::string name() const;
    std::filesystem::path sysfs() const;
    unsigned lid() const;

private:
    std::filesystem::path controls() const;

    std::string device_;
    unsigned number_;
};

/// A simulated device, removed on destruction. Loads the simulator if need be.
/// With the profile "mlx5_ib" the kernel's driver names it, so `name` must be the next "mlx5_N".
///
///     SimDevice device("sim0", "mlx5", {{"ports", 2}, {"pma_delay_us", 97}});
///     device.port(2).advance({{"port_rcv_data", 50'000'000'000}});
class SimDevice {
public:
    /// `text_options` is for those that are no numbers, such as "bus=0000:3b:00.0".
    SimDevice(std::string name, const std::string& profile, const Counts& options = {},
              const std::string& text_options = "");
    SimDevice(const SimDevice&) = delete;
    SimDevice& operator=(const SimDevice&) = delete;
    ~SimDevice();

    const std::string& name() const { return name_; }
    std::filesystem::path sysfs() const;
    SimPort port(unsigned number = 1) const { return {name_, number}; }

    /// Changes a live option, such as "pma_block" or "rate".
    void set(const std::string& option, std::uint64_t value) const;
    /// The queries now waiting because of "pma_block" or "driver_block".
    std::uint64_t blocked() const;
    /// The firmware commands that read a counter, and those whose refusal mlx5_core would log.
    std::uint64_t commands() const;
    std::uint64_t logged_refusals() const;

    /// Gives firmware the reply to one request for a register, all in hexadecimal. An empty one is a refusal.
    void plant(const std::string& id, const std::string& request, const std::string& reply) const;
    /// A line for each request that there has been for those, with its size and how often it came.
    std::string register_requests() const;

    /// As a driver binds and unbinds. The counters live on in between.
    void plug() const;
    void unplug() const;

private:
    std::string name_;
};

} // namespace ibpma::test
