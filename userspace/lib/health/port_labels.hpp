// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Ports as plans and front panels spell them. All text is in lower case.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ibpma::health {

/// Takes "24", "p24" or "port 24".
std::optional<std::uint64_t> plain_port(std::string_view label);

struct SwitchPort {
    std::string chip{}; // How the description of one of a director's chips ends, such as "/l16/u2".
    std::string_view label{};
};

/// Takes the chip off "blade 16_port 2/20" or "l16/u2/p20".
SwitchPort without_chip(std::string_view label);

struct PortNumber {
    std::optional<std::uint64_t> number;
    std::string why_not{}; // It reads on from the label.
};

/// The number in the subnet, on a switch with this description and so many ports.
PortNumber switch_port_number(std::string_view label, std::string_view description, unsigned ports);

struct AdapterPort {
    std::string adapter; // Empty for a bare number.
    std::optional<std::uint64_t> number;
};

/// Takes "mlx5_3", "hca-1/2", "mlx5_0/p1", "u1/p1" or a bare number.
AdapterPort adapter_port(std::string_view label);

} // namespace ibpma::health
