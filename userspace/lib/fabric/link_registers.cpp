// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/link_registers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/registers.hpp"

namespace ibpma::fabric {
namespace {

constexpr unsigned kNvidia = 0x0002c9;
constexpr unsigned kVendorClass = 0x0a;
constexpr unsigned kGeneralInfo = 0x17;
constexpr mad::Bits kTakesRegisters{160 * 8 + 11, 1};
constexpr unsigned kAccessRegister = 0x51;
constexpr size_t kRegisterOffset = 36;

/// PLIB says which port of the subnet a switch's local port is. A port that may be split has two of those.
constexpr ibpma_register kPortMap{"port map", 0x500a, 16, 0, IBPMA_NO_FEATURE, 0};
constexpr mad::Bits kSubnetPort{kRegisterOffset * 8 + 22, 10};
constexpr unsigned kLocalPortsPerPort = 2;

/// GeneralInfo has the three parts in 32 bits each, or on old firmware in 8.
std::string firmware_in(const mad::Packet& info) {
    for (const auto& [first, size] : {std::pair(100U, 4U), std::pair(65U, 1U)}) {
        const auto part = [&, first = first, size = size](unsigned index) {
            return info.get({(first + index * size) * 8, size * 8});
        };
        if (part(0) != 0)
            return fmt::format("{}.{}.{:04}", part(0), part(1), part(2));
    }
    return {};
}

/// Asks one node: whether it takes registers, which it has, how it numbers its ports, and then for those.
/// The requests that are outstanding keep it alive.
class NodeRegisters : public std::enable_shared_from_this<NodeRegisters> {
public:
    NodeRegisters(mad::Exchange& exchange, const Layout::Endport& endport, std::vector<PortRecord*> ports,
                  Record& record)
        : exchange_(exchange), endport_(endport), ports_(std::move(ports)), record_(record) {}

    void start() {
        if (endport_.node.vendor != kNvidia)
            return give_up("the node is not NVIDIA's");
        ask(
            mad::get_request(kVendorClass, kGeneralInfo),
            [this](const mad::Reply& reply) {
                if (reply.ok())
                    for (PortRecord* port : ports_)
                        port->physical.edit().firmware = firmware_in(reply.packet);
                if (reply.ok() && reply.packet.get(kTakesRegisters) != 0)
                    return ask_for(kRegisters[0], 0,
                                   [this](const mad::Reply& pcam) { take_capabilities(pcam); });
                give_up(reply.outcome == mad::Outcome::silent
                            ? "no answer to vendor MADs, which may need a key"
                        : reply.outcome == mad::Outcome::failed ? reply.reason
                                                                : "this firmware gives no registers by MAD");
            },
            true);
    }

private:
    using Done = std::function<void(const mad::Reply&)>;

    void ask(const mad::Packet& packet, Done done, bool vital = false) {
        exchange_.submit(endport_.pma.address,
                         {packet,
                          [self = shared_from_this(), done = std::move(done)](const mad::Reply& reply) {
                              self->record_.failed =
                                  self->record_.failed || reply.outcome == mad::Outcome::silent;
                              done(reply);
                          },
                          vital});
    }

    void ask_for(const ibpma_register& which, unsigned local_port, Done done) {
        mad::Packet packet = mad::get_request(kVendorClass, kAccessRegister);
        packet.set(mad::kModifier, which.id);
        ibpma_fill_request(&packet.bytes[kRegisterOffset], &which, local_port, pcam_.data());
        ask(packet, std::move(done));
    }

    static RegisterReply reply_of(const mad::Reply& reply) {
        RegisterReply taken{.failure = reply.reason};
        if (reply.ok())
            std::copy_n(&reply.packet.bytes[kRegisterOffset], kRegisterBytes, taken.bytes.emplace().begin());
        return taken;
    }

    static void leave_out(PortRecord& port, const std::string& why) {
        port.physical = Physical{.absent = {{"signal and cable", why}}, .firmware = port.physical->firmware};
    }

    void give_up(const std::string& why) const {
        for (PortRecord* port : ports_)
            leave_out(*port, why);
    }

    void take_capabilities(const mad::Reply& reply) {
        const RegisterReply pcam = reply_of(reply);
        if (!pcam.bytes)
            return give_up(pcam.failure);
        pcam_ = *pcam.bytes;
        if (!endport_.node.is_switch)
            return read_port(*ports_.front(), ports_.front()->number);
        maps_awaited_ = kLocalPortsPerPort * endport_.node.port_count;
        for (unsigned local = 1; local <= kLocalPortsPerPort * endport_.node.port_count; ++local)
            ask_for(kPortMap, local, [this, local](const mad::Reply& map) { take_map(local, map); });
    }

    void take_map(unsigned local, const mad::Reply& reply) {
        // To PPCNT, local port 255 means all ports.
        if (reply.ok() && local != kAllPorts)
            local_ports_.emplace(reply.packet.get(kSubnetPort), local);
        map_has_hole_ = map_has_hole_ || reply.outcome == mad::Outcome::silent || reply.reason == "busy";
        if (--maps_awaited_ != 0)
            return;
        for (PortRecord* port : ports_) {
            // As in mlxlink, the first local port with the number is the port.
            const auto first = local_ports_.lower_bound({port->number, 0});
            if (!map_has_hole_ && first != local_ports_.end() && first->first == port->number)
                read_port(*port, first->second);
            else
                leave_out(*port, "the switch does not say which of its local ports this is");
        }
    }

    void read_port(PortRecord& port, unsigned local) {
        struct Reading {
            Registers registers;
            size_t awaited = 1;
            Clock::time_point begin;
        };
        const auto reading = std::make_shared<Reading>(Reading{{RegisterReply{pcam_}}, 1, exchange_.now()});
        const auto settle = [this, &port, reading] {
            if (--reading->awaited == 0)
                port.add(decode_registers(reading->registers, port,
                                          Span::between(reading->begin, exchange_.now())));
        };
        for (size_t index = 1; index < kRegisters.size(); ++index) {
            if (!ibpma_has_register(pcam_.data(), &kRegisters[index])) {
                reading->registers[index].failure = kNoSuchRegister;
            } else if (is_worth_asking(index, port.link)) {
                ++reading->awaited;
                ask_for(kRegisters[index], local, [reading, index, settle](const mad::Reply& reply) {
                    reading->registers[index] = reply_of(reply);
                    settle();
                });
            }
        }
        settle();
    }

    mad::Exchange& exchange_;
    const Layout::Endport& endport_;
    std::vector<PortRecord*> ports_;
    Record& record_;
    std::array<std::uint8_t, kRegisterBytes> pcam_{};
    std::set<std::pair<std::uint64_t, unsigned>> local_ports_; // Each is after its number in the subnet.
    unsigned maps_awaited_ = 0;
    bool map_has_hole_ = false;
};

} // namespace

void read_link_registers(mad::Exchange& exchange, const Layout& layout, const std::vector<bool>& chosen,
                         Record& record) {
    exchange.stage = {"Reading links' registers", "nodes", 0, layout.endports.size()};
    auto next = layout.endports.begin();
    exchange.run({[&] {
        if (next == layout.endports.end())
            return false;
        const Layout::Endport& endport = *next++;
        ++exchange.stage.done;
        std::vector<PortRecord*> ports;
        // The sweep gives no counters for a LID that may be another node's.
        for (size_t index = endport.first; index < endport.first + endport.count; ++index)
            if (chosen[index] && !record.ports[index].unreadable())
                ports.push_back(&record.ports[index]);
        if (!ports.empty())
            std::make_shared<NodeRegisters>(exchange, endport, std::move(ports), record)->start();
        return true;
    }});
}

} // namespace ibpma::fabric
