// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fat tree whose links send only with credits, in which the cause of congestion is known since it is
// staged.
//
// 32 hosts hang on 8 leaves under 4 spines. In each slot of time a port sends one packet, or waits for a
// credit, or has nothing to send. An input has 16 credits and a queue for each output, and an output takes
// its inputs in turn.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace ibpma::test::credits {

// Ports are numbered through: the hosts', then 8 for each leaf with its hosts first, then 8 for each spine.
inline constexpr unsigned kHosts = 32;
inline constexpr unsigned kRadix = 8;
inline constexpr unsigned kPorts = 128;
inline constexpr unsigned kSlots = 1000;

unsigned peer_of(unsigned port);

enum class Staged : std::uint8_t { incast, slow_receiver, collision };
enum class Others : std::uint8_t { none, background, line_rate };

struct Trial {
    std::vector<Staged> staged;
    Others others;
    bool adaptive;
    unsigned seed;
};

struct Cause {
    std::vector<unsigned> ports; // Several uplinks that fill together are one cause.
    /// Another cause holds its flows a tenth or more below what they get without that, so it limits them no
    /// longer.
    bool masked = false;
};

struct Result {
    // In slots.
    std::array<unsigned, kPorts> sent{};
    std::array<unsigned, kPorts> waited{};
    std::vector<Cause> causes;
};

Result run(const Trial& trial);

} // namespace ibpma::test::credits
