// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What an adapter's firmware would say of a link. It shares no offset and no request with the product.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace ibpma::test {

/// As made, a healthy 4X NDR link, with the counts and the module of a published ConnectX-7 transcript.
struct LinkFirmware {
    struct Register {
        std::string name;
        std::string id;      // This and the next two are in hexadecimal.
        std::string request; // Its first 8 bytes.
        std::string reply;
    };

    /// Counts on at the link's rate, with this ratio of errors on every lane.
    void advance(double seconds, double raw_ber);
    std::vector<Register> registers(unsigned local_port = 1) const;
    /// Writes the files that the module would have in this port's folder.
    void serve(const std::filesystem::path& port_folder) const;

    std::set<unsigned> features{0, 5, 51, 54, 66};
    std::set<unsigned> register_bits{2, 8, 49, 62};

    bool up = true;
    unsigned protocol = 1;
    std::uint32_t mode = 0x0004'0080; // InfiniBand's lanes and speed, or a bit of Ethernet's modes.
    unsigned fec = 11;
    unsigned advice_code = 0;
    std::string advice = "No issue was observed";
    unsigned blame = 0;
    unsigned down_reason = 0;

    double bits_per_second = 425e9;
    std::uint64_t milliseconds = 292'596'000;
    std::uint64_t bits = 124'353'300'000'000'000;
    std::vector<std::uint64_t> lane_errors{5'550'000, 28'835'305, 14'640'119, 16'746'846};
    std::uint64_t effective_errors = 0;
    std::uint64_t symbol_errors = 0;
    double average_error = 1; // How far off firmware's own raw BER is.
    std::vector<std::uint64_t> bins{
        22'858'119'037'881, 65'755'507, 7970, 177, 64, 2, 1, 1, 3, 0, 0, 0, 0, 0, 0, 0};
    unsigned bin_width = 1;
    std::uint64_t sent = 22'000'000'000'000;
    std::uint64_t resent = 44;

    unsigned kind = 2;
    std::string serial = "MT2231FT0001";
    int celsius = 62;
    unsigned sensors = 0x1f;
    std::vector<unsigned> module_lanes{4, 5, 6, 7};
    std::vector<unsigned> receiving_lanes{};                      // If they differ.
    std::vector<int> rx_light{0, 0, 0, 0, 2295, 2000, 1000, 500}; // By the module's lanes, in uW or else dBm.
    std::vector<int> tx_light{0, 0, 0, 0, 1585, 1585, 1585, 1259};
    int least_light = 102;
    int most_light = 5011;
};

} // namespace ibpma::test
