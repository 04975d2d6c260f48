// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An Ethernet port's flaps and errors, which only its network interface counts. A bond's are its members'.
#include "local/guarded_call.hpp"
#include "model/words.hpp"
#include "netlink/ethtool.hpp"

namespace ibpma::local {
namespace {

class NetdevCounters final : public Probe {
public:
    explicit NetdevCounters(const PortContext& port)
        : settings_(port.settings),
          // It costs a firmware command, and a virtual function answers 0 whatever happens.
          asks_driver_(settings_.link && settings_.root == "/sys" &&
                       is_physical_function(port.device.folder + "/device")) {}

    Probed read(const ProbeCall& call) override {
        if (call.netdevs.empty())
            return {};
        call.progress.begin("netdev");
        const Clock::time_point begin = settings_.extras.now();
        Block block{Source::netdev, {}, epoch_of_netdevs(settings_, call.netdevs)};
        std::vector<BondMember> members = call.port->host->members;

        const auto add_sum = [&](std::string_view name, auto read_one) {
            if (!settings_.counters.wants(name))
                return;
            std::uint64_t sum = 0;
            for (const std::string& netdev : call.netdevs) {
                const auto term = read_one(netdev);
                if (!term)
                    return;
                sum += *term;
                if (const auto member = std::ranges::find(members, netdev, &BondMember::name);
                    member != members.end())
                    member->counters.emplace(name, *term);
            }
            block.values.push_back({CounterId(name), sum});
        };
        if (asks_driver_)
            add_sum(kPhysicalDowns, [&](const std::string& netdev) {
                return downs_.run(settings_, call, [netdev] { return netlink::physical_downs(netdev); })
                    .value_or(std::nullopt);
            });
        // ionic leaves this file at 0, and its driver's statistics have the count.
        const bool has_crc = sysfs::link_name(settings_.root + "/class/net/" + call.netdevs.front() +
                                              "/device/driver") != "ionic";
        for (const auto& counter : {std::pair(kCarrierDowns, "carrier_down_count"),
                                    {kCrcErrors, "statistics/rx_crc_errors"},
                                    {"eth_rx_errors", "statistics/rx_errors"},
                                    {"eth_tx_errors", "statistics/tx_errors"}})
            if (has_crc || counter.first != kCrcErrors)
                add_sum(counter.first,
                        [&](const std::string& netdev) { return number_in(netdev, counter.second); });
        block.taken = Span::between(begin, settings_.extras.now());
        return {.blocks = {std::move(block)}, .members = std::move(members)};
    }

private:
    std::optional<std::uint64_t> number_in(const std::string& netdev, std::string_view file) const {
        return parse_digits(sysfs::read_quietly(settings_.root + "/class/net/" + netdev, file));
    }

    const Settings& settings_;
    bool asks_driver_;
    GuardedCall<std::optional<std::uint32_t>> downs_;
};

} // namespace

std::uint64_t epoch_of_netdevs(const Settings& settings, const std::vector<std::string>& netdevs) {
    std::uint64_t epoch = 0;
    for (const std::string& netdev : netdevs)
        epoch =
            epoch << 16 ^
            parse_digits(sysfs::read_quietly(settings.root + "/class/net/" + netdev, "ifindex")).value_or(1);
    return epoch;
}

std::unique_ptr<Probe> netdev_counters_probe(const PortContext& port) {
    return std::make_unique<NetdevCounters>(port);
}

} // namespace ibpma::local
