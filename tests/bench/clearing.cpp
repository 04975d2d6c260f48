// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How much of a 32-bit counter's traffic is lost to clearing it, with nobody reading.
// Runs in the guest: make bench-clearing.
#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>

#include "vm/hw_counters.hpp"

namespace {

using namespace ibpma::test;

constexpr std::chrono::seconds kDuration{20};
constexpr std::uint64_t kQueryMicroseconds = 97;
constexpr std::uint64_t kWordsPerGigabit = 1'000'000'000 / 32;

// Returns false if the module counted more than there was.
bool measure(std::uint64_t gbps) {
    const Module module("clear=traffic");
    const SimDevice device("sim0", "basic", {{"rate", gbps}, {"pma_delay_us", kQueryMicroseconds}});
    const SimPort port = device.port();

    port.run({{"port_rcv_data", gbps * kWordsPerGigabit}});
    std::this_thread::sleep_for(kDuration);
    port.run({{"port_rcv_data", 0}});

    const Counts counts = by_netlink(port);
    const std::uint64_t truth = port.truth("port_rcv_data");
    const std::uint64_t total = counts.at("port_rcv_data");
    const double lost = static_cast<double>(truth) - static_cast<double>(total);
    std::printf("%5lu %14lu %14lu %8.4f%% %7lu %6lu %6s\n", gbps, truth, total,
                100 * lost / static_cast<double>(truth), port.sets(), port.gets(),
                counts.at("pma_losses") != 0 ? "yes" : "no");
    std::fflush(stdout);
    return total <= truth;
}

} // namespace

int main() try {
    std::printf("port_rcv_data of a 32-bit PMA at line rate for %ld s, at %lu us a query\n",
                kDuration.count(), kQueryMicroseconds);
    std::printf("%5s %14s %14s %9s %7s %6s %6s\n", "Gb/s", "true words", "counted", "lost", "clears", "Gets",
                "stuck");
    return measure(100) && measure(400) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
