// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/traffic.hpp"

namespace ibpma {
namespace {

using Names = std::array<std::string_view, kTraffic.size()>;

constexpr Names kPmaNames{"port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets"};

struct DriverNames {
    Names first;
    Names second{};
    unsigned data_unit = 1;
};

// Told apart by these names alone, since devices get renamed.
constexpr std::array kDriverNames{
    DriverNames{{"rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts"}},                       // efa, bnxt_re
    DriverNames{{"rx_bytes_cnt", "tx_bytes_cnt", "rx_packets_cnt", "tx_packets_cnt"}}, // erdma
    DriverNames{{"hw_rx_bytes_cnt", "hw_tx_bytes_cnt", "hw_rx_packets_cnt", "hw_tx_packets_cnt"}},
    DriverNames{{"ip4InOctets", "ip4OutOctets", "ip4InPkts", "ip4OutPkts"}, // irdma
                {"ip6InOctets", "ip6OutOctets", "ip6InPkts", "ip6OutPkts"}},
    DriverNames{{"", "", "rx_pkt", "tx_pkt"}},                    // hns
    DriverNames{{"", "", "rcvd_pkts", "sent_pkts"}},              // rxe
    DriverNames{{"RxWords", "TxWords", "RxPkt", "TxPkt"}, {}, 4}, // hfi1, where its PMA is out of reach
};

} // namespace

std::optional<TrafficTerms> traffic_terms(const PortRecord& port, Traffic traffic) {
    const auto column = static_cast<size_t>(traffic);
    if (!port.traffic_from_driver) {
        const Counter* counter = port.find(kPmaNames[column]);
        if (!counter)
            return std::nullopt;
        return TrafficTerms{counter, nullptr, counts_bytes(traffic) ? port.data_unit : 1};
    }
    for (const DriverNames& names : kDriverNames) {
        const Counter* first = port.find(names.first[column]);
        const Counter* second = port.find(names.second[column]);
        if (first && (second || names.second[column].empty()))
            return TrafficTerms{first, second, counts_bytes(traffic) ? names.data_unit : 1};
    }
    return std::nullopt;
}

std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic) {
    const auto terms = traffic_terms(port, traffic);
    if (!terms || !terms->current() || terms->total() > UINT64_MAX)
        return std::nullopt;
    return static_cast<std::uint64_t>(terms->total());
}

void report_traffic_overflow(PortRecord& port) {
    for (const Traffic traffic : kTraffic) {
        const auto terms = traffic_terms(port, traffic);
        if (terms && terms->current() && terms->total() > UINT64_MAX)
            port.errors.push_back({std::string(to_string(traffic)),
                                   "the total does not fit in 64 bits; see " + terms->first->name});
    }
}

std::vector<std::string_view> traffic_counter_names(Traffic traffic) {
    const auto column = static_cast<size_t>(traffic);
    std::vector<std::string_view> all{kPmaNames[column]};
    for (const DriverNames& names : kDriverNames) {
        all.push_back(names.first[column]);
        all.push_back(names.second[column]);
    }
    std::erase(all, "");
    return all;
}

} // namespace ibpma
