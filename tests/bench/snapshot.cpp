// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// In the guest: a full snapshot beside a plain walk of counters/ and hw_counters/ on a stock kernel.
#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <list>
#include <thread>

#include <ibpma/ibpma.hpp>

#include "bench/timing.hpp"
#include "sim/sim.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using Devices = std::list<SimDevice>;

constexpr int kRounds = 15;

Devices make_devices(size_t ports) {
    Devices devices;
    while (devices.size() < ports) {
        devices.emplace_back("mlx5_" + std::to_string(devices.size()), "mlx5_ib",
                             Counts{{"pma_delay_us", 97}, {"driver_delay_us", 260}});
        // A busy port, whose wait has passed 32 bits and goes on.
        devices.back().port().advance({{"port_xmit_wait", 5'000'000'000}});
        devices.back().port().run({{"port_xmit_wait", 20'000}});
    }
    return devices;
}

/// The names are listed beforehand, which favours the walk.
std::vector<std::string> counter_files(const Devices& devices) {
    std::vector<std::string> paths;
    for (const SimDevice& device : devices)
        for (const char* folder : {"counters", "hw_counters"})
            for (const auto& entry : std::filesystem::directory_iterator(device.port().sysfs() / folder))
                paths.push_back(entry.path());
    std::ranges::sort(paths);
    return paths;
}

void walk(const std::vector<std::string>& paths) {
    std::array<char, 64> text;
    for (const std::string& path : paths) {
        const int fd = open(path.c_str(), O_RDONLY);
        if (read(fd, text.data(), text.size()) <= 0)
            throw std::runtime_error("cannot read " + path);
        close(fd);
    }
}

double cpu_milliseconds() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

/// Prints one row, and returns its time. `walk_time` is 0 for the walk itself.
double report(const char* name, const Devices& devices, double walk_time, size_t heap,
              const std::function<void()>& sample) {
    const SimPort last = devices.back().port();
    const std::uint64_t gets = last.gets();
    const std::uint64_t refreshes = last.refreshes();
    std::vector<double> times;
    std::vector<double> cpu;
    for (int round = 0; round < kRounds; ++round) {
        std::this_thread::sleep_for(30ms); // past the lifespan, so that nothing comes from a cache
        const double cpu_before = cpu_milliseconds();
        times.push_back(milliseconds_of(sample));
        cpu.push_back(cpu_milliseconds() - cpu_before);
    }
    const auto ports = static_cast<double>(devices.size());
    std::printf("%-24s %5zu %9.2f %8.3f %8.3f %7.1f %8.1f %9.1f %8.1f\n", name, devices.size(), median(times),
                median(times) / ports, median(cpu) / ports, walk_time > 0 ? walk_time / median(times) : 1,
                static_cast<double>(last.gets() - gets) / kRounds,
                static_cast<double>(last.refreshes() - refreshes) / kRounds,
                static_cast<double>(heap) / 1024 / ports);
    std::fflush(stdout);
    return median(times);
}

void report_reader(const char* name, const Devices& devices, double walk_time, Route route, Source expected) {
    const size_t heap_before = mallinfo2().uordblks;
    Reader reader({.route = route, .timeout = 60s});
    const Snapshot first = reader.snapshot();
    const size_t heap = mallinfo2().uordblks - heap_before;
    for (const Port& port : first.ports())
        if (!port.errors().empty() || port.counter("port_rcv_data").value().source != expected)
            throw std::runtime_error("a port was not read as expected");
    report(name, devices, walk_time, heap, [&] { reader.snapshot(); });
}

void compare(size_t ports) {
    double walk_time = 0;
    {
        const Devices devices = make_devices(ports);
        const std::vector<std::string> paths = counter_files(devices);
        walk_time = report("walk, stock kernel", devices, 0, 0, [&] { walk(paths); });
        report_reader("ibpma, stock kernel", devices, walk_time, Route::automatic, Source::counters);
        report_reader("ibpma, stock, sysfs only", devices, walk_time, Route::sysfs, Source::counters);
    }
    const Module module;
    report_reader("ibpma with the module", make_devices(ports), walk_time, Route::automatic,
                  Source::module_netlink);
}

/// What a check reads of 8 ports, with nothing in the module's caches but PCAM.
void time_links() {
    const Module module;
    const Devices devices = make_devices(8);
    for (const SimDevice& device : devices) {
        for (const LinkFirmware::Register& each : LinkFirmware().registers())
            device.plant(each.id, each.request, each.reply);
        device.set("link_registers", 1);
    }
    Reader reader({.timeout = 60s, .link = true});
    reader.snapshot();
    std::vector<double> times(5);
    std::uint64_t commands = 0;
    for (double& time : times) {
        std::this_thread::sleep_for(10.1s);
        const std::uint64_t before = devices.back().commands();
        time =
            milliseconds_of([&] { reader.snapshot().ports().back().counter("phy_received_bits").value(); });
        commands = devices.back().commands() - before;
    }
    std::printf("With their links, 8 ports: %.1f ms, and %lu firmware commands a port\n", median(times),
                commands);
}

} // namespace
} // namespace ibpma::test

int main() try {
    const rlimit descriptors{65536, 65536};
    setrlimit(RLIMIT_NOFILE, &descriptors);
    mallopt(M_ARENA_MAX, 1); // mallinfo2() sees the main arena alone
    std::printf("%-24s %5s %9s %8s %8s %7s %8s %9s %8s\n", "", "ports", "ms", "ms/port", "CPU/port", "x walk",
                "queries", "refreshes", "KiB/port");
    for (const size_t ports : {8U, 80U})
        ibpma::test::compare(ports);
    ibpma::test::time_links();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
