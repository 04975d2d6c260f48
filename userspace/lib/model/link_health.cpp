// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/link_health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/rise.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

// What a sample calls the port's packets of RDMA, its downs and its data rate.
constexpr std::string_view kSampleTraffic = "traffic";
constexpr std::string_view kSampleDowns = "downs";
constexpr std::string_view kSampleRate = "rate";

/// What the counters of a sample have counted since another, or since they began.
struct Rises {
    const LinkSample* before;
    const LinkSample& after;

    std::optional<std::uint64_t> operator()(std::string_view name) const {
        const auto to = after.counts.find(name);
        if (to == after.counts.end() || !before)
            return to == after.counts.end() ? std::nullopt : std::optional(to->second);
        const auto from = before->counts.find(name);
        const Rise rise = from == before->counts.end() ? Rise{.gap = true}
                                                       : rise_between(from->second, to->second, after.source);
        return rise.gap ? std::nullopt : std::optional(rise.count);
    }

    double seconds() const { return in_seconds(after.time - before->time); }
    bool is_one_series() const { return before->source == after.source && before->epoch == after.epoch; }
};

std::optional<Ratio> ratio_of(std::optional<std::uint64_t> part, std::optional<double> whole) {
    return part && whole > 0 && static_cast<double>(*part) <= whole
               ? std::optional(Ratio{static_cast<double>(*part), *whole})
               : std::nullopt;
}

/// The bits that a link has received if it has been up at one rate all the time. Lanes of 50 Gb/s and more
/// carry 6% for FEC, and slower ones 3%. The mean is near enough for two digits.
std::optional<double> estimated_bits(const Rises& rises, const Link& link, double seconds) {
    if (!link.data_rate || rises(kSampleDowns) != 0U || (rises.before && rises(kSampleRate) != 0U))
        return std::nullopt;
    return static_cast<double>(*link.data_rate) * 1.05 * seconds;
}

/// While firmware's time goes on, a count that falls by nearly all of its range has wrapped.
std::optional<double> counted_bits(const Rises& rises, double seconds) {
    if (const auto bits = rises(kPhyBits);
        bits || !rises.before || !rises(kPhyMilliseconds) || !rises.before->counts.contains(kPhyBits))
        return bits;
    const auto wrapped = static_cast<double>(rises.after.counts.find(kPhyBits)->second -
                                             rises.before->counts.find(kPhyBits)->second);
    return wrapped <= seconds * kFastestLink ? std::optional(wrapped) : std::nullopt;
}

bool has_untimed_pauses(const Rises& rises, const std::string& way) {
    for (unsigned priority = 0; priority < kPriorities; ++priority)
        if (rises(way + "_frames_prio" + std::to_string(priority)) > 0U)
            return false;
    return rises(way + "_frames") > 0U && !rises(way + "_us");
}

std::vector<Signal::Bin> histogram_of(const Rises& rises) {
    std::vector<Signal::Bin> bins;
    for (const auto& [name, number] : rises.after.counts) {
        if (!name.starts_with(kBinPrefix))
            continue;
        const auto range = split(std::string_view(name).substr(kBinPrefix.size()), '_');
        const auto low = parse_digits(range.front()), high = parse_digits(range.back()),
                   codewords = rises(name);
        if (!low || !high || !codewords)
            return {};
        bins.push_back({*low, *high, *codewords});
    }
    std::ranges::sort(bins, {}, &Signal::Bin::low);
    return bins;
}

std::optional<LinkSample> sample_with(const PortRecord& port, std::initializer_list<std::string_view> any) {
    for (const std::string_view name : any)
        if (const Value* value = port.physical ? port.find(name) : nullptr; value && !value->stale)
            return sample_of(port.block_of(*value), port);
    return std::nullopt;
}

void add_ratio(Figures& figures, const std::string& name, const std::optional<Ratio>& ratio) {
    figures.push_back({name, ratio && ratio->part > 0 ? ratio->value() : Figure::Value()});
    figures.push_back({name + "_below", ratio && ratio->part == 0 ? ratio->bound() : Figure::Value()});
}

Figure::Value known_list(std::vector<double> numbers) {
    return numbers.empty() ? Figure::Value() : std::move(numbers);
}

Figures signal_figures(const Signal& signal, const Physical& physical) {
    Figures figures{{"seconds", known(signal.seconds)},
                    {"since_clear", signal.seconds ? signal.since_clear : Figure::Value()},
                    {"fec", known_text(physical.fec)},
                    {"lanes", known(physical.lanes)}};
    add_ratio(figures, "raw_ber", signal.raw);
    add_ratio(figures, "effective_ber", signal.effective);
    add_ratio(figures, "symbol_ber", signal.symbol);
    std::vector<double> lanes, lows, codewords;
    std::optional<double> lane_bound;
    for (const Ratio& lane : signal.lanes) {
        lanes.push_back(lane.part > 0 ? lane.value() : NAN);
        lane_bound = lane.part > 0 ? lane_bound : lane.bound();
    }
    for (const Signal::Bin& bin : signal.histogram) {
        lows.push_back(static_cast<double>(bin.low));
        codewords.push_back(static_cast<double>(bin.codewords));
    }
    figures.insert(figures.end(),
                   {{"lane_raw_ber", known_list(std::move(lanes))},
                    {"lane_raw_ber_below", known(lane_bound)},
                    {"histogram_symbols", known_list(std::move(lows))},
                    {"histogram_codewords", known_list(std::move(codewords))},
                    {"resent_share", signal.resent ? signal.resent->value() : Figure::Value()},
                    {"rejected_share", signal.rejected ? signal.rejected->value() : Figure::Value()},
                    {"advice_code", known(physical.advice_code)},
                    {"advice", known_text(physical.advice)},
                    {"why_not", known_text(signal.why_not)}});
    return figures;
}

Figures cable_figures(const PortRecord& port) {
    const CableModule& cable = port.physical->cable;
    Figures figures{{"kind", known_text(cable.kind)},
                    {"vendor", known_text(cable.vendor)},
                    {"part", known_text(cable.part)},
                    {"serial", known_text(cable.serial)},
                    {"celsius", known(port.level(kCelsius))},
                    {"rx_dbm", known_list(port.lane_levels(kRxLight))},
                    {"tx_dbm", known_list(port.lane_levels(kTxLight))},
                    {"whole_dbm", if_set(cable.whole_dbm)}};
    for (const auto& [name, bounds] : {std::pair<std::string, Bounds>("celsius", cable.celsius),
                                       {"rx_dbm", cable.rx_dbm},
                                       {"tx_dbm", cable.tx_dbm}})
        figures.insert(figures.end(),
                       {{name + "_low", known(bounds.low)}, {name + "_high", known(bounds.high)}});
    return figures;
}

Figures pcie_figures(const std::optional<PcieLink>& pcie) {
    const PcieLink link = pcie.value_or(PcieLink());
    return {{"address", known_text(link.address)},
            {"lanes", pcie ? std::uint64_t{link.lanes} : Figure::Value()},
            {"gt_per_second", pcie ? link.gt_per_second : Figure::Value()},
            {"best_lanes", known(link.best_lanes)},
            {"best_gt_per_second", known(link.best_gt_per_second)},
            {"one_of_several", if_set(link.one_of_several)}};
}

Figures pause_figures(const Pause& pause) {
    Figures figures{{"seconds", known(pause.seconds)}};
    for (const auto& [way, share] :
         {std::pair<std::string, std::optional<Pause::Share>>("rx", pause.shares[0]),
          {"tx", pause.shares[1]}})
        figures.insert(figures.end(),
                       {{way + "_share", share ? share->share : Figure::Value()},
                        {way + "_priority", share ? known(share->priority) : Figure::Value()}});
    figures.insert(figures.end(), {{"storms", known(pause.storms)}, {"why_not", known_text(pause.why_not)}});
    return figures;
}

} // namespace

LinkSample sample_of(const Block& block, const PortRecord& port) {
    LinkSample sample{block.source, block.epoch, block.taken.middle};
    for (const Value& value : block.values)
        sample.counts.emplace(value.id->name, value.number);
    const auto received = traffic_total(port, Traffic::rx_packets),
               sent = traffic_total(port, Traffic::tx_packets);
    if (block.source == Source::ethtool && received && sent)
        sample.counts.emplace(kSampleTraffic, *received + *sent);
    if (const Value* downs = port.find(port.link_layer() == kEthernet ? kCarrierDowns : kLinkDowned);
        downs && !downs->saturated)
        sample.counts.emplace(kSampleDowns, downs->number);
    if (port.link.data_rate)
        sample.counts.emplace(kSampleRate, *port.link.data_rate);
    return sample;
}

std::optional<LinkSample> signal_sample(const PortRecord& port) {
    return sample_with(port, {kPhyMilliseconds, kCorrectedBits});
}

std::optional<LinkSample> pause_sample(const PortRecord& port) {
    return sample_with(port, {"pause_rx_frames"});
}

/// Firmware's time falls at a clear, or at least falls behind ours.
bool was_cleared(const LinkSample& before, const LinkSample& after) {
    const Rises rises{&before, after};
    const auto milliseconds = rises(kPhyMilliseconds);
    return !milliseconds ||
           (*milliseconds != 0 && static_cast<double>(*milliseconds) / 1e3 < 0.98 * rises.seconds() - 5);
}

bool stands_still(const LinkSample& before, const LinkSample& after) {
    const Rises rises{&before, after};
    return rises.is_one_series() && rises(kPortBytes) == 0U && rises(kSampleTraffic) > 0U;
}

Signal signal_between(const LinkSample* before, const LinkSample& after, const Link& link) {
    Rises rises{before, after};
    const bool has_clock = after.counts.contains(kPhyMilliseconds);
    if (before && (!rises.is_one_series() || (has_clock && was_cleared(*before, after))))
        rises.before = nullptr;
    if (!rises.before && !has_clock)
        return {.why_not = "the driver's counts need two readings; add -i 10s"};
    if (rises.before && stands_still(*rises.before, after))
        return {.why_not = "the driver's counts are stale"};

    const double seconds =
        has_clock ? static_cast<double>(rises(kPhyMilliseconds).value_or(0)) / 1e3 : rises.seconds();
    const bool has_bits = after.counts.contains(kPhyBits);
    const std::optional<double> bits =
        has_bits ? counted_bits(rises, seconds) : estimated_bits(rises, link, seconds);
    if (!has_bits && !bits && link.up())
        return {.why_not =
                    "nothing counts the bits, and the link has been down, has changed its rate or is a bond"};
    if (has_bits && (!bits || bits_may_wrap(link, seconds)))
        return {.why_not = "the count of bits may have wrapped or been cleared; take two new readings"};
    if (bits.value_or(0) <= 0)
        return {.why_not = link.up() ? "no bits were counted between the readings" : "the link is down"};

    Signal signal{.seconds = seconds, .since_clear = !rises.before};
    signal.seconds_up =
        link.data_rate ? std::min(seconds, *bits / static_cast<double>(*link.data_rate)) : seconds;
    signal.effective = ratio_of(rises(kEffectiveErrors), bits);
    signal.symbol = ratio_of(rises(kSymbolErrors), bits);
    const auto corrected = rises(kCorrectedBits);
    const auto left = rises(after.counts.contains(kEffectiveErrors) ? kEffectiveErrors : kSymbolErrors);
    if (after.counts.contains(kRawErrors))
        signal.raw = ratio_of(rises(kRawErrors), bits);
    else if (corrected && left)
        signal.raw = ratio_of(*corrected + *left, bits);

    size_t lanes = 0;
    while (after.counts.contains(of_lane(kRawErrors, lanes)))
        ++lanes;
    for (size_t lane = 0; lane < lanes; ++lane)
        if (const auto ratio = ratio_of(rises(of_lane(kRawErrors, lane)), *bits / static_cast<double>(lanes)))
            signal.lanes.push_back(*ratio);
    // The rest of the errors were on lanes that the link has lost since.
    double on_lanes = 0;
    for (const Ratio& lane : signal.lanes)
        on_lanes += lane.part;
    if (signal.lanes.size() != lanes || (signal.raw && on_lanes < 0.999 * signal.raw->part))
        signal.lanes.clear();
    signal.resent = ratio_of(rises(kResentCodewords), rises(kSentCodewords));
    signal.rejected = ratio_of(rises(kRejectedCodewords), rises(kReceivedCodewords));
    signal.histogram = histogram_of(rises);
    return signal;
}

Pause pause_between(const LinkSample& before, const LinkSample& after, const PortRecord& port) {
    const Rises rises{&before, after};
    if (!rises.is_one_series())
        return {.why_not = "the interface has changed"};
    if (stands_still(before, after))
        return {.why_not = "the driver's counts are stale", .wants_time = true};
    Pause pause{.seconds = rises.seconds(), .storms = rises(kPauseStorms)};
    if (std::ranges::none_of(after.counts,
                             [](const auto& count) { return count.first.starts_with("pause_rx_us"); })) {
        pause.why_not = "the driver counts no time in pause";
        return pause;
    }
    // The moment of each reading is known only to within the driver's period, or the time that it takes.
    if (rises.seconds() < (port.physical->periodic ? 10 : 0.5)) {
        pause.why_not =
            port.physical->periodic ? "this driver's shares need 10 s" : "the shares need half a second";
        pause.wants_time = true;
        return pause;
    }
    const double microseconds =
        rises.seconds() * 1e6 * static_cast<double>(std::max<size_t>(port.host->members.size(), 1));
    for (size_t way = 0; way < pause.shares.size(); ++way) {
        const std::string name = way == 0 ? "pause_rx_us" : "pause_tx_us";
        const auto take = [&](std::optional<std::uint64_t> paused, std::optional<unsigned> priority) {
            const double share = static_cast<double>(paused.value_or(0)) / microseconds;
            if (share > 1.25)
                pause.why_not = "the driver counts more pause than there was time";
            else if (paused && (!pause.shares[way] || share > pause.shares[way]->share))
                pause.shares[way] = {std::min(share, 1.0), share > 0 ? priority : std::nullopt};
        };
        take(rises(name), std::nullopt);
        for (unsigned priority = 0; priority < kPriorities; ++priority)
            take(rises(name + "_prio" + std::to_string(priority)), priority);
    }
    if (!pause.why_not.empty()) {
        pause.shares = {};
        return pause;
    }
    for (size_t way = 0; way < pause.shares.size(); ++way) {
        if (has_untimed_pauses(rises, way == 0 ? "pause_rx" : "pause_tx") && pause.shares[way] &&
            pause.shares[way]->share == 0) {
            pause.shares[way].reset();
            pause.why_not = "the whole link was paused, and the driver times only priorities";
        }
    }
    return pause;
}

LinkReport::LinkReport(const PortRecord& port, const Interval* interval) : port(port) {
    const PortRecord* before = interval ? interval->before() : nullptr;
    // Another boot has another clock, so the earlier sample is dated by the time between the ports.
    const auto earlier = [&](auto sample_at) {
        std::optional<LinkSample> sample = before ? sample_at(*before) : std::nullopt;
        if (sample)
            sample->time += port.taken.middle - before->taken.middle -
                            floor<std::chrono::microseconds>(elapsed(*before, port));
        return sample;
    };
    if (const auto now = signal_sample(port)) {
        const auto then = earlier(signal_sample);
        const std::string& serial = port.physical->cable.serial;
        if (then && !serial.empty() && !before->physical->cable.serial.empty() &&
            before->physical->cable.serial != serial)
            signal.why_not = "the cable was changed between the readings";
        else
            signal = signal_between(then ? &*then : nullptr, *now, port.link);
    }
    if (const auto now = pause_sample(port), then = earlier(pause_sample); now && then)
        pause = pause_between(*then, *now, port);
}

Figures LinkReport::figures() const {
    const Physical& physical = *port.physical;
    return {{"signal", signal_figures(signal, physical)},
            {"cable", cable_figures(port)},
            {"last_down", Figures{{"side", known_text(physical.last_down.side)},
                                  {"reason", known_text(physical.last_down.reason)}}},
            {"pcie", pcie_figures(physical.pcie)},
            {"pause", pause_figures(pause)}};
}

bool uses_pfc(const PortRecord& port) {
    // mlx5 lists a priority only while it has PFC, and the others list them all.
    return std::ranges::any_of(port.values(), [&](const Value* value) {
        return value->id->name.starts_with("pause_") &&
               value->id->name.find("_frames_p") != std::string::npos &&
               (value->number != 0 || !port.physical->periodic);
    });
}

bool bits_may_wrap(const Link& link, double seconds) {
    constexpr double fastest_port = 800e9;
    return (link.rate ? static_cast<double>(*link.rate) : fastest_port) * 1.1 * seconds >= 0x1p64;
}

std::string seconds_text(double seconds) {
    return duration_text(
        round<std::chrono::nanoseconds>(std::chrono::duration<double>(std::min(seconds, 1e9))));
}

std::string ratio_text(double ratio) {
    std::string text = fmt::format("{:.1e}", ratio);
    for (const auto& [padded, plain] :
         {std::pair<std::string_view, std::string_view>(".0e", "e"), {"e-0", "e-"}})
        if (const size_t at = text.find(padded); at != std::string::npos)
            text.replace(at, padded.size(), plain);
    return text;
}

std::string ratio_text(const Ratio& ratio) {
    if (ratio.part > 0)
        return ratio_text(ratio.value());
    // A bound is rounded up.
    const double digit = std::pow(10.0, std::floor(std::log10(ratio.bound())) - 1);
    return "below " + ratio_text(std::ceil(ratio.bound() / digit - 1e-9) * digit);
}

std::string last_down_text(const LastDown& down) {
    const std::string side = down.side.empty() ? "" : down.side == "local" ? "at this end" : "at the far end";
    return side + (side.empty() || down.reason.empty() ? "" : ": ") + down.reason;
}

std::string pcie_text(unsigned lanes, double gt_per_second) {
    return fmt::format("x{} at {:g} GT/s", lanes, gt_per_second);
}

} // namespace ibpma
