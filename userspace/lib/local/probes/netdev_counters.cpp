// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An Ethernet port's flaps and errors, which only its network interface counts. A bond's are its members'.
#include "local/probe.hpp"
#include "model/words.hpp"
#include "netlink/ethtool.hpp"

namespace ibpma::local {
namespace {

class NetdevCounters final : public Probe {
public:
    explicit NetdevCounters(const PortContext& port)
        : settings_(port.settings),
          // It costs a firmware command, and a virtual function answers 0 whatever happens.
          asks_driver_(settings_.extras.health && settings_.root == "/sys" &&
                       is_physical_function(port.device.folder + "/device")) {}

    Probed read(const ProbeCall& call) override {
        if (call.netdevs.empty())
            return {};
        call.progress.begin("netdev");
        const Clock::time_point begin = settings_.extras.now();
        Block block{Source::netdev, {}, 0};
        for (const std::string& netdev : call.netdevs)
            block.epoch = *block.epoch << 16 ^ number_in(netdev, "ifindex").value_or(1);

        const auto add_sum = [&](std::string_view name, auto read_one) {
            if (!settings_.counters.wants(name))
                return;
            std::uint64_t sum = 0;
            for (const std::string& netdev : call.netdevs) {
                const auto term = read_one(netdev);
                if (!term)
                    return;
                sum += *term;
            }
            block.values.push_back({CounterId(name), sum});
        };
        if (asks_driver_)
            add_sum(kPhysicalDowns, netlink::physical_downs);
        for (const auto& counter : {std::pair(kCarrierDowns, "carrier_down_count"),
                                    {"eth_crc_errors", "statistics/rx_crc_errors"},
                                    {"eth_rx_errors", "statistics/rx_errors"},
                                    {"eth_tx_errors", "statistics/tx_errors"}})
            add_sum(counter.first,
                    [&](const std::string& netdev) { return number_in(netdev, counter.second); });
        block.taken = Span::between(begin, settings_.extras.now());
        return {{std::move(block)}};
    }

private:
    std::optional<std::uint64_t> number_in(const std::string& netdev, std::string_view file) const {
        return parse_digits(sysfs::read_quietly(settings_.root + "/class/net/" + netdev, file));
    }

    const Settings& settings_;
    bool asks_driver_;
};

} // namespace

std::unique_ptr<Probe> netdev_counters_probe(const PortContext& port) {
    return std::make_unique<NetdevCounters>(port);
}

} // namespace ibpma::local
