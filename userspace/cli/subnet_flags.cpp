// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The flags that infiniband-diags has for a subnet's names and keys, spelt as it spells them.
#include <unistd.h>

#include <cstring>

#include "command.hpp"
#include "console.hpp"
#include "fabric/site_files.hpp"
#include "progress.hpp"

namespace ibpma::cli {
namespace {

/// Anything but a number asks for the key, which keeps it out of the shell's history and out of ps.
std::uint64_t take_m_key(const std::string& typed) {
    auto key = fabric::parse_m_key(typed);
    if (char* answer = key ? nullptr : getpass("M_Key: ")) {
        key = fabric::parse_m_key(answer);
        explicit_bzero(answer, std::strlen(answer));
    }
    if (!key)
        refuse("--m_key: the key is not a 64-bit number");
    return *key;
}

} // namespace

std::vector<Flag> subnet_flags(fabric::Connection& connection) {
    // An exporter reads the files again and again.
    connection.warn = [told = std::make_shared<std::set<std::string>>()](const std::string& message) {
        if (told->insert(message).second)
            tell(message);
    };
    connection.watcher = progress_watcher();
    return {
        file_flag("--node-name-map", "Names for nodes (default: /etc/rdma/ib-node-name-map)",
                  connection.name_map),
        {"-y,--m_key", Flag::Takes::value, "KEY", "The subnet's M_Key; 'ask' prompts for it",
         [&connection](const std::string& value) { connection.m_key = take_m_key(value); }},
        file_flag("-z,--config", "Take defaults from this (default: /etc/infiniband-diags/ibdiag.conf)",
                  connection.config),
        {"-Y,--pkey-idx", Flag::Takes::value, "N", "The P_Key index (default: that of the default partition)",
         [&connection](const std::string& value) {
             // This may be a key that was meant for -y.
             if (parse_number(value).value_or(UINT64_MAX) > UINT16_MAX)
                 refuse("--pkey-idx: the index is not a number from 0 to 65535");
             connection.p_key_index = parse_number(value);
         }},
        {"--sl", Flag::Takes::value, "N", "The service level for counters",
         [&connection](const std::string& value) {
             connection.service_level = static_cast<std::uint8_t>(parse_count("--sl", value, 0, 15));
         }},
        switch_flag("--directed", "Send subnet management by directed routes only", connection.directed),
    };
}

} // namespace ibpma::cli
