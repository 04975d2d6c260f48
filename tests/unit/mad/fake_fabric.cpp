// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fake_fabric.hpp"

namespace ibpma::test {

void FakeNode::set(unsigned attribute, unsigned port, MAD_FIELDS field, std::uint64_t value) {
    known.insert(attribute);
    if (attribute == IB_GSI_PORT_COUNTERS_EXT || field == IB_PSC_OPTION_MASK_F ||
        field == IB_PSC_SAMPLES_ONLY_OPT_MASK_F)
        mad_set_field64(data(attribute, port), 0, field, value);
    else
        mad_set_field(data(attribute, port), 0, field, static_cast<std::uint32_t>(value));
}

std::optional<mad::Packet> FakeNode::answer(mad::Packet request) {
    const auto attribute = static_cast<unsigned>(request.get(mad::kAttribute));
    std::uint8_t* payload = request.bytes.data() + IB_PC_DATA_OFFS;

    if (request.get(mad::kClass) == IB_SMI_CLASS) {
        if (guid == 0)
            return std::nullopt;
        if (attribute == IB_ATTR_NODE_INFO) {
            mad_set_field64(payload, 0, IB_NODE_GUID_F, guid);
            mad_set_field64(payload, 0, IB_NODE_PORT_GUID_F, guid);
            mad_set_field(payload, 0, IB_NODE_TYPE_F, ports > 1 ? IB_NODE_SWITCH : IB_NODE_CA);
            mad_set_field(payload, 0, IB_NODE_NPORTS_F, ports);
            mad_set_field(payload, 0, IB_NODE_LOCAL_PORT_F, 1);
        } else if (attribute == IB_ATTR_PORT_INFO) {
            mad_set_field(payload, 0, IB_PORT_STATE_F, 4);
            mad_set_field(payload, 0, IB_PORT_PHYS_STATE_F, 5);
            mad_set_field(payload, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, link_width);
            mad_set_field(payload, 0, IB_PORT_LINK_SPEED_ACTIVE_F, 4);
            for (const MAD_FIELDS field : {IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_WIDTH_ENABLED_F})
                mad_set_field(payload, 0, field, 3);
            for (const MAD_FIELDS field : {IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F})
                mad_set_field(payload, 0, field, 7);
        }
        return reply_to(request);
    }

    if (ignored.contains(attribute))
        return std::nullopt;
    if (attribute == CLASS_PORT_INFO) {
        mad_set_field(payload, 0, IB_CPI_CAPMASK_F, mask);
        mad_set_field(payload, 0, IB_CPI_CAPMASK2_F, mask2);
        return reply_to(request);
    }
    if (!known.contains(attribute) && !answers_everything)
        return reply_to(request, 0x0c);
    if (request.get(mad::kMethod) == IB_MAD_METHOD_SET && on_set)
        on_set(request);
    const std::uint8_t* stored = data(known.contains(attribute) ? attribute : 0x12, payload[1]);
    std::copy(stored + 2, stored + IB_PC_DATA_SZ, payload + 2);
    return reply_to(request);
}

mad::Packet reply_to(mad::Packet request, unsigned status) {
    request.set(mad::kMethod, IB_MAD_METHOD_GET_RESPONSE);
    request.set(mad::kStatus, status);
    return request;
}

class FakeFabric::Transport final : public mad::Transport {
public:
    explicit Transport(FakeFabric& fabric) : fabric_(fabric) {}

    std::error_code send(const mad::Address& to, const mad::Packet& packet, Clock::duration) override {
        fabric_.network(fabric_.sent.emplace_back(Sent{to, packet}));
        fabric_.most_in_flight = std::max(fabric_.most_in_flight, fabric_.arrivals_.size());
        return {};
    }

    std::optional<mad::Arrival> receive(Clock::time_point until) override {
        auto& arrivals = fabric_.arrivals_;
        const bool in_time = !arrivals.empty() && arrivals.begin()->first <= until;
        fabric_.now_ = std::max(fabric_.now_, in_time ? arrivals.begin()->first : until);
        return in_time ? std::optional(arrivals.extract(arrivals.begin()).mapped()) : std::nullopt;
    }

    Clock::time_point now() override { return fabric_.now_; }

private:
    FakeFabric& fabric_;
};

mad::Exchange FakeFabric::open(mad::Limits limits, StageWatcher watcher) {
    return {std::make_unique<Transport>(*this), std::move(limits), std::move(watcher)};
}

void FakeFabric::deliver(const mad::Packet& packet, Clock::duration delay, mad::Arrival::Kind kind) {
    arrivals_.emplace(now_ + delay, mad::Arrival{packet, kind});
}

void FakeFabric::ask_node(const Sent& request, Clock::duration delay) {
    if (const auto node = nodes.find(request.to.lid); node != nodes.end())
        if (const auto reply = node->second.answer(request.packet))
            deliver(*reply, delay);
}

} // namespace ibpma::test
