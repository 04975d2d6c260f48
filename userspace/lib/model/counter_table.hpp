// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is known about each counter by its name, and choosing counters by name.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ibpma_counters.h"

namespace ibpma {

/// The four totals that every driver's traffic is converted to.
enum class Traffic : std::uint8_t { rx_bytes, tx_bytes, rx_packets, tx_packets };

inline constexpr std::array kTraffic{Traffic::rx_bytes, Traffic::tx_bytes, Traffic::rx_packets,
                                     Traffic::tx_packets};
/// Arrays that have a value for receiving and one for sending are in this order.
inline constexpr std::array kDirections{Traffic::rx_bytes, Traffic::tx_bytes};

constexpr std::string_view to_string(Traffic traffic) {
    constexpr std::array<std::string_view, 4> names{"rx_bytes", "tx_bytes", "rx_packets", "tx_packets"};
    return names[static_cast<size_t>(traffic)];
}

constexpr bool counts_bytes(Traffic traffic) {
    return traffic == Traffic::rx_bytes || traffic == Traffic::tx_bytes;
}

/// Who defines a counter.
enum class Origin : std::uint8_t {
    standard, // PortCounters or PortCountersExtended
    lane,     // an optional attribute that splits a standard counter by virtual lane or service level
    detail,   // an optional attribute that splits a standard counter by cause
    vendor,   // a file that only vendor kernels put in counters/
    driver,
    netdev, // the network interface under an Ethernet port
    link,   // a link's signal and pause, which are read only when asked for
};

/// A netdev's errors overlap each other, so they have a group that no sum takes.
enum class Group : std::uint8_t { traffic, error, wait, loss, congestion, no_buffer, netdev, other };

/// A kind of trouble that drivers count, each under names of its own. One lost packet may raise several
/// counters, so the sum of a group is a number of events and not of packets.
struct Symptom {
    Group group;
    std::string_view name;    // In JSON keys and metrics.
    std::string_view heading; // In tables.
    std::string_view words;
};

inline constexpr std::array kSymptoms{
    Symptom{Group::loss, "loss_events", "LOSS", "losing packets"},
    Symptom{Group::congestion, "congestion_events", "CONGESTION", "slowed by congestion control"},
    Symptom{Group::no_buffer, "no_buffer_events", "NO-BUFFER", "the application posts no buffers"}};

/// Null for a group that is no symptom.
constexpr const Symptom* symptom_of(Group group) {
    for (const Symptom& symptom : kSymptoms)
        if (symptom.group == group)
            return &symptom;
    return nullptr;
}

/// A word is 4 bytes, except on Omni-Path. PortRecord::word_size() has its size.
enum class Unit : std::uint8_t { events, packets, bytes, words, ticks, bits, milliseconds, microseconds };

/// Where a standard counter is on the wire. IBPMA_COUNTERS explains the columns.
struct PmaCounter {
    ibpma_counter_id id;
    std::string_view name;
    unsigned offset;
    unsigned width;
    unsigned select_bit;
    unsigned extended_offset;
    unsigned extended_select_bit;

    constexpr bool is_traffic() const { return id >= IBPMA_XMIT_DATA && id <= IBPMA_MULTICAST_RCV_PACKETS; }
};

#define IBPMA_TABLE_ROW(id, ...) PmaCounter{IBPMA_##id, __VA_ARGS__},
inline constexpr std::array<PmaCounter, IBPMA_NUM_COUNTERS> kPmaCounters{IBPMA_COUNTERS(IBPMA_TABLE_ROW)};
#undef IBPMA_TABLE_ROW

/// Standard counters as a mask by id, like the module's masks.
constexpr std::uint64_t mask_of(std::initializer_list<ibpma_counter_id> ids) {
    std::uint64_t mask = 0;
    for (const ibpma_counter_id id : ids)
        mask |= std::uint64_t{1} << id;
    return mask;
}

constexpr bool in_mask(std::uint64_t mask, const PmaCounter* counter) {
    return counter && (mask >> counter->id & 1) != 0;
}

inline constexpr std::uint64_t kErrorMask = mask_of({IBPMA_XMIT_WAIT}) - 1;
inline constexpr std::uint64_t kTrafficMask =
    mask_of({IBPMA_XMIT_DATA, IBPMA_RCV_DATA, IBPMA_XMIT_PACKETS, IBPMA_RCV_PACKETS});

inline constexpr std::string_view kXmitWait = kPmaCounters[IBPMA_XMIT_WAIT].name;
inline constexpr std::string_view kLinkDowned = kPmaCounters[IBPMA_LINK_DOWNED].name;
inline constexpr std::string_view kPhysicalDowns = "phy_link_downs";
inline constexpr std::string_view kCarrierDowns = "eth_carrier_downs";
inline constexpr std::string_view kCrcErrors = "eth_crc_errors";
inline constexpr std::string_view kDiscards = "eth_rx_discards";
inline constexpr std::string_view kBufferDiscards = "eth_rx_buffer_discards";
inline constexpr std::string_view kPortBytes = "eth_port_bytes";

inline constexpr std::string_view kPhyMilliseconds = "phy_milliseconds"; // Since the last clear.
inline constexpr std::string_view kPhyBits = "phy_received_bits";
inline constexpr std::string_view kRawErrors = "phy_raw_errors";
inline constexpr std::string_view kCorrectedBits = "phy_corrected_bits";
inline constexpr std::string_view kEffectiveErrors = "phy_effective_errors";
inline constexpr std::string_view kSymbolErrors = "phy_symbol_errors";
inline constexpr std::string_view kSentCodewords = "phy_sent_codewords";
inline constexpr std::string_view kResentCodewords = "phy_resent_codewords";
inline constexpr std::string_view kReceivedCodewords = "phy_received_codewords";
inline constexpr std::string_view kRejectedCodewords = "phy_rejected_codewords";
/// A bin of the histogram has this before its number of bad symbols, or before a range such as "8_15".
inline constexpr std::string_view kBinPrefix = "phy_fec_codewords_";
inline constexpr std::string_view kPauseStorms = "pause_storms";

inline constexpr std::string_view kCelsius = "cable_celsius";
inline constexpr std::string_view kRxLight = "cable_rx_dbm";
inline constexpr std::string_view kTxLight = "cable_tx_dbm";

inline constexpr unsigned kMaxPhysicalLanes = 8;
inline constexpr unsigned kPriorities = 8;

inline std::string of_lane(std::string_view name, size_t lane) {
    return std::string(name) + "_lane" + std::to_string(lane);
}

/// The optional attribute that holds a lane or a detail.
struct OptionalAttribute {
    std::string_view name;
    unsigned id = 0;
    unsigned option_bit = 0; // The bit of PortSamplesControl's OptionMask that announces the counter.
    bool by_op_code = false;
};

struct Lane {
    std::string_view kind; // "vl", "sl" or "lane"
    unsigned number = 0;
    std::string_view caption; // The heading for a row of this quantity's rates.
};

/// One row of the table of counters.
struct CounterKind {
    std::string name;
    Origin origin = Origin::driver;
    Group group = Group::other;
    Unit unit = Unit::events;
    unsigned width = 0; // In bits, in the counter's narrowest form; 0 if that is unknown.

    std::string_view metric{}; // Without its prefix; empty if the counter has no series of its own.
    std::string_view help{};
    std::string_view legacy_metric{}; // For the counter's copy in counters_ext/.
    std::string_view perfquery_name{};

    const PmaCounter* standard = nullptr;
    OptionalAttribute attribute{};
    Lane lane{};
    std::string_view stands_for{}; // The standard counter whose limits hold for this one too.

    mutable unsigned owners = 0; // How many CounterIds share a row that is not in the table.
};

/// Every row. The standard counters come first, and the counters of one attribute are in wire order.
const std::vector<CounterKind>& counter_kinds();

/// The row for a name. A name that the table lacks gets a driver's row that says nothing.
const CounterKind& kind_of(std::string_view name);

/// Stands for a counter's row, in the space of one pointer, since a fabric has half a million values. A name
/// that the table lacks gets a driver's row of its own, which goes with the last id that shares it.
class CounterId {
public:
    explicit CounterId(std::string_view name);
    CounterId(const CounterId& other) noexcept : kind_(other.kind_) {
        if (!in_table())
            ++owners();
    }
    CounterId& operator=(CounterId other) noexcept {
        std::swap(kind_, other.kind_);
        return *this;
    }
    ~CounterId() {
        if (!in_table())
            release();
    }

    const CounterKind& kind() const { return *kind_; }
    const CounterKind* operator->() const { return kind_; }
    bool in_table() const { return owners().load(std::memory_order_relaxed) == 0; }
    bool operator==(const CounterId& other) const {
        return kind_ == other.kind_ || kind_->name == other->name;
    }

private:
    std::atomic_ref<unsigned> owners() const { return std::atomic_ref(kind_->owners); }
    void release() noexcept;

    const CounterKind* kind_;
};

/// The counters that add up to each kind of traffic on a PMA or a family of drivers.
struct TrafficNames {
    using Names = std::array<std::string_view, kTraffic.size()>;
    Names first;
    Names second{};
    unsigned data_unit = 1;
};

/// The PMA's names come first.
const std::vector<TrafficNames>& traffic_names();

constexpr std::uint64_t all_ones(unsigned width) {
    return width >= 64 ? UINT64_MAX : (std::uint64_t{1} << width) - 1;
}

/// Which of a PMA's attributes to read.
struct Wanted {
    bool standard = true;
    bool lanes = false;
    bool details = false;

    bool has(Origin origin) const {
        return origin == Origin::standard ? standard
               : origin == Origin::lane   ? lanes
                                          : origin == Origin::detail && details;
    }
};

/// The counters that a user asked for. A word is a sysfs or perfquery name in any case, a shell pattern, or
/// a Traffic name, which stands for the counters that each device has behind it.
class CounterFilter {
public:
    /// With no word, the filter wants every counter. Throws Error for an empty word.
    explicit CounterFilter(const std::vector<std::string>& words = {});

    bool all() const { return patterns_.empty(); }
    bool wants(std::string_view name) const;
    bool wants_any(Origin origin) const;

private:
    std::vector<std::string> patterns_;
};

} // namespace ibpma
