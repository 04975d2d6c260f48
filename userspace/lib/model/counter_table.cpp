// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/counter_table.hpp"

#include <algorithm>
#include <charconv>

namespace ibpma {

const PmaCounter* find_pma_counter(std::string_view name) {
    const auto* found = std::ranges::find(kPmaCounters, name, &PmaCounter::name);
    return found == kPmaCounters.end() ? nullptr : found;
}

std::optional<Lane> parse_lane(std::string_view name) {
    if (!name.starts_with("vl") && !name.starts_with("sl"))
        return std::nullopt;
    Lane lane{name.substr(0, 2), 0, {}};
    const auto [digits_end, error] = std::from_chars(name.begin() + 2, name.end(), lane.number);
    const std::string_view rest(digits_end, name.end());
    const bool known = lane.kind == "vl" ? rest == "_xmit_wait" || rest == "_data" || rest == "_packets"
                                         : rest == "_xmit_data" || rest == "_rcv_data";
    const bool padded = digits_end - name.begin() > 3 && name[2] == '0';
    if (error != std::errc() || lane.number > 15 || padded || !known)
        return std::nullopt;
    lane.quantity = rest.substr(1);
    return lane;
}

} // namespace ibpma
