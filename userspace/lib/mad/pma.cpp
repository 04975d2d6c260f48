// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/pma.hpp"

#include <algorithm>
#include <map>

namespace ibpma::mad {

using namespace std::chrono_literals;

namespace {

constexpr Bits kOpCode = in_attribute(0, 8);
constexpr unsigned kEveryOpCode = 0xff;

constexpr Bits kCounterSelect = in_attribute(16, 16);
constexpr Bits kCounterSelect2 = in_attribute(144, 8);
constexpr Bits kExtendedCounterSelect2 = in_attribute(32, 32);

/// Bits from 16 up are in the second mask.
constexpr Bits select_bit(unsigned bit, Bits second = kCounterSelect2) {
    const Bits mask = bit < 16 ? kCounterSelect : second;
    return {mask.offset + mask.width - 1 - bit % 16, 1};
}

bool advertised(const PmaCounter& counter, Capabilities capabilities) {
    if (counter.id == IBPMA_XMIT_WAIT)
        return capabilities.xmit_wait();
    if (counter.id == IBPMA_QP1_DROPPED)
        return capabilities.qp1_dropped();
    return counter.width != 0 || capabilities.unicast_and_multicast();
}

bool in_extended(const PmaCounter& counter, Capabilities capabilities) {
    return counter.is_traffic() ? capabilities.extended() : capabilities.extended_errors();
}

std::vector<Attribute> split_counters(Capabilities capabilities, bool widest_only) {
    Attribute narrow{"PortCounters", 0x12, Origin::standard, {}};
    Attribute wide{"PortCountersExtended", 0x1d, Origin::standard, {}};
    for (const PmaCounter& counter : kPmaCounters) {
        if (!advertised(counter, capabilities))
            continue;
        const bool extended = in_extended(counter, capabilities);
        if (extended)
            wide.fields.push_back({CounterId(counter.name), in_attribute(counter.extended_offset, 64),
                                   select_bit(counter.extended_select_bit, kExtendedCounterSelect2)});
        if (counter.width != 0 && !(extended && widest_only))
            narrow.fields.push_back({CounterId(counter.name), in_attribute(counter.offset, counter.width),
                                     select_bit(counter.select_bit)});
    }
    std::vector<Attribute> attributes;
    for (Attribute* attribute : {&narrow, &wide})
        if (!attribute->fields.empty())
            attributes.push_back(std::move(*attribute));
    return attributes;
}

std::vector<Attribute> gather_optional_attributes() {
    std::vector<Attribute> attributes;
    for (const CounterKind& kind : counter_kinds()) {
        const OptionalAttribute& holder = kind.attribute;
        if (holder.name.empty())
            continue;
        if (attributes.empty() || attributes.back().id != holder.id)
            attributes.push_back({holder.name, holder.id, kind.origin, {}, holder.by_op_code});
        std::vector<Field>& fields = attributes.back().fields;
        const auto index = static_cast<unsigned>(fields.size());
        fields.push_back({CounterId(kind.name), in_attribute(32 + index * kind.width, kind.width),
                          select_bit(index), holder.option_bit});
    }
    return attributes;
}

/// The options that PortSamplesControl offers as running counters.
std::uint64_t decode_options(const Packet& samples_control, Capabilities capabilities) {
    const std::uint64_t samples_only =
        capabilities.samples_only_options() ? samples_control.get(in_attribute(576, 64)) : 0;
    return samples_control.get(in_attribute(96, 64)) & ~samples_only;
}

void decode_counters(const Attribute& attribute, const Packet& reply, std::vector<Value>& values) {
    for (const Field& field : attribute.fields) {
        const std::uint64_t value = reply.get(field.bits);
        values.push_back({field.id, value, value == all_ones(field.bits.width)});
    }
}

constexpr unsigned kPortSamplesControl = 0x10;
/// This id is reserved. An agent that answers it, as mlx5's driver does, answers every attribute alike.
constexpr unsigned kNoSuchAttribute = 0x00fe;

/// A block has one time, so replies that a retry has parted by more than this are all asked for again.
constexpr auto kMaxSkew = 5ms;
constexpr unsigned kMaxRounds = 3;

/// One read_ports(), which asks for ClassPortInfo, probes the optional attributes, and reads the counters.
class NodeRead : public std::enable_shared_from_this<NodeRead> {
public:
    NodeRead(Exchange& exchange, Pma& pma, std::vector<unsigned> ports, Wanted wanted,
             std::function<void(std::vector<Probed>)> done)
        : exchange_(exchange),
          pma_(pma),
          ports_(std::move(ports)),
          wanted_(wanted),
          done_(std::move(done)),
          results_(ports_.size()) {}

    void start() {
        if (pma_.capabilities)
            return probe();
        ask(get_request(UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO), true, [this](const Reply& reply) {
            fell_silent_ = reply.outcome == Outcome::silent;
            if (!reply.ok())
                return fail("ClassPortInfo", reply.reason);
            pma_.capabilities = Capabilities::decode(reply.packet);
            probe();
        });
    }

private:
    template <class Handle>
    void ask(const Packet& packet, bool vital, Handle handle) {
        exchange_.submit(pma_.address,
                         {packet, [self = shared_from_this(), handle](const Reply& r) { handle(r); }, vital});
    }

    /// Sends every packet, and hands over the replies in the same order. The first `vital` packets are vital.
    template <class Handle>
    void ask_all(const std::vector<Packet>& packets, size_t vital, Handle handle) {
        struct Gathering {
            std::vector<Reply> replies;
            size_t missing;
        };
        const auto gathering = std::make_shared<Gathering>();
        gathering->replies.resize(gathering->missing = packets.size());
        for (size_t index = 0; index < packets.size(); ++index)
            ask(packets[index], index < vital, [gathering, index, handle](const Reply& reply) {
                gathering->replies[index] = reply;
                if (--gathering->missing == 0)
                    handle(gathering->replies);
            });
    }

    void fail(const std::string& what, const std::string& reason) {
        for (Probed& result : results_)
            result.faults.push_back({Cause::unread, what, reason});
        finish();
    }

    void finish() {
        // An agent that fell silent may come back with other firmware, or be another node.
        if (fell_silent_)
            pma_.forget();
        pma_.silent = fell_silent_;
        done_(std::move(results_));
    }

    /// Asks one port for each optional attribute, so that a node that ignores some costs one timeout.
    void probe() {
        const unsigned port = ports_.back(); // Port 0 of a switch has fewer attributes.
        std::vector<const Attribute*> candidates;
        std::vector<Packet> packets;
        for (const Attribute& attribute : optional_attributes()) {
            if (wanted_.has(attribute.origin) && !pma_.probed.has(attribute.origin)) {
                candidates.push_back(&attribute);
                packets.push_back(attribute.request(port));
            }
        }
        if (candidates.empty())
            return read_all();
        for (const unsigned id : {kPortSamplesControl, kNoSuchAttribute})
            packets.push_back(Attribute{"", id, Origin::standard, {}}.request(port));
        ask_all(packets, 0, [this, candidates](const std::vector<Reply>& replies) {
            learn(candidates, replies);
            read_all();
        });
    }

    void learn(const std::vector<const Attribute*>& candidates, const std::vector<Reply>& replies) {
        const Reply& samples_control = replies[candidates.size()];
        const Reply& nonsense = replies.back();
        if (nonsense.outcome == Outcome::failed) {
            for (const Attribute* attribute : candidates)
                probe_faults_.push_back({Cause::unread, std::string(attribute->name), nonsense.reason});
            return;
        }
        const std::uint64_t options =
            samples_control.ok() ? decode_options(samples_control.packet, *pma_.capabilities) : UINT64_MAX;
        for (size_t index = 0; index < candidates.size(); ++index) {
            const Reply& reply = replies[index];
            Attribute attribute = *candidates[index];
            std::erase_if(attribute.fields,
                          [&](const Field& f) { return (options >> f.option_bit & 1) == 0; });
            const std::string name(attribute.name);
            if (nonsense.ok())
                pma_.unsupported.push_back(
                    {Cause::unsupported, name, "the agent answers every attribute alike"});
            else if (reply.outcome == Outcome::unsupported || reply.outcome == Outcome::silent)
                pma_.unsupported.push_back({Cause::unsupported, name, reply.reason});
            else if (attribute.fields.empty())
                pma_.unsupported.push_back({Cause::unsupported, name, "not in its OptionMask"});
            else
                pma_.optional.push_back(std::move(attribute));
        }
        pma_.probed.lanes = pma_.probed.lanes || wanted_.lanes;
        pma_.probed.details = pma_.probed.details || wanted_.details;
    }

    void read_all() {
        if (wanted_.standard)
            for (const Attribute& attribute : widest_attributes(*pma_.capabilities))
                attributes_.push_back(&attribute);
        standard_count_ = attributes_.size();
        for (const Attribute& attribute : pma_.optional)
            if (wanted_.has(attribute.origin))
                attributes_.push_back(&attribute);
        for (const Attribute* attribute : attributes_)
            counter_count_ += attribute->fields.size();
        ports_left_ = ports_.size();
        // Requests are large, so no more are made than could be sent.
        while (next_port_ < std::min<size_t>(ports_.size(), kWindowPerAgent))
            read(next_port_++, 1);
    }

    void read(size_t port, unsigned round) {
        if (attributes_.empty())
            return store(port, {});
        std::vector<Packet> packets;
        packets.reserve(attributes_.size());
        for (const Attribute* attribute : attributes_)
            packets.push_back(attribute->request(ports_[port]));
        ask_all(packets, standard_count_, [this, port, round](const std::vector<Reply>& replies) {
            if (round < kMaxRounds && parted_by_retry(replies))
                read(port, round + 1);
            else
                store(port, replies);
        });
    }

    static bool parted_by_retry(const std::vector<Reply>& replies) {
        if (!std::ranges::all_of(replies, &Reply::ok) || std::ranges::none_of(replies, &Reply::retried))
            return false;
        const auto sent = std::ranges::minmax_element(replies, {}, &Reply::sent);
        return sent.max->sent - sent.min->sent > kMaxSkew;
    }

    void store(size_t port, const std::vector<Reply>& replies) {
        std::vector<Fault>& faults = results_[port].faults;
        // Other capabilities mean other widths.
        Block& block = results_[port].blocks.emplace_back(
            Block{.source = Source::mad,
                  .epoch = std::uint64_t{pma_.capabilities->mask2} << 16 | pma_.capabilities->mask});
        block.values.reserve(counter_count_);
        auto first = Clock::time_point::max();
        auto last = Clock::time_point::min();
        for (size_t index = 0; index < replies.size(); ++index) {
            const Attribute& attribute = *attributes_[index];
            const Reply& reply = replies[index];
            // Some agents leave PortSelect 0 in a reply.
            const auto selected = reply.packet.get(kPortSelect);
            if (reply.ok() && (selected == ports_[port] || selected == 0)) {
                decode_counters(attribute, reply.packet, block.values);
                first = std::min(first, reply.sent);
                last = std::max(last, reply.received);
            } else if (index >= standard_count_ &&
                       (reply.outcome == Outcome::invalid || reply.outcome == Outcome::unsupported)) {
                faults.push_back({Cause::unsupported, std::string(attribute.name), reply.reason});
            } else {
                faults.push_back(
                    {Cause::unread, std::string(attribute.name),
                     reply.ok() ? "the reply is about port " + std::to_string(selected) : reply.reason});
                for (const Field& field : attribute.fields)
                    block.unread.push_back(field.id);
                fell_silent_ = fell_silent_ || reply.outcome == Outcome::silent;
            }
        }
        faults.insert(faults.end(), probe_faults_.begin(), probe_faults_.end());
        faults.insert(faults.end(), pma_.unsupported.begin(), pma_.unsupported.end());
        // Silence says nothing about what the port supports.
        if (wanted_.standard && block.values.empty())
            std::erase_if(faults, [](const Fault& fault) { return fault.cause == Cause::unsupported; });
        if (first <= last)
            block.taken = Span::between(first, last);
        if (--ports_left_ == 0)
            finish();
        else if (next_port_ < ports_.size())
            read(next_port_++, 1);
    }

    Exchange& exchange_;
    Pma& pma_;
    std::vector<unsigned> ports_;
    Wanted wanted_;
    std::function<void(std::vector<Probed>)> done_;
    std::vector<Probed> results_;

    std::vector<const Attribute*> attributes_; // The standard attributes come first.
    size_t standard_count_ = 0;
    size_t counter_count_ = 0;
    std::vector<Fault> probe_faults_;
    size_t next_port_ = 0;
    size_t ports_left_ = 0;
    bool fell_silent_ = false;
};

} // namespace

Capabilities Capabilities::decode(const Packet& class_port_info) {
    return {static_cast<std::uint16_t>(class_port_info.get(in_attribute(16, 16))),
            static_cast<std::uint32_t>(class_port_info.get(in_attribute(32, 27)))};
}

Packet Attribute::request(unsigned port) const {
    Packet packet = get_request(UMAD_CLASS_PERF_MGMT, id);
    packet.set(kPortSelect, port);
    if (by_op_code)
        packet.set(kOpCode, kEveryOpCode);
    return packet;
}

std::vector<Attribute> standard_attributes(Capabilities capabilities) {
    return split_counters(capabilities, false);
}

const std::vector<Attribute>& widest_attributes(Capabilities capabilities) {
    // Thousands of nodes share a few sets of capabilities.
    thread_local std::map<std::array<bool, 5>, std::vector<Attribute>> known;
    std::vector<Attribute>& attributes =
        known[{capabilities.xmit_wait(), capabilities.qp1_dropped(), capabilities.unicast_and_multicast(),
               capabilities.extended(), capabilities.extended_errors()}];
    if (attributes.empty())
        attributes = split_counters(capabilities, true);
    return attributes;
}

const std::vector<Attribute>& optional_attributes() {
    // The list is never destroyed, because a thread that waits on a hung device may outlive main().
    static const auto& attributes = *new std::vector<Attribute>(gather_optional_attributes());
    return attributes;
}

void read_ports(Exchange& exchange, Pma& pma, std::vector<unsigned> ports, Wanted wanted,
                std::function<void(std::vector<Probed>)> done) {
    if (ports.empty())
        done({});
    else
        std::make_shared<NodeRead>(exchange, pma, std::move(ports), wanted, std::move(done))->start();
}

} // namespace ibpma::mad
