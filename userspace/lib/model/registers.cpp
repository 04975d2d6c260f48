// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Offsets count from a register's first byte. They follow mstflint's register_access_table.adb.
#include "model/registers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/link_health.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

/// A register that may not have been read.
struct Image {
    const RegisterReply& reply;

    explicit operator bool() const { return reply.bytes.has_value(); }

    std::uint64_t number(size_t offset, size_t size) const {
        std::uint64_t value = 0;
        for (size_t byte = offset; byte < offset + size; ++byte)
            value = value << 8 | reply.bytes.value().at(byte);
        return value;
    }
    unsigned u8(size_t offset) const { return static_cast<unsigned>(number(offset, 1)); }
    unsigned u16(size_t offset) const { return static_cast<unsigned>(number(offset, 2)); }
    double s16(size_t offset) const { return static_cast<std::int16_t>(u16(offset)); }
    std::uint64_t u64(size_t offset) const { return number(offset, 8); }

    std::string text(size_t offset, size_t size) const {
        const auto* first = reply.bytes.value().data() + offset;
        return std::string(trim(std::string(first, std::find(first, first + size, 0))));
    }
};

constexpr std::array<std::string_view, 19> kFecNames{"none",
                                                     "Fire code",
                                                     "RS(528,514)",
                                                     "RS(271,257)",
                                                     "RS(544,514)",
                                                     "RS(546,516) with PLR",
                                                     "RS(544,514)",
                                                     "RS(544,514)",
                                                     "RS(546,516) with PLR",
                                                     "RS(272,258)",
                                                     "RS(272,258)",
                                                     "RS(544,514) with PLR",
                                                     "RS(544,514) with PLR",
                                                     "RS(271,257) with PLR",
                                                     "RS(272,258) with PLR",
                                                     "RS(272,258) with PLR",
                                                     "RS(288,258) with PLR",
                                                     "RS(288,258) with PLR",
                                                     "RS(288,258) with PLR"};

/// A bit of the extended modes, or of older firmware's. The two overlap, so a row holds only at its own rate.
struct EthernetMode {
    unsigned bit;
    std::uint64_t gigabits;
    unsigned lanes;
};

constexpr auto kEthernetModes = std::to_array<EthernetMode>(
    {{4, 10, 1},   {5, 40, 4},   {6, 25, 1},    {7, 50, 2},   {8, 50, 1},   {9, 100, 4},  {10, 100, 2},
     {11, 100, 1}, {12, 200, 4}, {13, 200, 2},  {14, 200, 1}, {15, 400, 8}, {16, 400, 4}, {17, 400, 2},
     {19, 800, 8}, {20, 800, 4}, {23, 1600, 8}, {12, 10, 1},  {13, 10, 1},  {14, 10, 1},  {27, 25, 1},
     {28, 25, 1},  {29, 25, 1},  {6, 40, 4},    {7, 40, 4},   {15, 40, 4},  {16, 40, 4},  {18, 50, 2},
     {30, 50, 2},  {31, 50, 2},  {20, 100, 4},  {21, 100, 4}, {22, 100, 4}, {23, 100, 4}});

struct DownReason {
    unsigned first;
    unsigned last;
    std::string_view words;
};

constexpr std::array<DownReason, 25> kDownReasons{{
    {1, 1, "firmware does not know why"},
    {2, 2, "too many bit errors"},
    {3, 6, "the receiver lost its lock"},
    {9, 9, "too many minor errors"},
    {10, 10, "retransmission timed out"},
    {11, 11, "heartbeats failed"},
    {12, 12, "credits stopped coming"},
    {13, 13, "too many link integrity errors"},
    {14, 14, "a buffer overran"},
    {15, 18, "a command"},
    {20, 20, "the peer signalled a fault"},
    {21, 21, "the peer began to train again"},
    {22, 22, "a command"},
    {23, 23, "the cable was unplugged"},
    {24, 24, "the module could not be reached"},
    {25, 25, "the module overheated"},
    {26, 27, "the module drew too much power"},
    {28, 28, "raw BER passed its trigger"},
    {29, 29, "effective BER passed its trigger"},
    {30, 30, "symbol BER passed its trigger"},
    {31, 31, "credits stopped coming"},
    {32, 34, "the peer was turned off"},
    {35, 35, "the peer overheated"},
    {36, 37, "the peer was reset or forced down"},
    {43, 43, "too many recoveries"},
}};

/// In a younger count, firmware's average and the registers' different ages weigh too much to be compared.
constexpr double kSettledSeconds = 60;
/// Registers are read one by one, and each may come from the module's cache.
constexpr double kSkewSeconds = 3;

constexpr const char* kUnknownLanes = "firmware does not say which of the module's lanes are the port's";

class RegisterDecoder {
public:
    RegisterDecoder(const Registers& registers, const PortRecord& port, Span taken)
        : registers_(registers),
          link_(port.link),
          physical_(*port.physical),
          block_{Source::registers, taken} {}

    Probed decode() && {
        if (read(Register::capabilities, "signal and cable")) {
            decode_state();
            decode_last_down();
            decode_cable();
            if (decode_statistics() && link_.up()) {
                decode_retransmission();
                decode_histogram();
            }
        }
        return {.blocks = {std::move(block_)}, .physical = std::move(physical_)};
    }

private:
    Image image(Register which) const { return {registers_[static_cast<size_t>(which)]}; }

    /// Says that `what` is absent if the register failed.
    Image read(Register which, std::string_view what) {
        const Image found = image(which);
        if (!found.reply.failure.empty())
            leave_out(what, found.reply.failure);
        return found;
    }

    void leave_out(std::string_view what, std::string why) {
        // Firmware that is too old to list its registers has promised none.
        const bool promised =
            why != kNoSuchRegister && (image(Register::capabilities) || why != kRefusedRegister);
        if (what.starts_with("signal") && promised)
            physical_.signal_failure = why;
        // The limits on these would otherwise pass unjudged.
        const bool is_judged = what == "cable" || what == "firmware's advice" || what.ends_with("light");
        if (is_judged && promised && why != kRefusedRegister && why != kUnknownLanes &&
            physical_.signal_failure.empty())
            physical_.signal_failure = std::string(what) + ": " + why;
        physical_.absent.push_back({std::string(what), std::move(why)});
    }

    bool check(std::string_view what, bool holds, std::string detail) {
        if (!holds)
            leave_out(what, "the registers disagree: " + detail);
        physical_.checks.push_back({std::string(what), std::move(detail), holds});
        return holds;
    }

    bool has(int feature) const {
        return ibpma_has_feature(image(Register::capabilities).reply.bytes.value().data(), feature);
    }

    void count(std::string_view name, std::uint64_t number) {
        block_.values.push_back({CounterId(name), number});
    }

    std::optional<unsigned> ethernet_lanes(const Image& state) const {
        for (const EthernetMode& mode : kEthernetModes)
            if (state.number(0x1c, 4) == 1U << mode.bit && link_.rate == mode.gigabits * 1'000'000'000)
                return mode.lanes;
        return std::nullopt;
    }

    void decode_state() {
        if (const Image advice = read(Register::advice, "firmware's advice")) {
            physical_.advice_code = advice.u16(0x0e);
            physical_.advice = advice.text(0x14, kRegisterBytes - 0x14);
        }
        const Image state = read(Register::state, "FEC and lanes");
        if (!state || state.u8(0x0c) != 3 || !link_.up())
            return;
        const unsigned fec = state.u16(0x24), width = state.u16(0x1c);
        physical_.fec = fec < kFecNames.size() ? std::string(kFecNames[fec]) : fmt::format("mode {}", fec);
        if (state.u8(0x09) >> 4 == 4)
            physical_.lanes = ethernet_lanes(state);
        else if ((width == 1 || width == 2 || width == 4) &&
                 (!link_.mode.width || check("lanes", width == link_.mode.width,
                                             fmt::format("they give {}, and the port {}",
                                                         counted(width, "lane"), *link_.mode.width))))
            physical_.lanes = width;
        if (!physical_.lanes && physical_.checks.empty())
            leave_out("lanes", "firmware does not say how many are in use");
    }

    void decode_last_down() {
        const Image page = read(Register::last_down, "last down");
        if (!page)
            return;
        // The reason that both ends agree on is the peer's if it is above 100, and then the peer is "this
        // end".
        const unsigned blame = page.u8(0x0b) & 0xf, agreed = page.u8(0x17);
        const bool by_peer = agreed != 0 ? agreed > 100 : blame == 2 && page.u8(0x13) != 0;
        const unsigned code = agreed != 0 ? agreed % 100 : page.u8(by_peer ? 0x13 : 0x0f);
        const auto* known = std::ranges::find_if(
            kDownReasons, [&](const DownReason& each) { return each.first <= code && code <= each.last; });
        std::string reason = known != kDownReasons.end() ? std::string(known->words)
                             : code != 0                 ? fmt::format("firmware's reason {}", code)
                                                         : "";
        constexpr std::string_view peer = "the peer";
        const bool blames_other = reason.starts_with(peer);
        if (by_peer && blames_other)
            reason.replace(0, peer.size(), "this end");
        const bool remote = blame == 1 || blame == 2 ? blame == 2 : by_peer != blames_other;
        const bool has_side = blame == 1 || blame == 2 || by_peer || blames_other;
        physical_.last_down = {!has_side ? ""
                               : remote  ? "remote"
                                         : "local",
                               reason + (by_peer && (blames_other || !remote) ? ", says the far end" : "")};
    }

    void decode_cable() {
        const Image page = read(Register::cable, "cable");
        if (!page)
            return;
        constexpr std::array<std::string_view, 5> kinds{"", "active", "optical", "copper", "unplugged"};
        const unsigned kind = page.u8(0x0c) >> 4;
        CableModule& cable = physical_.cable = {std::string(kind < kinds.size() ? kinds[kind] : "")};
        if (cable.kind == "unplugged")
            return;
        cable.vendor = page.text(0x1c, 16);
        cable.part = page.text(0x2c, 16);
        cable.serial = page.text(0x44, 16);

        // Older firmware leaves the mask of sensors empty. A module then shows one by having limits for it.
        const auto has_sensor = [&](unsigned bit, size_t limits) {
            return page.u8(0xa6) != 0 ? (page.u8(0xa6) >> bit & 1) != 0 : page.number(limits, 4) != 0;
        };
        if (has_sensor(0, 0x88) && page.u16(0x54) != 0) {
            block_.gauges.push_back({CounterId(kCelsius), page.s16(0x54) / 256});
            if (page.s16(0x8a) < page.s16(0x88))
                cable.celsius = {page.s16(0x8a) / 256, page.s16(0x88) / 256};
        }
        if (has_sensor(3, 0x90))
            cable.rx_dbm = decode_light(page, kRxLight, 0x58, 0x90);
        if (has_sensor(2, 0x94))
            cable.tx_dbm = decode_light(page, kTxLight, 0x68, 0x94);
    }

    /// Adds a gauge for each of the port's lanes, and returns the limits. The page goes by the module's
    /// lanes.
    Bounds decode_light(const Image& page, std::string_view gauge, size_t first, size_t limits) {
        const char* what = gauge == kRxLight ? "received light" : "sent light";
        const Image map = read(Register::lanes, what);
        const unsigned lanes = !map ? 0 : link_.up() ? physical_.lanes.value_or(0) : map.u8(3);
        if (map &&
            ((map.u8(0) & 0x10) != 0 || lanes == 0 || lanes > std::min(map.u8(3), kMaxPhysicalLanes))) {
            leave_out(what, kUnknownLanes);
            return {};
        }

        const bool whole = physical_.cable.whole_dbm = !has(IBPMA_FEATURE_MICROWATTS);
        const auto dbm = [&](size_t offset) {
            return whole                   ? page.s16(offset)
                   : page.u16(offset) == 0 ? kNoLight
                                           : std::round(1e4 * std::log10(page.u16(offset) / 1e3)) / 1e3;
        };
        std::vector<double> levels;
        for (size_t lane = 0; lane < lanes; ++lane) {
            const bool own_map = gauge == kRxLight && (map.u8(0) & 0x80) != 0;
            const size_t in_module = map.u8(4 * lane + (own_map ? 4 : 5)) & 0xf;
            levels.push_back(in_module < kMaxPhysicalLanes ? dbm(first + 2 * in_module) : HUGE_VAL);
        }
        // A link that is up has light on every lane, and no module makes 100 mW.
        const auto is_sound = [&](double level) {
            return level < 20 && (link_.up() ? level > kNoLight : level >= kNoLight);
        };
        if (levels.empty() ||
            !check(what, std::ranges::all_of(levels, is_sound),
                   fmt::format("{:.3g} to {:.3g} dBm on a link that is {}", std::ranges::min(levels),
                               std::ranges::max(levels), link_.up() ? "up" : "down")))
            return {};
        for (size_t lane = 0; lane < lanes; ++lane)
            block_.gauges.push_back({CounterId(of_lane(gauge, lane)), levels[lane]});
        const double high = dbm(limits), low = dbm(limits + 2);
        return low < high ? Bounds{low > kNoLight ? std::optional(low) : std::nullopt, high} : Bounds();
    }

    /// Firmware's own average has one digit, and has been seen to be off by half.
    bool agrees_with_firmware(const Image& group) {
        const double ours = raw_errors_ / bits_;
        const double theirs = (group.u8(0x6b) & 0xf) * std::pow(10.0, -static_cast<double>(group.u8(0x6a)));
        if (!is_comparable() || raw_errors_ < 100 || theirs == 0)
            return true;
        return check("signal", ours < 4 * theirs && theirs < 4 * ours,
                     fmt::format("the counts give a raw BER of {}, and firmware {}", ratio_text(ours),
                                 group.u8(0x6a) == 0xff ? "none" : ratio_text(theirs)));
    }

    /// Whether the counts since the last clear can be held against each other.
    bool is_comparable() const {
        return bits_ > 0 && seconds_ >= kSettledSeconds && !bits_may_wrap(link_, seconds_);
    }

    bool decode_statistics() {
        const Image group = read(Register::statistics, "signal");
        if (!group)
            return false;
        if (group.u64(0x08) == 0) {
            leave_out("signal", "firmware has counted no time");
            return false;
        }
        std::uint64_t raw = 0;
        for (size_t lane = 0; lane < kMaxPhysicalLanes; ++lane)
            raw += group.u64(0x28 + 8 * lane);
        const bool has_lanes = has(IBPMA_FEATURE_LANE_ERRORS);
        seconds_ = static_cast<double>(group.u64(0x08)) / 1e3;
        bits_ = static_cast<double>(group.u64(0x10));
        raw_errors_ = static_cast<double>(has_lanes ? raw : group.u64(0x20));

        if (!check("signal",
                   bits_ <= (seconds_ + kSkewSeconds) * kFastestLink &&
                       (raw_errors_ <= bits_ || !is_comparable()),
                   fmt::format("{:.3g} errors in {:.3g} bits in {:.3g} s", raw_errors_, bits_, seconds_)))
            return false;
        // If the raw BER is off, the bits still serve where they fit the link's rate.
        const bool has_raw = !has_lanes || agrees_with_firmware(group);
        if (!has_raw && std::abs(bits_ / seconds_ / static_cast<double>(link_.rate.value_or(1)) - 1) > 0.15)
            return false;

        count(kPhyMilliseconds, group.u64(0x08));
        if (bits_ > 0)
            count(kPhyBits, group.u64(0x10));
        if (has_raw)
            count(kCorrectedBits, group.u64(0x20));
        if (has_raw && has_lanes)
            count(kRawErrors, raw);
        for (size_t lane = 0; has_raw && has_lanes && lane < physical_.lanes; ++lane)
            count(of_lane(kRawErrors, lane), group.u64(0x28 + 8 * lane));
        // Before there was retransmission, what FEC left was in the field of symbol errors.
        const bool has_both = has(IBPMA_FEATURE_EFFECTIVE_ERRORS);
        if (has_both)
            count(kEffectiveErrors, group.u64(0x84));
        count(has_both || has(IBPMA_FEATURE_SYMBOL_ERRORS) ? kSymbolErrors : kEffectiveErrors,
              group.u64(0x18));
        return true;
    }

    void decode_retransmission() {
        if (!physical_.fec.ends_with("PLR"))
            return;
        const Image group = read(Register::retransmission, "retransmission");
        const auto shown = [&](size_t offset) { return human(static_cast<double>(group.u64(offset))); };
        if (!group ||
            !check("retransmission", group.u64(0x10) <= group.u64(0x08) && group.u64(0x28) <= group.u64(0x20),
                   fmt::format("{} of {} codewords rejected, and {} of {} resent", shown(0x10), shown(0x08),
                               shown(0x28), shown(0x20))))
            return;
        count(kReceivedCodewords, group.u64(0x08));
        count(kRejectedCodewords, group.u64(0x10));
        count(kSentCodewords, group.u64(0x20));
        count(kResentCodewords, group.u64(0x28));
    }

    void decode_histogram() {
        const char* what = "FEC histogram";
        constexpr std::array<double, 4> codeword_bits{0, 5440, 2720, 5280};
        const Image bins = read(Register::bins, what);
        const size_t type = bins ? bins.u8(0) >> 4 : 0;
        if (type == 0 || type >= codeword_bits.size())
            return;
        const Image group = read(Register::histogram, what);
        if (!group)
            return;

        std::vector<Value> values;
        double codewords = 0, least_symbols = 0;
        // The request has room for the ranges of 16 bins.
        for (size_t bin = 0, next = 0; bin < std::min(bins.u8(5), 16U); ++bin) {
            const unsigned low = bins.u8(0x13 + 4 * bin) & 0x3f, high = bins.u8(0x11 + 4 * bin) & 0x3f;
            if (low != next || high < low)
                return leave_out(what, "its bins have gaps or overlap");
            next = high + 1;
            const std::uint64_t number = group.u64(0x08 + 8 * bin);
            values.push_back({CounterId(fmt::format("{}{}{}", kBinPrefix, low,
                                                    low == high ? "" : fmt::format("_{}", high))),
                              number});
            codewords += static_cast<double>(number);
            least_symbols += static_cast<double>(number) * low;
        }
        const double expected = bits_ / codeword_bits[type];
        if (is_comparable() &&
            !(check(what, std::abs(codewords - expected) <= expected * (0.01 + kSkewSeconds / seconds_),
                    fmt::format("it has {:.4g} codewords, and the bits make {:.4g}", codewords, expected)) &&
              check(what, least_symbols <= 2 * raw_errors_ + 100,
                    fmt::format("it has {:.4g} bad symbols, and the lanes {:.4g} errors", least_symbols,
                                raw_errors_))))
            return;
        block_.values.insert(block_.values.end(), values.begin(), values.end());
    }

    const Registers& registers_;
    const Link& link_;
    Physical physical_;
    Block block_;
    // Since the last clear.
    double seconds_ = 0;
    double bits_ = 0;
    double raw_errors_ = 0;
};

} // namespace

Probed decode_registers(const Registers& registers, const PortRecord& port, Span taken) {
    return RegisterDecoder(registers, port, taken).decode();
}

} // namespace ibpma
