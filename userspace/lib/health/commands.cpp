// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/commands.hpp"

#include <fmt/format.h>

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::string mad_command(std::string_view name, const PortRecord& port, std::string_view via) {
    const std::string from = !port.remote()
                                 ? fmt::format("-C {} -P {} ", shell_word(port.node->name), port.number)
                             : via.empty() ? ""
                                           : fmt::format("-C {} ", shell_word(via));
    return fmt::format("sudo ibpma {} {}{} {}", name, from, guid_text(port.guid.value_or(0)), port.number);
}

} // namespace

std::string shell_word(std::string_view text) {
    constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./:,";
    if (text.find_first_not_of(safe) == std::string_view::npos)
        return std::string(text);
    std::string quoted = "'";
    for (const char letter : text)
        quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

bool can_be_cleared(const PortRecord& port) {
    return is_infiniband(port.link_layer()) && !port.host->omni_path;
}

std::string reset_command(const PortRecord& port, const std::vector<std::string_view>& counters,
                          std::string_view via) {
    if (!port.guid || !can_be_cleared(port))
        return {};
    return mad_command("reset", port, via) + " --counters " + shell_word(join(counters, ","));
}

std::string run_inquiry(const PortRecord& port, std::string_view via) {
    return "; run: " +
           (port.remote() ? mad_command("query", port, via) : "ibpma doctor " + shell_word(port_label(port)));
}

} // namespace ibpma::health
