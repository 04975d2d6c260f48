// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/link.hpp"

// The text of sysfs files. Each parser gives nothing for text that it does not wholly understand.
namespace ibpma::sysfs {

std::optional<std::uint64_t> parse_counter(std::string_view text);

/// Recognises the text that older kernels put in every counter file of a port with no PMA.
bool says_no_pma(std::string_view text);

/// A state is written "4: ACTIVE", or as the name alone.
std::optional<unsigned> parse_state(std::string_view text);
std::optional<unsigned> parse_physical_state(std::string_view text);

/// A rate is written "2.5 Gb/sec (1X SDR)".
struct LinkRate {
    std::uint64_t bits_per_second;
    LinkMode mode{};
};
std::optional<LinkRate> parse_rate(std::string_view text);

/// A GUID is written "0002:c903:00a1:b2c3". From a GID, the last half is taken.
std::optional<std::uint64_t> parse_guid(std::string_view text);

std::optional<std::string> parse_text(std::string_view text);

} // namespace ibpma::sysfs
