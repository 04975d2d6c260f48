// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/counter_table.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>

#include <ibpma/error.hpp>

#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

class CounterTable {
public:
    CounterTable() {
        add_standard_rows();
        add_optional_rows();
        add_driver_rows();
        add_symptom_rows();
        add_netdev_rows();
        add_link_rows();
        for (const CounterKind& kind : kinds)
            by_name.emplace(kind.name, &kind);
    }

    std::vector<CounterKind> kinds;
    std::vector<TrafficNames> rules;
    std::unordered_map<std::string_view, const CounterKind*> by_name;
    CounterKind unknown;

private:
    using Text = std::string_view;

    void add_standard_rows();
    void add_optional_rows();
    void add_driver_rows();
    void add_symptom_rows();
    void add_netdev_rows();
    void add_link_rows();

    void standard(ibpma_counter_id id, Group group, Unit unit, Text metric, Text help,
                  Text perfquery_name = {}, Text legacy_metric = {}) {
        const PmaCounter& wire = kPmaCounters[id];
        kinds.push_back({std::string(wire.name), Origin::standard, group, unit,
                         wire.width == 0 ? 64 : wire.width, metric, help, legacy_metric, perfquery_name,
                         &wire});
    }

    /// The counters of an attribute of details have consecutive option bits.
    void details(OptionalAttribute attribute, std::initializer_list<const char*> names) {
        for (const char* name : names) {
            kinds.push_back({.name = name, .origin = Origin::detail, .width = 16, .attribute = attribute});
            ++attribute.option_bit;
        }
    }

    void lanes(Text kind, Text quantity, Unit unit, unsigned width, OptionalAttribute attribute, Text caption,
               Text metric, Text help) {
        constexpr unsigned count = 16;
        for (unsigned lane = 0; lane < count; ++lane)
            kinds.push_back(
                {.name = std::string(kind).append(std::to_string(lane)).append("_").append(quantity),
                 .origin = Origin::lane,
                 .unit = unit,
                 .width = width,
                 .metric = metric,
                 .help = help,
                 .attribute = attribute,
                 .lane = {kind, lane, caption}});
    }

    void driver(const char* name, Text metric) {
        kinds.push_back(
            {.name = name, .metric = metric, .help = "A counter of the driver, from hw_counters"});
    }

    /// Gives drivers' counters their group and width, adding any row that is missing.
    void classify(Group group, unsigned width, std::initializer_list<const char*> names) {
        for (const char* name : names) {
            auto kind = std::ranges::find(kinds, name, &CounterKind::name);
            if (kind == kinds.end())
                kind = kinds.insert(kind, {name});
            kind->group = group;
            kind->width = width;
        }
    }

    void driver_traffic(const TrafficNames& names) {
        rules.push_back(names);
        const Unit data = names.data_unit == 1 ? Unit::bytes : Unit::words;
        for (size_t column = 0; column < kTraffic.size(); ++column)
            for (const Text name : {names.first[column], names.second[column]})
                if (!name.empty() && std::ranges::find(kinds, name, &CounterKind::name) == kinds.end())
                    kinds.push_back({std::string(name), Origin::driver, Group::traffic,
                                     counts_bytes(kTraffic[column]) ? data : Unit::packets});
    }
};

// The metrics of standard counters and of drivers have the names that node_exporter 1.12 gives them.
void CounterTable::add_standard_rows() {
    using enum Group;
    using enum Unit;
    standard(IBPMA_SYMBOL_ERROR, error, events, "symbol_error_total", "Minor errors on the physical lanes",
             "SymbolErrorCounter");
    standard(IBPMA_LINK_ERROR_RECOVERY, error, events, "link_error_recovery_total",
             "Times that the link recovered from an error", "LinkErrorRecoveryCounter");
    standard(IBPMA_LINK_DOWNED, error, events, "link_downed_total",
             "Times that link recovery failed and the link went down", "LinkDownedCounter");
    standard(IBPMA_RCV_ERRORS, error, packets, "port_errors_received_total",
             "Packets received with an error");
    standard(IBPMA_RCV_REMOTE_PHYSICAL_ERRORS, error, packets, "port_receive_remote_physical_errors_total",
             "Packets received already marked as bad");
    standard(IBPMA_RCV_SWITCH_RELAY_ERRORS, error, packets, "port_receive_switch_relay_errors_total",
             "Received packets that the switch could not forward");
    standard(IBPMA_XMIT_DISCARDS, error, packets, "port_discards_transmitted_total",
             "Packets not sent because the port was down or congested");
    standard(IBPMA_XMIT_CONSTRAINT_ERRORS, error, packets, "port_constraint_errors_transmitted_total",
             "Packets not sent because of a partition or raw packet filter");
    standard(IBPMA_RCV_CONSTRAINT_ERRORS, error, packets, "port_constraint_errors_received_total",
             "Received packets dropped by a partition or raw packet filter");
    standard(IBPMA_LOCAL_LINK_INTEGRITY_ERRORS, error, events, "local_link_integrity_errors_total",
             "Times that physical errors passed their threshold");
    standard(IBPMA_EXCESSIVE_BUFFER_OVERRUNS, error, events, "excessive_buffer_overrun_errors_total",
             "Runs of flow control periods with a receive buffer overrun");
    standard(IBPMA_VL15_DROPPED, error, packets, "vl15_dropped_total",
             "Subnet management packets dropped for lack of a buffer");
    standard(IBPMA_XMIT_WAIT, wait, ticks, "port_transmit_wait_total",
             "Ticks with data to send and none sent");
    standard(IBPMA_QP1_DROPPED, error, packets, "", "");

    standard(IBPMA_XMIT_DATA, traffic, words, "port_data_transmitted_bytes_total", "Bytes sent", "",
             "legacy_data_transmitted_bytes_total");
    standard(IBPMA_RCV_DATA, traffic, words, "port_data_received_bytes_total", "Bytes received", "",
             "legacy_data_received_bytes_total");
    standard(IBPMA_XMIT_PACKETS, traffic, packets, "port_packets_transmitted_total", "Packets sent",
             "PortXmitPkts", "legacy_packets_transmitted_total");
    standard(IBPMA_RCV_PACKETS, traffic, packets, "port_packets_received_total", "Packets received",
             "PortRcvPkts", "legacy_packets_received_total");
    standard(IBPMA_UNICAST_XMIT_PACKETS, traffic, packets, "unicast_packets_transmitted_total",
             "Unicast packets sent", "PortUnicastXmitPkts", "legacy_unicast_packets_transmitted_total");
    standard(IBPMA_UNICAST_RCV_PACKETS, traffic, packets, "unicast_packets_received_total",
             "Unicast packets received", "PortUnicastRcvPkts", "legacy_unicast_packets_received_total");
    standard(IBPMA_MULTICAST_XMIT_PACKETS, traffic, packets, "multicast_packets_transmitted_total",
             "Multicast packets sent", "PortMulticastXmitPkts", "legacy_multicast_packets_transmitted_total");
    standard(IBPMA_MULTICAST_RCV_PACKETS, traffic, packets, "multicast_packets_received_total",
             "Multicast packets received", "PortMulticastRcvPkts", "legacy_multicast_packets_received_total");
    rules.push_back({{"port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets"}});

    kinds.push_back({"port_rcv_discards", Origin::vendor, other, packets, 0, "port_discards_received_total",
                     "Received packets discarded"});
}

void CounterTable::add_optional_rows() {
    using enum Unit;
    details({"PortRcvErrorDetails", 0x15, 6},
            {"port_local_physical_errors", "port_malformed_packet_errors", "port_buffer_overrun_errors",
             "port_dlid_mapping_errors", "port_vl_mapping_errors", "port_looping_errors"});
    details({"PortXmitDiscardDetails", 0x16, 12},
            {"port_inactive_discards", "port_neighbor_mtu_discards", "port_sw_lifetime_limit_discards",
             "port_sw_hoq_lifetime_limit_discards"});
    lanes("vl", "xmit_wait", ticks, 16, {"PortVLXmitWaitCounters", 0x1c, 23}, "VL wait/s",
          "vl_transmit_wait_total", "Ticks with data to send on a virtual lane and none sent");
    lanes("vl", "data", words, 32, {"PortVLOpData", 0x1a, 21, true}, "VL B/s", "vl_data_bytes_total",
          "Bytes on a virtual lane");
    lanes("vl", "packets", packets, 16, {"PortVLOpPackets", 0x19, 20, true}, "VL pkt/s", "vl_packets_total",
          "Packets on a virtual lane");
    lanes("sl", "xmit_data", words, 32, {"PortXmitDataSL", 0x36, 55}, "SL tx B/s",
          "sl_transmitted_bytes_total", "Bytes sent at a service level");
    lanes("sl", "rcv_data", words, 32, {"PortRcvDataSL", 0x37, 56}, "SL rx B/s", "sl_received_bytes_total",
          "Bytes received at a service level");
}

// A driver is recognised by the names of its counters alone, because devices get renamed.
void CounterTable::add_driver_rows() {
    driver_traffic({{"rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts"}});       // efa, bnxt_re
    driver_traffic({{"rx_bytes", "tx_bytes", "rx_packets", "tx_packets"}}); // mana
    driver_traffic(
        {{"rx_rdma_ucast_bytes", "tx_rdma_ucast_bytes", "rx_rdma_ucast_pkts", "tx_rdma_ucast_pkts"}, // ionic
         {"rx_rdma_mcast_bytes", "tx_rdma_mcast_bytes", "rx_rdma_mcast_pkts", "tx_rdma_mcast_pkts"}});
    driver_traffic({{"rx_bytes_cnt", "tx_bytes_cnt", "rx_packets_cnt", "tx_packets_cnt"}}); // erdma
    driver_traffic({{"hw_rx_bytes_cnt", "hw_tx_bytes_cnt", "hw_rx_packets_cnt", "hw_tx_packets_cnt"}});
    driver_traffic({{"ip4InOctets", "ip4OutOctets", "ip4InPkts", "ip4OutPkts"}, // irdma
                    {"ip6InOctets", "ip6OutOctets", "ip6InPkts", "ip6OutPkts"}});
    driver_traffic({{"", "", "rx_pkt", "tx_pkt"}});                           // hns
    driver_traffic({{"rcvd_bytes", "sent_bytes", "rcvd_pkts", "sent_pkts"}}); // rxe
    driver_traffic({{"RxWords", "TxWords", "RxPkt", "TxPkt"}, {}, 4});        // hfi1 without its PMA

    driver("duplicate_request", "duplicate_requests_packets_total");
    driver("implied_nak_seq_err", "implied_nak_seq_errors_total");
    driver("local_ack_timeout_err", "local_ack_timeout_errors_total");
    driver("np_cnp_sent", "np_cnp_packets_sent_total");
    driver("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received_total");
    driver("out_of_buffer", "out_of_buffer_drops_total");
    driver("out_of_sequence", "out_of_sequence_packets_received_total");
    driver("packet_seq_err", "packet_sequence_errors_total");
    driver("req_cqe_error", "req_cqes_errors_total");
    driver("req_cqe_flush_error", "req_cqes_flush_errors_total");
    driver("req_remote_access_errors", "req_remote_access_errors_total");
    driver("req_remote_invalid_request", "req_remote_invalid_request_errors_total");
    driver("resp_cqe_error", "resp_cqes_errors_total");
    driver("resp_cqe_flush_error", "resp_cqes_flush_errors_total");
    driver("resp_local_length_error", "resp_local_length_errors_total");
    driver("resp_remote_access_errors", "resp_remote_access_errors_total");
    driver("rnr_nak_retry_err", "rnr_nak_retry_packets_received_total");
    driver("roce_adp_retrans", "roce_adp_retransmits_total");
    driver("roce_adp_retrans_to", "roce_adp_retransmits_timeout_total");
    driver("roce_slow_restart", "roce_slow_restart_used_total");
    driver("roce_slow_restart_cnps", "roce_slow_restart_cnps_total");
    driver("roce_slow_restart_trans", "roce_slow_restart_total");
    driver("rp_cnp_handled", "rp_cnp_packets_handled_total");
    driver("rp_cnp_ignored", "rp_cnp_ignored_packets_received_total");
    driver("rx_atomic_requests", "rx_atomic_requests_total");
    driver("rx_dct_connect", "rx_dct_connect_requests_total");
    driver("rx_read_requests", "rx_read_requests_total");
    driver("rx_write_requests", "rx_write_requests_total");
    driver("rx_icrc_encapsulated", "rx_icrc_encapsulated_errors_total");
}

// A counter of ignored congestion notices is in no group, because nothing was slowed.
void CounterTable::add_symptom_rows() {
    using enum Group;
    // mlx5, whose names bnxt_re has taken since Linux 6.12.
    classify(loss, 32,
             {"out_of_sequence", "packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err",
              "roce_adp_retrans", "req_transport_retries_exceeded"});
    classify(congestion, 64, {"np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled"});
    classify(no_buffer, 32, {"out_of_buffer", "rnr_nak_retry_err", "req_rnr_retries_exceeded"});
    classify(
        other, 32,
        {"rx_write_requests", "rx_read_requests", "rx_atomic_requests", "rx_dct_connect", "duplicate_request",
         "req_cqe_error", "req_cqe_flush_error", "req_remote_access_errors", "req_remote_invalid_request",
         "resp_cqe_error", "resp_cqe_flush_error", "resp_local_length_error", "resp_remote_access_errors",
         "roce_adp_retrans_to", "roce_slow_restart", "roce_slow_restart_cnps", "roce_slow_restart_trans"});
    // bnxt_re
    classify(loss, 64,
             {"oos_drop_count", "seq_err_naks_rcvd", "missing_resp", "to_retransmits", "max_retry_exceeded",
              "rx_roce_errors", "rx_roce_discards", "tx_roce_errors", "tx_roce_discards"});
    classify(congestion, 64, {"rx_ecn_marked_pkts", "tx_cnp_pkts", "np_cnp_pkts", "rx_cnp_pkts"});
    classify(no_buffer, 64, {"rx_out_of_buffer", "rnr_naks_rcvd"});
    // irdma. Its count of retransmitted TCP segments is left out, since on RoCE it would be a false 0.
    classify(loss, 0,
             {"Rcvd Out of order packets", "Nak Sequence Error", "Nak Sequence Error Implied", "RTO"});
    classify(congestion, 0, {"RxECNMrkd", "cnpSent", "cnpHandled"});
    classify(no_buffer, 0, {"RNR sent", "RNR received"});
    // mana
    classify(loss, 0,
             {"responder_oos", "requester_oos_nak", "requester_implicit_nak", "requester_timeout",
              "requester_retries_exceeded"});
    classify(congestion, 0, {"received_ecns", "sent_cnps", "received_cnps"});
    classify(no_buffer, 0, {"responder_rnr_nak", "requester_rnr_nak", "requester_rnr_nak_retries_exceeded"});
    // ionic, whose firmware spells the names.
    classify(loss, 0,
             {"resp_rx_outouf_seq", "req_rx_pkt_seq_err", "req_rx_impl_nak_seq_err", "tx_rdma_ack_timeout",
              "tx_rdma_retx_pkts", "req_tx_retry_excd_err"});
    classify(congestion, 0, {"rx_rdma_ecn_pkts", "tx_rdma_cnp_pkts", "rx_rdma_cnp_pkts"});
    classify(no_buffer, 0, {"resp_rx_outof_buf", "req_rx_rnr_retry_err"});
    // efa
    classify(loss, 0, {"rx_drops", "retrans_pkts", "retrans_timeout_events", "unresponsive_remote_events"});
    // rxe
    classify(loss, 64, {"out_of_seq_request", "rcvd_seq_err", "completer_retry_err", "retry_exceeded_err"});
    classify(no_buffer, 64, {"send_rnr_err", "rcvd_rnr_err", "retry_rnr_exceeded_err"});
}

void CounterTable::add_netdev_rows() {
    const auto netdev = [this](Text name, Unit unit, Text stands_for = {}) {
        kinds.push_back({.name = std::string(name),
                         .origin = Origin::netdev,
                         .group = Group::netdev,
                         .unit = unit,
                         .stands_for = stands_for});
    };
    netdev(kPhysicalDowns, Unit::events, kLinkDowned);
    netdev(kCarrierDowns, Unit::events, kLinkDowned);
    netdev(kCrcErrors, Unit::packets, kPmaCounters[IBPMA_RCV_ERRORS].name);
    netdev("eth_rx_errors", Unit::packets);
    netdev("eth_tx_errors", Unit::packets);
    netdev(kDiscards, Unit::packets);
    netdev(kBufferDiscards, Unit::packets);
}

void CounterTable::add_link_rows() {
    using enum Unit;
    const auto link = [this](Unit unit, Text name) {
        kinds.push_back({.name = std::string(name), .origin = Origin::link, .unit = unit});
    };
    link(milliseconds, kPhyMilliseconds);
    link(bytes, kPortBytes);
    for (const Text name : {kPhyBits, kCorrectedBits})
        link(bits, name);
    for (const Text name : {kRawErrors, kEffectiveErrors, kSymbolErrors, kSentCodewords, kResentCodewords,
                            kReceivedCodewords, kRejectedCodewords, kPauseStorms})
        link(events, name);
    link(events, "pause_storm_warnings");
    for (unsigned symbols = 0; symbols < 16; ++symbols)
        link(events, std::string(kBinPrefix) + std::to_string(symbols));
    for (const std::string way : {"pause_rx", "pause_tx"}) {
        link(packets, way + "_frames");
        link(packets, way + "_frames_pfc");
        link(microseconds, way + "_us");
        for (unsigned priority = 0; priority < kPriorities; ++priority) {
            link(packets, way + "_frames_prio" + std::to_string(priority));
            link(microseconds, way + "_us_prio" + std::to_string(priority));
        }
    }

    const auto gauge = [this](std::string name, Text metric, Text help, Lane lane = {}) {
        kinds.push_back(
            {.name = std::move(name), .origin = Origin::link, .metric = metric, .help = help, .lane = lane});
    };
    gauge(std::string(kCelsius), kCelsius, "The temperature of the module at this end");
    for (unsigned lane = 0; lane < kMaxPhysicalLanes; ++lane) {
        link(events, of_lane(kRawErrors, lane));
        gauge(of_lane(kRxLight, lane), kRxLight, "The light that a lane receives; -40 is none",
              {"lane", lane});
        gauge(of_lane(kTxLight, lane), kTxLight, "The light that a lane sends; -40 is none", {"lane", lane});
    }
}

const CounterTable& counter_table() {
    // The table is never destroyed, because a thread that waits on a hung device may outlive main().
    static const CounterTable& table = *new CounterTable;
    return table;
}

} // namespace

const std::vector<CounterKind>& counter_kinds() {
    return counter_table().kinds;
}

const CounterKind& kind_of(std::string_view name) {
    const CounterTable& table = counter_table();
    const auto found = table.by_name.find(name);
    return found == table.by_name.end() ? table.unknown : *found->second;
}

CounterId::CounterId(std::string_view name) : kind_(&kind_of(name)) {
    if (kind_->name.empty())
        kind_ = new CounterKind{.name = std::string(name), .owners = 1};
}

void CounterId::release() noexcept {
    if (--owners() == 0)
        delete kind_;
}

const std::vector<TrafficNames>& traffic_names() {
    return counter_table().rules;
}

CounterFilter::CounterFilter(const std::vector<std::string>& words) {
    for (const std::string& typed : words) {
        const std::string word = is_pattern(typed) ? lower_case(trim(typed)) : fold_name(trim(typed));
        if (word.empty())
            refuse("a counter's name is empty");
        patterns_.push_back(word);
        for (const CounterKind& kind : counter_kinds())
            if (kind.standard &&
                (word == fold_name(kind.perfquery_name) || word == fold_name(IBPMA_PREFIX + kind.name)))
                patterns_.push_back(fold_name(kind.name));
        for (size_t column = 0; column < kTraffic.size(); ++column)
            if (word == fold_name(to_string(kTraffic[column])))
                for (const TrafficNames& names : traffic_names())
                    patterns_.insert(patterns_.end(),
                                     {fold_name(names.first[column]), fold_name(names.second[column])});
    }
    std::erase(patterns_, "");
}

bool CounterFilter::wants(std::string_view name) const {
    if (all())
        return true;
    const std::string lower = lower_case(name);
    const std::string folded = fold_name(name);
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
        return is_pattern(pattern) ? fnmatch(pattern.c_str(), lower.c_str(), 0) == 0 : pattern == folded;
    });
}

bool CounterFilter::wants_any(Origin origin) const {
    return std::ranges::any_of(
        counter_kinds(), [&](const CounterKind& kind) { return kind.origin == origin && wants(kind.name); });
}

} // namespace ibpma
