// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An Ethernet port's pause, discards and FEC, from what `ethtool -S` shows. A bond's are its members' sums.
#include <fmt/format.h>

#include "local/guarded_call.hpp"
#include "model/link_health.hpp"
#include "netlink/ethtool.hpp"

namespace ibpma::local {
namespace {

/// In both names, {0} stands for rx and tx in turn, and {1} for each priority. Repeats of our name add up.
struct StatisticName {
    std::string_view ours;
    std::string_view theirs;
};

struct NetdevDriver {
    std::string_view sign; // A statistic that only this driver has, and only for a physical function.
    bool periodic;
    std::vector<StatisticName> names;
};

const std::vector<NetdevDriver>& netdev_drivers() {
    static const auto& drivers = *new std::vector<NetdevDriver>{
        {"rx_discards_phy", // mlx5
         false,
         {{"pause_{0}_frames", "{0}_pause_ctrl_phy"},
          {"pause_{0}_us", "{0}_global_pause_duration"},
          {"pause_{0}_frames_prio{1}", "{0}_prio{1}_pause"},
          {"pause_{0}_us_prio{1}", "{0}_prio{1}_pause_duration"},
          {kPauseStorms, "tx_pause_storm_error_events"},
          {"pause_storm_warnings", "tx_pause_storm_warning_events"},
          {kDiscards, "rx_discards_phy"},
          {kBufferDiscards, "rx_prio{1}_buf_discard"},
          {kBufferDiscards, "rx_prio{1}_cong_discard"},
          {kCorrectedBits, "rx_corrected_bits_phy"},
          {kSymbolErrors, "rx_pcs_symbol_err_phy"},
          {kPhyBits, "rx_bits_phy"},
          // RDMA that loops back never reaches the wire.
          {kPortBytes, "{0}_bytes_phy"},
          {kPortBytes, "{0}_vport_rdma_unicast_bytes"}}},
        {"rx_pfc_ena_frames_pri0", // bnxt_en
         true,
         {{"pause_{0}_frames", "{0}_pause_frames"},
          {"pause_{0}_frames_prio{1}", "{0}_pfc_ena_frames_pri{1}"},
          {"pause_{0}_us_prio{1}", "pfc_pri{1}_{0}_duration_us"},
          {kDiscards, "rx_stat_discard"},
          {kCorrectedBits, "rx_corrected_bits"},
          {kSymbolErrors, "rx_pcs_symbol_err"},
          {kPhyBits, "rx_bits"}}},
        {"link_xoff_rx.nic", // ice
         true,
         {{"pause_{0}_frames", "link_xoff_{0}.nic"},
          {"pause_{0}_frames_prio{1}", "{0}_priority_{1}_xoff.nic"},
          {kDiscards, "rx_dropped.nic"}}},
        {"frames_rx_pripause", // ionic
         true,
         {{"pause_{0}_frames", "frames_{0}_pause"},
          {"pause_{0}_frames_pfc", "frames_{0}_pripause"},
          {"pause_rx_us", "rx_pause_1us_count"},
          {"pause_{0}_us_prio{1}", "{0}_pripause_{1}_1us_count"},
          {kDiscards, "frames_rx_dropped"},
          {kCrcErrors, "frames_rx_bad_fcs"}}},
    };
    return drivers;
}

/// The statistics under our names. One that any member lacks is absent.
std::vector<Value> translate(const NetdevDriver& driver, const std::vector<netlink::Statistics>& members) {
    std::map<std::string, std::set<std::string>> terms;
    for (const StatisticName& name : driver.names)
        for (const char* way : {"rx", "tx"})
            for (unsigned priority = 0; priority < kPriorities; ++priority)
                terms[fmt::format(fmt::runtime(name.ours), way, priority)].insert(
                    fmt::format(fmt::runtime(name.theirs), way, priority));

    std::vector<Value> values;
    for (const auto& [ours, theirs] : terms) {
        Value sum{CounterId(ours)};
        size_t found = 0;
        for (const netlink::Statistics& member : members)
            for (const std::string& name : theirs)
                if (const auto term = member.find(name); term != member.end()) {
                    sum.number += term->second;
                    ++found;
                }
        if (found == members.size() * theirs.size())
            values.push_back(std::move(sum));
    }
    return values;
}

class NetdevStatistics final : public Probe {
public:
    explicit NetdevStatistics(const PortContext& port) : settings_(port.settings) {}

    Probed read(const ProbeCall& call) override {
        if (call.netdevs.empty() ||
            !is_physical_function("/sys/class/net/" + call.netdevs.front() + "/device"))
            return {};
        // One call costs mlx5 over 30 firmware commands. The block keeps its own time.
        if (call.netdevs != netdevs_ || call.now - asked_at_ >= std::chrono::milliseconds(900)) {
            netdevs_ = call.netdevs;
            asked_at_ = call.now;
            last_ = ask(call);
        }
        Physical physical = *call.port->physical;
        physical.periodic = last_.physical->periodic;
        std::ranges::copy(last_.physical->absent, std::back_inserter(physical.absent));
        return {.blocks = last_.blocks, .faults = last_.faults, .physical = std::move(physical)};
    }

private:
    Probed ask(const ProbeCall& call) try {
        call.progress.begin("ethtool");
        const Clock::time_point begin = settings_.extras.now();
        const auto members = call_.run(settings_, call, [netdevs = call.netdevs] {
            std::vector<netlink::Statistics> all;
            std::ranges::transform(netdevs, std::back_inserter(all), netlink::driver_statistics);
            return all;
        });
        if (!members)
            return {.faults = {{Cause::incomplete, "ethtool", std::string(kStillWaiting)}}};

        Physical physical;
        const auto driver = std::ranges::find_if(
            netdev_drivers(), [&](const NetdevDriver& each) { return members->front().contains(each.sign); });
        if (driver == netdev_drivers().end()) {
            physical.absent.push_back({"pause", "only mlx5, bnxt_en, ice and ionic are known to count it"});
            return {.physical = std::move(physical)};
        }
        physical.periodic = driver->periodic;
        Block block{Source::ethtool, Span::between(begin, settings_.extras.now()),
                    epoch_of_netdevs(settings_, call.netdevs), translate(*driver, *members)};
        LinkSample sample = sample_of(block, *call.port);
        const bool stale = fresh_ && stands_still(*fresh_, sample);
        for (Value& value : block.values)
            value.stale = stale;
        if (stale)
            physical.absent.push_back({"pause", "the driver repeats its old statistics while traffic moves"});
        else
            fresh_ = std::move(sample);
        return {.blocks = {std::move(block)}, .physical = std::move(physical)};
    } catch (const std::system_error& error) {
        return {.faults = {{Cause::incomplete, "ethtool", error.code().message()}}};
    }

    const Settings& settings_;
    std::vector<std::string> netdevs_;
    Clock::time_point asked_at_;
    Probed last_;
    GuardedCall<std::vector<netlink::Statistics>> call_;
    std::optional<LinkSample> fresh_; // The last that was not stale.
};

} // namespace

std::unique_ptr<Probe> netdev_statistics_probe(const PortContext& port) {
    return port.settings.link && port.settings.root == "/sys" ? std::make_unique<NetdevStatistics>(port)
                                                              : nullptr;
}

} // namespace ibpma::local
