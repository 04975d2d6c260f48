// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ibpma/reader.hpp>

#include "local/device.hpp"

namespace ibpma::local {

/// Which devices and ports were asked for.
class PortFilter {
public:
    /// Throws Error for a bad name or expression.
    PortFilter(const Options& options, std::optional<std::uint32_t> device_index);

    bool excludes(const std::string& device) const { return excludes_ && excludes_(device); }

    /// Leaves only the chosen devices and ports, and returns a problem for each name that chose none.
    std::vector<Problem> narrow(std::vector<Device>& devices) const;

private:
    struct Choice {
        std::string typed;
        std::string device;
        std::optional<unsigned> port;
    };

    static Choice parse(const std::string& typed);
    std::vector<const Device*> devices_for(const Choice& choice, const std::vector<Device>& devices) const;
    std::string why_not(const Choice& choice, const std::vector<Device>& devices) const;

    std::vector<Choice> choices_;
    std::optional<std::uint32_t> device_index_;
    std::function<bool(const std::string&)> excludes_;
};

} // namespace ibpma::local
