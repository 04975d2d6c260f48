// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/port_query.hpp"

#include <algorithm>

namespace ibpma::mad {
namespace {

using namespace std::chrono_literals;

/// Reserved, so only an agent that answers everything alike answers it. mlx5's process_mad is one.
constexpr unsigned kNoSuchAttribute = 0x00fe;

/// A port has one timestamp. If a retry parts its replies by more than this, they are all asked for again.
constexpr auto kMostSkew = 5ms;
constexpr unsigned kMostRounds = 3;

/// One call of read_ports: ClassPortInfo, then what is optional, then the counters.
class NodeRead : public std::enable_shared_from_this<NodeRead> {
public:
    NodeRead(Exchange& exchange, Pma& pma, std::span<PortRecord> ports, Wanted wanted,
             std::function<void()> done)
        : exchange_(exchange), pma_(pma), ports_(ports), wanted_(wanted), done_(std::move(done)) {}

    void start() {
        if (pma_.capabilities)
            return probe();
        ask(get_request(UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO), true, [this](const Reply& reply) {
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

    /// Asks all of them, and hands over the replies in the same order.
    template <class Handle>
    void ask_all(const std::vector<Packet>& packets, size_t vital, Handle handle) {
        struct Gathering {
            std::vector<Reply> replies;
            size_t missing;
        };
        const auto gathering = std::make_shared<Gathering>();
        gathering->replies.resize(gathering->missing = packets.size());
        for (size_t place = 0; place < packets.size(); ++place)
            ask(packets[place], place < vital, [gathering, place, handle](const Reply& reply) {
                gathering->replies[place] = reply;
                if (--gathering->missing == 0)
                    handle(gathering->replies);
            });
    }

    void fail(const std::string& what, const std::string& reason) {
        for (PortRecord& port : ports_) {
            port.errors.push_back({what, reason});
            port.unreadable = true;
        }
        finish();
    }

    void finish() {
        // It may come back with other firmware, or be another node.
        if (fell_silent_)
            pma_.forget();
        if (done_)
            done_();
    }

    /// Asks one port for each optional attribute, so that a node that ignores some costs one timeout.
    void probe() {
        const unsigned port = ports_.back().port; // port 0 of a switch has less than the others
        std::vector<const Attribute*> candidates;
        std::vector<Packet> packets;
        for (const Attribute& attribute : optional_attributes()) {
            if (wanted_.has(attribute.group) && !pma_.probed.has(attribute.group)) {
                candidates.push_back(&attribute);
                packets.push_back(attribute.request(port));
            }
        }
        if (candidates.empty())
            return read_all();
        packets.push_back(samples_control_request(port));
        packets.push_back(Attribute{"", kNoSuchAttribute, Group::standard, {}}.request(port));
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
                probe_errors_.push_back({std::string(attribute->name), nonsense.reason});
            return;
        }
        const std::uint64_t options =
            samples_control.ok() ? decode_options(samples_control.packet, *pma_.capabilities) : UINT64_MAX;
        for (size_t place = 0; place < candidates.size(); ++place) {
            const Reply& reply = replies[place];
            Attribute attribute = *candidates[place];
            std::erase_if(attribute.fields,
                          [&](const Field& f) { return (options >> f.option_bit & 1) == 0; });
            const std::string name(attribute.name);
            if (nonsense.ok())
                pma_.unsupported.push_back({name, "the agent answers every attribute alike"});
            else if (reply.outcome == Outcome::unsupported || reply.outcome == Outcome::silent)
                pma_.unsupported.push_back({name, reply.reason});
            else if (attribute.fields.empty())
                pma_.unsupported.push_back({name, "not in its OptionMask"});
            else
                pma_.optional.push_back(std::move(attribute));
        }
        pma_.probed.lanes = pma_.probed.lanes || wanted_.lanes;
        pma_.probed.details = pma_.probed.details || wanted_.details;
    }

    void read_all() {
        if (wanted_.standard)
            attributes_ = widest_attributes(*pma_.capabilities);
        standard_count_ = attributes_.size();
        for (const Attribute& attribute : pma_.optional)
            if (wanted_.has(attribute.group))
                attributes_.push_back(attribute);
        for (const Attribute& attribute : attributes_)
            counter_count_ += attribute.fields.size();
        ports_left_ = ports_.size();
        for (PortRecord& port : ports_)
            read(port, 1);
    }

    void read(PortRecord& port, unsigned round) {
        if (attributes_.empty())
            return store(port, {});
        std::vector<Packet> packets;
        packets.reserve(attributes_.size());
        for (const Attribute& attribute : attributes_)
            packets.push_back(attribute.request(port.port));
        ask_all(packets, standard_count_, [this, &port, round](const std::vector<Reply>& replies) {
            if (round < kMostRounds && parted_by_retry(replies))
                read(port, round + 1);
            else
                store(port, replies);
        });
    }

    static bool parted_by_retry(const std::vector<Reply>& replies) {
        if (!std::ranges::all_of(replies, &Reply::ok) || std::ranges::none_of(replies, &Reply::retried))
            return false;
        const auto sent = std::ranges::minmax_element(replies, {}, &Reply::sent);
        return sent.max->sent - sent.min->sent > kMostSkew;
    }

    void store(PortRecord& port, const std::vector<Reply>& replies) {
        const size_t had = port.counters.size();
        port.counters.reserve(had + counter_count_);
        auto first = Clock::time_point::max();
        auto last = Clock::time_point::min();
        for (size_t place = 0; place < replies.size(); ++place) {
            const Attribute& attribute = attributes_[place];
            const Reply& reply = replies[place];
            const auto problem = [&](std::string why) {
                return Problem{std::string(attribute.name), std::move(why)};
            };
            const bool standard = place < standard_count_;
            // Some agents leave PortSelect 0 in a reply.
            const auto selected = reply.packet.get(kPortSelect);
            if (reply.ok() && selected != port.port && selected != 0) {
                port.errors.push_back(problem("the reply is about port " + std::to_string(selected)));
            } else if (reply.ok()) {
                decode_counters(attribute, reply.packet, port.counters);
                first = std::min(first, reply.sent);
                last = std::max(last, reply.received);
            } else if (!standard &&
                       (reply.outcome == Outcome::invalid || reply.outcome == Outcome::unsupported)) {
                port.unsupported.push_back(problem(reply.reason));
            } else {
                port.errors.push_back(problem(reply.reason));
                fell_silent_ = fell_silent_ || reply.outcome == Outcome::silent;
            }
        }
        port.errors.insert(port.errors.end(), probe_errors_.begin(), probe_errors_.end());
        port.unreadable = wanted_.standard && port.counters.size() == had;
        if (port.unreadable)
            port.unsupported.clear(); // a port that answers nothing says nothing of what it supports
        else
            port.unsupported.insert(port.unsupported.end(), pma_.unsupported.begin(), pma_.unsupported.end());
        if (first <= last) {
            port.taken_width = last - first;
            port.taken = first + port.taken_width / 2;
        }
        if (--ports_left_ == 0)
            finish();
    }

    Exchange& exchange_;
    Pma& pma_;
    std::span<PortRecord> ports_;
    Wanted wanted_;
    std::function<void()> done_;

    std::vector<Attribute> attributes_; // the standard ones first
    size_t standard_count_ = 0;
    size_t counter_count_ = 0;
    std::vector<Problem> probe_errors_;
    size_t ports_left_ = 0;
    bool fell_silent_ = false;
};

} // namespace

void read_ports(Exchange& exchange, Pma& pma, std::span<PortRecord> ports, Wanted wanted,
                std::function<void()> done) {
    if (!ports.empty())
        std::make_shared<NodeRead>(exchange, pma, ports, wanted, std::move(done))->start();
    else if (done)
        done();
}

} // namespace ibpma::mad
