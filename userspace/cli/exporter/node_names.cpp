// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/node_names.hpp"

#include <array>
#include <unordered_map>

namespace ibpma::cli {
namespace {

using Row = std::pair<std::string_view, Family>;

constexpr Row row(std::string_view counter, std::string_view metric,
                  std::string_view help = "A counter of the driver, from hw_counters") {
    return {counter, {metric, Family::Type::counter, help}};
}

// As of node_exporter 1.12.
constexpr std::array kPmaRows{
    row("excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors_total",
        "Runs of flow control periods with a receive buffer overrun"),
    row("link_downed", "link_downed_total", "Times that link recovery failed and the link went down"),
    row("link_error_recovery", "link_error_recovery_total", "Times that the link recovered from an error"),
    row("local_link_integrity_errors", "local_link_integrity_errors_total",
        "Times that physical errors passed their threshold"),
    row("multicast_rcv_packets", "multicast_packets_received_total", "Multicast packets received"),
    row("multicast_xmit_packets", "multicast_packets_transmitted_total", "Multicast packets sent"),
    row("port_rcv_constraint_errors", "port_constraint_errors_received_total",
        "Received packets dropped by a partition or raw packet filter"),
    row("port_xmit_constraint_errors", "port_constraint_errors_transmitted_total",
        "Packets not sent because of a partition or raw packet filter"),
    row("port_rcv_data", "port_data_received_bytes_total", "Bytes received"),
    row("port_xmit_data", "port_data_transmitted_bytes_total", "Bytes sent"),
    row("port_rcv_discards", "port_discards_received_total", "Received packets discarded"),
    row("port_xmit_discards", "port_discards_transmitted_total",
        "Packets not sent because the port was down or congested"),
    row("port_rcv_errors", "port_errors_received_total", "Packets received with an error"),
    row("port_rcv_packets", "port_packets_received_total", "Packets received"),
    row("port_xmit_packets", "port_packets_transmitted_total", "Packets sent"),
    row("port_xmit_wait", "port_transmit_wait_total", "Ticks with data to send and none sent"),
    row("unicast_rcv_packets", "unicast_packets_received_total", "Unicast packets received"),
    row("unicast_xmit_packets", "unicast_packets_transmitted_total", "Unicast packets sent"),
    row("port_rcv_remote_physical_errors", "port_receive_remote_physical_errors_total",
        "Packets received already marked as bad"),
    row("port_rcv_switch_relay_errors", "port_receive_switch_relay_errors_total",
        "Received packets that the switch could not forward"),
    row("symbol_error", "symbol_error_total", "Minor errors on the physical lanes"),
    row("VL15_dropped", "vl15_dropped_total", "Subnet management packets dropped for lack of a buffer"),
};

constexpr std::array kLegacyRows{
    row("multicast_rcv_packets", "legacy_multicast_packets_received_total",
        "Multicast packets received, from counters_ext/"),
    row("multicast_xmit_packets", "legacy_multicast_packets_transmitted_total",
        "Multicast packets sent, from counters_ext/"),
    row("port_rcv_data", "legacy_data_received_bytes_total", "Bytes received, from counters_ext/"),
    row("port_rcv_packets", "legacy_packets_received_total", "Packets received, from counters_ext/"),
    row("unicast_rcv_packets", "legacy_unicast_packets_received_total",
        "Unicast packets received, from counters_ext/"),
    row("unicast_xmit_packets", "legacy_unicast_packets_transmitted_total",
        "Unicast packets sent, from counters_ext/"),
    row("port_xmit_data", "legacy_data_transmitted_bytes_total", "Bytes sent, from counters_ext/"),
    row("port_xmit_packets", "legacy_packets_transmitted_total", "Packets sent, from counters_ext/"),
};

constexpr std::array kDriverRows{
    row("duplicate_request", "duplicate_requests_packets_total"),
    row("implied_nak_seq_err", "implied_nak_seq_errors_total"),
    row("local_ack_timeout_err", "local_ack_timeout_errors_total"),
    row("np_cnp_sent", "np_cnp_packets_sent_total"),
    row("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received_total"),
    row("out_of_buffer", "out_of_buffer_drops_total"),
    row("out_of_sequence", "out_of_sequence_packets_received_total"),
    row("packet_seq_err", "packet_sequence_errors_total"),
    row("req_cqe_error", "req_cqes_errors_total"),
    row("req_cqe_flush_error", "req_cqes_flush_errors_total"),
    row("req_remote_access_errors", "req_remote_access_errors_total"),
    row("req_remote_invalid_request", "req_remote_invalid_request_errors_total"),
    row("resp_cqe_error", "resp_cqes_errors_total"),
    row("resp_cqe_flush_error", "resp_cqes_flush_errors_total"),
    row("resp_local_length_error", "resp_local_length_errors_total"),
    row("resp_remote_access_errors", "resp_remote_access_errors_total"),
    row("rnr_nak_retry_err", "rnr_nak_retry_packets_received_total"),
    row("roce_adp_retrans", "roce_adp_retransmits_total"),
    row("roce_adp_retrans_to", "roce_adp_retransmits_timeout_total"),
    row("roce_slow_restart", "roce_slow_restart_used_total"),
    row("roce_slow_restart_cnps", "roce_slow_restart_cnps_total"),
    row("roce_slow_restart_trans", "roce_slow_restart_total"),
    row("rp_cnp_handled", "rp_cnp_packets_handled_total"),
    row("rp_cnp_ignored", "rp_cnp_ignored_packets_received_total"),
    row("rx_atomic_requests", "rx_atomic_requests_total"),
    row("rx_dct_connect", "rx_dct_connect_requests_total"),
    row("rx_read_requests", "rx_read_requests_total"),
    row("rx_write_requests", "rx_write_requests_total"),
    row("rx_icrc_encapsulated", "rx_icrc_encapsulated_errors_total"),
};

template <const auto& rows>
const Family* find(std::string_view counter) {
    static const std::unordered_map<std::string_view, Family> families(rows.begin(), rows.end());
    const auto found = families.find(counter);
    return found == families.end() ? nullptr : &found->second;
}

} // namespace

const Family* node_family(const Counter& counter) {
    return from_driver(counter.source) ? find<kDriverRows>(counter.name) : find<kPmaRows>(counter.name);
}

const Family* legacy_node_family(const Counter& counter) {
    return find<kLegacyRows>(counter.name);
}

} // namespace ibpma::cli
