// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// bench_bare_loop LOG: sends the MADs that tests/fabric/latency.cpp logged, 64 at a time, and does nothing
// with the replies. No sweep of the same MADs can cost less.
#include <infiniband/umad.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>

int main(int argc, char** argv) {
    constexpr int window = 64, size = 256;
    std::ifstream log(argc == 2 ? argv[1] : "");
    const int fd = log ? umad_open_port(nullptr, 0) : -1;
    std::map<int, int> agents; // By class.
    alignas(ib_user_mad) std::array<char, sizeof(ib_user_mad) + size> umad{};
    bool sound = fd >= 0;
    for (int outstanding = 0; sound && (log || outstanding != 0);) {
        if (outstanding < window && log.read(umad.data(), umad.size())) {
            const int management_class = static_cast<std::uint8_t*>(umad_get_mad(umad.data()))[1];
            if (!agents.contains(management_class))
                agents[management_class] = umad_register(fd, management_class, 1, 0, nullptr);
            sound = umad_send(fd, agents[management_class], umad.data(), size, 2000, 0) == 0;
            ++outstanding;
        } else if (int length = size; outstanding != 0) {
            sound = umad_recv(fd, umad.data(), &length, 2000) >= 0 && umad_status(umad.data()) == 0;
            --outstanding;
        }
    }
    if (!sound)
        std::fputs("bench_bare_loop: the log cannot be read, or a MAD got no answer\n", stderr);
    return sound ? 0 : 1;
}
