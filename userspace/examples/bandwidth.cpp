// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Prints what each port has received, and how fast it is receiving.
#include <iostream>
#include <thread>

#include <ibpma/ibpma.hpp>

int main() try {
    ibpma::Reader reader;
    const ibpma::Snapshot before = reader.snapshot();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));

    for (const ibpma::Rates& rates : ibpma::rates(before, reader.snapshot())) {
        const ibpma::Port& port = rates.port();
        std::cout << port.device() << '/' << port.number();
        if (const auto words = port.counter("port_rcv_data"))
            std::cout << "  port_rcv_data " << words->value << (words->saturated ? " (saturated)" : "")
                      << (words->stale ? " (stale)" : "") << " by " << to_string(words->source);
        if (const auto speed = rates.rx_bytes_per_second())
            std::cout << "  receiving " << *speed * 8 / 1e9 << " Gb/s";
        std::cout << '\n';
    }
} catch (const ibpma::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
