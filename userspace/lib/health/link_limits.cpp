// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/link_limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// Healthy links have been seen up to here, so a rise below it says nothing.
constexpr double kHealthyRawBer = 1e-7;
constexpr double kTellingRise = 100;
constexpr double kMaxPause = 0.1;

/// Poor signal integrity in its several forms, too high a BER, and an overheated module.
constexpr std::array kBadAdvice{15U, 17U, 42U, 48U, 49U, 52U, 70U, 1030U};

/// Adds a complaint if the level is within `margin` of a limit.
void judge_level(std::vector<Complaint>& found, std::string gauge, const std::string& what, double level,
                 const Bounds& bounds, double margin) {
    const char* unit = gauge == kCelsius ? "C" : "dBm";
    const bool hot = bounds.high && level >= *bounds.high - margin;
    if (hot || (bounds.low && level <= *bounds.low + margin))
        found.push_back({std::move(gauge),
                         fmt::format("{} {:.3g} {}, where its {} limit is {:.3g}", what, level, unit,
                                     hot ? "upper" : "lower", (hot ? bounds.high : bounds.low).value_or(0))});
}

} // namespace

std::vector<Complaint> signal_complaints(const Signal& signal, std::span<const Day> earlier) {
    std::vector<Complaint> found;
    const double stretch = std::max(in_seconds(kSignalWindow) / signal.seconds_up, 1.0);
    if (!signal.seconds || (signal.since_clear && stretch > 1))
        return found;
    const std::string over =
        fmt::format(signal.since_clear ? fmt::runtime("in the {} since the counters were cleared")
                                       : fmt::runtime("in {}"),
                    seconds_text(*signal.seconds));
    const auto judge = [&](std::string_view counter, const std::string& what,
                           const std::optional<Ratio>& ratio, double limit) {
        if (ratio && ratio->value() >= limit * stretch)
            found.push_back({std::string(counter), fmt::format("{} BER {} {}, where the limit is {}", what,
                                                               ratio_text(*ratio), over, ratio_text(limit))});
    };
    judge(kSymbolErrors, "symbol", signal.symbol, kMaxResidualBer);
    judge(kEffectiveErrors, "effective", signal.effective, kMaxResidualBer);
    const size_t before_raw = found.size();
    if (const auto worst = std::ranges::max_element(signal.lanes, {}, &Ratio::value);
        worst != signal.lanes.end())
        judge(kRawErrors, fmt::format("lane {}'s raw", worst - signal.lanes.begin()), *worst, kMaxRawBer);
    else
        judge(kRawErrors, "raw", signal.raw, kMaxRawBer);

    if (found.size() != before_raw || stretch > 1 || earlier.empty() || !signal.raw ||
        signal.raw->value() <= kHealthyRawBer)
        return found;
    std::vector<Ratio> days;
    std::ranges::transform(earlier, std::back_inserter(days), &Day::raw);
    std::ranges::sort(days, {}, &Ratio::bound);
    if (const Ratio& usual = days[(days.size() - 1) / 2]; signal.raw->value() >= kTellingRise * usual.bound())
        found.push_back(
            {std::string(kRawErrors), fmt::format("raw BER {} {}, and was {} on earlier days",
                                                  ratio_text(*signal.raw), over, ratio_text(usual))});
    return found;
}

std::vector<Complaint> cable_complaints(const PortRecord& port) {
    std::vector<Complaint> found;
    const Physical& physical = *port.physical;
    if (const auto celsius = port.level(kCelsius))
        judge_level(found, std::string(kCelsius), "the module is at", *celsius, physical.cable.celsius, 5);
    if (!port.link.up())
        return found;
    if (std::ranges::count(kBadAdvice, physical.advice_code) != 0)
        found.push_back({"", fmt::format("firmware advises: {} (code {})", physical.advice,
                                         physical.advice_code.value_or(0))});
    for (const std::string_view gauge : {kRxLight, kTxLight}) {
        const std::vector<double> levels = port.lane_levels(gauge);
        // Whole numbers that are 1 apart may stand for levels that are nearly 2 apart.
        for (size_t lane = 0; lane < levels.size(); ++lane)
            judge_level(found, of_lane(gauge, lane),
                        fmt::format("lane {} {}", lane, gauge == kRxLight ? "receives" : "sends"),
                        levels[lane], gauge == kRxLight ? physical.cable.rx_dbm : physical.cable.tx_dbm,
                        physical.cable.whole_dbm ? 0 : 1);
    }
    return found;
}

std::vector<Complaint> pause_complaints(const Pause& pause) {
    std::vector<Complaint> found;
    if (pause.storms > 0U)
        found.push_back({std::string(kPauseStorms),
                         counted(*pause.storms, "pause storm") + ": this host stopped taking packets"});
    for (const bool received : {true, false})
        if (const auto& paused = pause.shares[received ? 0 : 1]; paused && paused->share > kMaxPause)
            found.push_back(
                {received ? "pause_rx_us" : "pause_tx_us",
                 fmt::format("{} for {:.0f}% of {}{}, so {} is slow",
                             received ? "was paused" : "paused its peer", paused->share * 100,
                             seconds_text(pause.seconds.value_or(0)),
                             paused->priority ? fmt::format(" on priority {}", *paused->priority) : "",
                             received ? "the network" : "this host")});
    return found;
}

std::string pcie_complaint(const PortRecord& port, const KnownPort* known,
                           std::optional<std::uint64_t> rate) {
    const std::optional<PcieLink>& link = port.physical->pcie;
    const std::optional<PcieLink> accepted = known ? known->port.physical->pcie : std::nullopt;
    if (!link || !link->degraded() ||
        (accepted && link->bits_per_second() >= accepted->bits_per_second() &&
         !pcie_starves(port, rate.value_or(port.link.data_rate.value_or(0)))))
        return {};
    return fmt::format("PCIe {}{}, where both ends offer {}; {} {:.0f} Gb/s",
                       pcie_text(link->lanes, link->gt_per_second),
                       link->address == port.node->adapter->bus_address ? "" : " above " + link->address,
                       pcie_text(link->best_lanes.value_or(0), link->best_gt_per_second.value_or(0)),
                       link->one_of_several ? "this one of the adapter's paths carries" : "that carries",
                       link->bits_per_second() / 1e9);
}

bool pcie_starves(const PortRecord& port, std::uint64_t rate) {
    const std::optional<PcieLink>& link = port.physical->pcie;
    return link && link->degraded() && !link->one_of_several &&
           link->bits_per_second() < static_cast<double>(rate);
}

std::span<const Day> days_before(const LinkHistory& history, Time time) {
    return {history.days.begin(),
            std::ranges::lower_bound(history.days, floor<std::chrono::days>(time).count(), {}, &Day::number)};
}

} // namespace ibpma::health
