// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The registers of an mlx5 link, and their one decoder. The module and vendor MADs give the same bytes.
#pragma once

#include "ibpma_registers.h"
#include "model/record.hpp"

namespace ibpma {

#define IBPMA_REGISTER_NAME(name, ...) name,
enum class Register : std::uint8_t { IBPMA_REGISTERS(IBPMA_REGISTER_NAME) };

#define IBPMA_REGISTER_ROW(name, ...) ibpma_register{#name, __VA_ARGS__},
inline constexpr std::array kRegisters{IBPMA_REGISTERS(IBPMA_REGISTER_ROW)};

/// A MAD carries this much of a register, and nothing that is decoded lies beyond it.
inline constexpr size_t kRegisterBytes = 220;

struct RegisterReply {
    std::optional<std::array<std::uint8_t, kRegisterBytes>> bytes{};
    std::string failure{}; // Empty also if the register was not asked for.
};

inline constexpr std::string_view kNoSuchRegister = "this firmware has no such register";
inline constexpr std::string_view kRefusedRegister = "firmware refuses the register";

/// Indexed by Register.
using Registers = std::array<RegisterReply, kRegisters.size()>;

/// Some count codewords, of which a link that is down has none.
inline bool is_worth_asking(size_t index, const Link& link) {
    const auto which = static_cast<Register>(index);
    return link.up() ||
           (which != Register::retransmission && which != Register::histogram && which != Register::bins);
}

/// Gives one block, and `port`'s Physical with more in it. What does not add up is left out, with the reason.
Probed decode_registers(const Registers& registers, const PortRecord& port, Span taken);

} // namespace ibpma
