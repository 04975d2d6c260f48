// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/link_firmware.hpp"

#include <cmath>
#include <numeric>

#include "support/files.hpp"

namespace ibpma::test {
namespace {

std::string hexadecimal(std::uint64_t number, size_t bytes) {
    std::string text(2 * bytes, '0');
    for (auto digit = text.rbegin(); digit != text.rend(); ++digit, number >>= 4)
        *digit = "0123456789abcdef"[number & 0xf];
    return text;
}

void put(LinkFirmware::Register& image, size_t offset, size_t bytes, std::uint64_t number) {
    image.reply.replace(2 * offset, 2 * bytes, hexadecimal(number, bytes));
}

void put_text(LinkFirmware::Register& image, size_t offset, const std::string& text, size_t padded_size = 0) {
    for (size_t index = 0; index < std::max(text.size(), padded_size); ++index)
        put(image, offset + index, 1, static_cast<unsigned char>(index < text.size() ? text[index] : ' '));
}

/// Sets bits in a mask that counts from its last byte.
void put_bits(LinkFirmware::Register& image, size_t last_byte, const std::set<unsigned>& bits) {
    for (const unsigned bit : bits) {
        const size_t byte = last_byte - bit / 8;
        put(image, byte, 1, std::stoul(image.reply.substr(2 * byte, 2), nullptr, 16) | 1U << bit % 8);
    }
}

/// An exponent and one digit.
void put_ratio(LinkFirmware::Register& image, size_t offset, double ratio) {
    const double exponent = ratio > 0 ? -std::floor(std::log10(ratio)) : 255;
    put(image, offset, 1, static_cast<unsigned>(exponent));
    put(image, offset + 1, 1, ratio > 0 ? static_cast<unsigned>(ratio * std::pow(10, exponent) + 1e-9) : 15);
}

} // namespace

void LinkFirmware::advance(double seconds, double raw_ber) {
    const double more = seconds * bits_per_second;
    const auto each =
        static_cast<std::uint64_t>(std::llround(more * raw_ber / static_cast<double>(lane_errors.size())));
    milliseconds += std::llround(seconds * 1e3);
    bits += std::llround(more);
    for (std::uint64_t& errors : lane_errors)
        errors += each;
    bins.at(1) += each * lane_errors.size() / bin_width;
    bins.at(0) += std::llround(more / 5440) - each * lane_errors.size() / bin_width;
}

std::vector<LinkFirmware::Register> LinkFirmware::registers(unsigned local_port) const {
    std::vector<Register> all;
    all.reserve(10);
    const auto add = [&](const char* name, const char* id, size_t size,
                         const std::string& rest) -> Register& {
        const std::string request = "00" + hexadecimal(all.empty() ? 0 : local_port, 1) + rest;
        return all.emplace_back(Register{name, id, request, request + std::string(2 * size - 16, '0')});
    };

    Register& pcam = add("capabilities", "507f", 80, "000000000000");
    put_bits(pcam, 0x17, register_bits);
    put_bits(pcam, 0x37, features);

    Register& state = add("state", "5031", 256, "000000000000");
    put(state, 0x09, 1, protocol << 4);
    put(state, 0x0c, 1, up ? 3 : 2);
    put(state, 0x1c, 4, up ? mode : 0);
    put(state, 0x24, 2, up ? fec : 0);

    Register& trouble = add("advice", "5031", 256, "000000000001");
    put(trouble, 0x0e, 2, advice_code);
    put_text(trouble, 0x14, advice);

    Register& down = add("last_down", "5031", 256, "000000000006");
    put(down, 0x0b, 1, blame);
    put(down, down_reason > 100 ? 0x13 : 0x0f, 1, down_reason % 100);
    put(down, 0x17, 1, down_reason);

    Register& module = add("cable", "5031", 256, features.contains(66) ? "000020000003" : "000000000003");
    put(module, 0x0c, 1, kind << 4);
    put_text(module, 0x1c, "NVIDIA", 16);
    put_text(module, 0x2c, "MMA4Z00-NS400", 16);
    put_text(module, 0x44, serial, 16);
    put(module, 0xa6, 1, sensors);
    if (kind != 3) {
        put(module, 0x54, 2, celsius * 256L);
        put(module, 0x88, 4, 80 * 256 << 16 | (0x10000 - 10 * 256));
        for (size_t lane = 0; lane < rx_light.size(); ++lane) {
            put(module, 0x58 + 2 * lane, 2, rx_light[lane]);
            put(module, 0x68 + 2 * lane, 2, tx_light.at(lane));
        }
        for (const size_t limits : {0x90, 0x94}) {
            put(module, limits, 2, most_light);
            put(module, limits + 2, 2, least_light);
        }
    }

    Register& map = add("lanes", "5002", 64, "000000000000");
    put(map, 3, 1, module_lanes.size());
    for (size_t lane = 0; lane < module_lanes.size(); ++lane)
        put(map, 5 + 4 * lane, 1, module_lanes[lane]);
    put(map, 0, 1, receiving_lanes.empty() ? 0 : 0x80);
    for (size_t lane = 0; lane < receiving_lanes.size(); ++lane)
        put(map, 4 + 4 * lane, 1, receiving_lanes[lane]);

    Register& statistics = add("statistics", "5008", 256, "001600000000");
    const std::uint64_t raw = std::accumulate(lane_errors.begin(), lane_errors.end(), std::uint64_t{0});
    put(statistics, 0x08, 8, milliseconds);
    put(statistics, 0x10, 8, bits);
    put(statistics, 0x18, 8, symbol_errors);
    put(statistics, 0x20, 8, raw);
    for (size_t lane = 0; lane < lane_errors.size(); ++lane)
        put(statistics, 0x28 + 8 * lane, 8, lane_errors[lane]);
    put(statistics, 0x84, 8, effective_errors);
    const double all_bits = static_cast<double>(milliseconds) / 1e3 * bits_per_second;
    put_ratio(statistics, 0x6a, average_error * static_cast<double>(raw) / all_bits);
    put_ratio(statistics, 0x6e, static_cast<double>(effective_errors) / all_bits);
    put_ratio(statistics, 0x72, static_cast<double>(symbol_errors) / all_bits);

    Register& retransmission = add("retransmission", "5008", 256, "002200000000");
    put(retransmission, 0x08, 8, sent / 2);
    put(retransmission, 0x10, 8, resent / 4);
    put(retransmission, 0x20, 8, sent);
    put(retransmission, 0x28, 8, resent);

    Register& histogram = add("histogram", "5008", 256, "002300000000");
    Register& ranges = add("bins", "503e", 80, "000000000000");
    put(ranges, 0, 1, 0x10);
    put(ranges, 5, 1, bins.size());
    for (size_t bin = 0; bin < bins.size(); ++bin) {
        put(histogram, 0x08 + 8 * bin, 8, bins[bin]);
        put(ranges, 0x13 + 4 * bin, 1, bin * bin_width);
        put(ranges, 0x11 + 4 * bin, 1, (bin + 1) * bin_width - 1);
    }
    return all;
}

void LinkFirmware::serve(const std::filesystem::path& port_folder) const {
    const std::filesystem::path folder = port_folder / "link_registers";
    std::filesystem::create_directories(folder);
    for (const Register& each : registers()) {
        write_file(folder / "new", each.reply + "\n");
        std::filesystem::rename(folder / "new", folder / each.name);
    }
}

} // namespace ibpma::test
