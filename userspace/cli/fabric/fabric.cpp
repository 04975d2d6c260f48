// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include "values.hpp"

namespace ibpma::cli {

std::vector<Flag> fabric_flags(FabricOptions& options) {
    std::vector<Flag> flags = local_port_flags(options.mad);
    flags.push_back(
        {"--load-cache", Flag::Takes::value, "FILE", "Take the topology from 'ibnetdiscover --cache FILE'",
         [&options](const std::string& value) {
             if (value.empty())
                 throw Error(std::errc::invalid_argument, "--load-cache: the file's name is empty");
             options.cache = value;
         }});
    flags.push_back({"--window", Flag::Takes::value, "N", "The most MADs outstanding at once (default 64)",
                     [&options](const std::string& value) {
                         options.mad.limits.window =
                             static_cast<unsigned>(parse_count("--window", value, 1, mad::kWidestWindow));
                     }});
    return flags;
}

void Fabric::discover() {
    const Topology topology = options_.cache.empty()
                                  ? discover_topology(choose_local_port(options_.mad), options_.mad.limits)
                                  : load_topology(options_.cache);
    sweeper_ = Sweeper(topology, options_.wanted);
}

Record Fabric::sweep(const SweepHooks& hooks) {
    if (!sweeper_)
        discover();
    mad::Exchange exchange = open_exchange(choose_local_port(options_.mad), options_.mad.limits);
    return sweeper_->sweep(exchange, hooks);
}

} // namespace ibpma::cli
