// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/record.hpp"
#include "model/stage.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {

inline constexpr unsigned kWidestWindow = 128;

/// Hears of a fault that costs only itself, such as a bad line of a file.
using Warn = std::function<void(const std::string& message)>;

/// How to reach the fabric, and what to call its nodes.
struct Connection {
    std::string device; // Empty: that in `config`, or the first with an active InfiniBand port.
    unsigned port = 0;  // 0: that in `config`, or the device's first such port.
    std::optional<Clock::duration> timeout; // For one request, with its retries; 2 s if `config` has none.
    unsigned window = 64;                   // The most requests outstanding at once.
    bool directed = false; // Subnet management goes by directed routes, as it always does from a plane.

    std::optional<std::uint64_t> m_key; // Without one, the key in `config` is used.
    std::optional<unsigned> p_key_index;
    std::optional<std::uint8_t> service_level;

    // An empty name stands for rdma-core's own file, which need not exist.
    std::string config;
    std::string name_map;
    std::string chosen_by; // For messages, if `config` chose the port.
    Warn warn = [](const std::string&) {};
    StageWatcher watcher;

    /// Takes the device, and the port if there is one, from such as "mlx5_0/1". Throws Error.
    void send_from(std::string_view name) {
        const DeviceAndPort parsed = trim(name).empty() ? DeviceAndPort() : parse_device_and_port(name);
        if (parsed.port == 0U || parsed.port >= kAllPorts)
            refuse_value("", name, "has a port that is not from 1 to 254");
        device = parsed.device;
        port = parsed.port.value_or(port);
    }
};

} // namespace ibpma::fabric
