// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <set>

namespace ibpma::test::credits {
namespace {

constexpr unsigned kPerLeaf = 4;
constexpr unsigned kLeaves = kHosts / kPerLeaf;
constexpr unsigned kFirstSpinePort = kHosts + kLeaves * kRadix;
constexpr unsigned kCredits = 16;
constexpr unsigned kWarmUp = 500;

unsigned leaf_port(unsigned leaf, unsigned number) {
    return kHosts + leaf * kRadix + number;
}

/// The destinations of at most kCredits packets.
struct Queue {
    std::array<std::uint8_t, kCredits> packets{};
    unsigned first = 0;
    unsigned size = 0;
};

struct Host {
    int sends_to = -1;    // All that it can.
    unsigned backlog = 0; // Of background traffic.
    bool background_next = false;
    unsigned drain = 100; // In percent of the link.
    unsigned drained = 0;
    unsigned held = 0;
    size_t cause = SIZE_MAX; // That it is staged for.
    bool busy = false;       // It has a part in a flow.
};

class Network {
public:
    explicit Network(const Trial& trial) : trial_(trial), random_(trial.seed) {
        credits_.fill(kCredits);
        uplinks_.fill(kPerLeaf);
        // As a subnet manager spreads them, each host of a leaf is reached through a spine of its own.
        for (unsigned host = 0; host < kHosts; ++host) {
            spine_for_[host] = host % kPerLeaf;
            std::swap(spine_for_[host], spine_for_[host - pick(host % kPerLeaf + 1)]);
        }
        // A collision needs a leaf of idle hosts, so it is staged first.
        std::vector<Staged> staged = trial.staged;
        std::ranges::sort(staged, std::greater());
        for (const Staged cause : staged)
            result_.causes.push_back(
                {cause == Staged::collision ? stage_collision() : stage_receiver(cause)});
        for (int tries = 0; trial.others == Others::line_rate && tries < 12; ++tries)
            add_innocent_flow();
    }

    void leave_only(size_t cause) {
        for (Host& host : hosts_)
            host = host.cause == cause || host.cause == SIZE_MAX ? host : Host();
    }

    /// The packets of its flows.
    unsigned sent_for(size_t cause) const {
        unsigned sum = 0;
        for (unsigned host = 0; host < kHosts; ++host)
            sum += hosts_[host].cause == cause ? of_flow_[host] : 0;
        return sum;
    }

    Result run() {
        for (unsigned slot = 0; slot < kWarmUp + kSlots; ++slot) {
            if (slot == kWarmUp)
                result_.sent = result_.waited = of_flow_ = {};
            arrivals_.clear();
            for (unsigned port = 0; port < kPorts; ++port)
                port < kHosts ? step_host(port) : step_switch(port);
            for (const auto& [port, destination] : arrivals_)
                arrive(port, destination);
        }
        return result_;
    }

private:
    /// The standard's distributions differ from one library to the next.
    unsigned pick(unsigned count) { return random_() % count; }

    unsigned take_host(const auto& fits) {
        for (;;)
            if (const unsigned host = pick(kHosts); !hosts_[host].busy && fits(host))
                return hosts_[host] = {.cause = result_.causes.size(), .busy = true}, host;
    }

    std::vector<unsigned> static_uplinks(unsigned from, unsigned to) const {
        if (from / kPerLeaf == to / kPerLeaf || trial_.adaptive)
            return {};
        return {leaf_port(from / kPerLeaf, kPerLeaf + spine_for_[to])};
    }

    void add_flow(unsigned from, unsigned to) {
        hosts_[from].sends_to = static_cast<int>(to);
        for (const unsigned uplink : static_uplinks(from, to))
            used_.insert(uplink);
    }

    std::vector<unsigned> stage_receiver(Staged cause) {
        const auto any = [](unsigned) { return true; };
        const unsigned receiver = take_host(any);
        const bool slow = cause == Staged::slow_receiver;
        hosts_[receiver].drain = slow ? 20 + pick(51) : 100;
        for (unsigned senders = slow ? 1 + pick(4) : 2 + pick(7); senders > 0; --senders)
            add_flow(take_host(any), receiver);
        return {peer_of(receiver)};
    }

    /// Static routes put some flows on one uplink. Adaptive ones collide where a leaf may use only two.
    std::vector<unsigned> stage_collision() {
        unsigned leaf = pick(kLeaves);
        while (std::any_of(&hosts_[size_t{leaf} * kPerLeaf], hosts_.data() + size_t{leaf + 1} * kPerLeaf,
                           std::mem_fn(&Host::busy)))
            leaf = pick(kLeaves);
        const unsigned spine = pick(kPerLeaf);
        for (unsigned flows = (trial_.adaptive ? 3 : 2) + pick(2); flows > 0; --flows) {
            const unsigned from = take_host([&](unsigned host) { return host / kPerLeaf == leaf; });
            add_flow(from, take_host([&](unsigned host) {
                         return host / kPerLeaf != leaf && (trial_.adaptive || spine_for_[host] == spine);
                     }));
        }
        if (!trial_.adaptive)
            return {leaf_port(leaf, kPerLeaf + spine)};
        uplinks_[leaf] = 2;
        return {leaf_port(leaf, kPerLeaf), leaf_port(leaf, kPerLeaf + 1)};
    }

    /// It has each link of its path to itself.
    void add_innocent_flow() {
        const unsigned from = pick(kHosts), to = pick(kHosts);
        if (from == to || hosts_[from].busy || hosts_[to].busy || uplinks_[from / kPerLeaf] != kPerLeaf ||
            std::ranges::any_of(static_uplinks(from, to),
                                [&](unsigned uplink) { return used_.contains(uplink); }))
            return;
        hosts_[from].busy = hosts_[to].busy = true;
        add_flow(from, to);
    }

    bool may_send(unsigned port) {
        ++(credits_[port] == 0 ? result_.waited : result_.sent)[port];
        return credits_[port] != 0 && credits_[port]-- != 0;
    }

    void step_host(unsigned port) {
        Host& host = hosts_[port];
        host.drained = std::min(host.drained + host.drain, 199U);
        if (host.held != 0 && host.drained >= 100) {
            --host.held;
            host.drained -= 100;
            ++credits_[peer_of(port)];
        }
        host.backlog += trial_.others == Others::background && pick(100) < 40 ? 1 : 0;
        if ((host.backlog == 0 && host.sends_to < 0) || !may_send(port))
            return;
        host.background_next = host.backlog != 0 && (host.sends_to < 0 || !host.background_next);
        host.background_next ? --host.backlog : ++of_flow_[port];
        arrivals_.emplace_back(peer_of(port), host.background_next ? (port + 1 + pick(kHosts - 1)) % kHosts
                                                                   : static_cast<unsigned>(host.sends_to));
    }

    void step_switch(unsigned port) {
        if (queued_[port] == 0 || !may_send(port))
            return;
        unsigned& turn = turn_[port];
        do
            turn = (turn + 1) % kRadix;
        while (queues_[port][turn].size == 0);
        Queue& queue = queues_[port][turn];
        arrivals_.emplace_back(peer_of(port), queue.packets[queue.first++ % kCredits]);
        --queue.size;
        --queued_[port];
        ++credits_[peer_of(port / kRadix * kRadix + turn)];
    }

    unsigned output_for(unsigned input, unsigned destination) {
        if (input >= kFirstSpinePort)
            return input / kRadix * kRadix + destination / kPerLeaf;
        const unsigned leaf = (input - kHosts) / kRadix;
        if (leaf == destination / kPerLeaf)
            return peer_of(destination);
        if (!trial_.adaptive)
            return leaf_port(leaf, kPerLeaf + spine_for_[destination]);
        const auto load = [&](unsigned port) { return queued_[port] + kCredits - credits_[port]; };
        const unsigned count = uplinks_[leaf], first = pick(count);
        unsigned best = leaf_port(leaf, kPerLeaf + first);
        for (unsigned step = 1; step < count; ++step)
            if (const unsigned port = leaf_port(leaf, kPerLeaf + (first + step) % count);
                load(port) < load(best))
                best = port;
        return best;
    }

    void arrive(unsigned port, unsigned destination) {
        if (port < kHosts) {
            ++hosts_[port].held;
            return;
        }
        const unsigned output = output_for(port, destination);
        Queue& queue = queues_[output][port % kRadix];
        queue.packets[(queue.first + queue.size++) % kCredits] = static_cast<std::uint8_t>(destination);
        ++queued_[output];
    }

    const Trial& trial_;
    std::mt19937 random_;
    std::array<Host, kHosts> hosts_{};
    std::array<unsigned, kHosts> spine_for_{};
    std::array<unsigned, kLeaves> uplinks_{}; // How many each leaf may choose from.
    std::set<unsigned> used_;
    // These go by the port that sends.
    std::array<unsigned, kPorts> of_flow_{};
    std::array<unsigned, kPorts> credits_{};
    std::array<unsigned, kPorts> queued_{};
    std::array<unsigned, kPorts> turn_{};
    std::array<std::array<Queue, kRadix>, kPorts> queues_{};
    std::vector<std::pair<unsigned, unsigned>> arrivals_;
    Result result_;
};

} // namespace

unsigned peer_of(unsigned port) {
    if (port < kHosts)
        return leaf_port(port / kPerLeaf, port % kPerLeaf);
    if (port >= kFirstSpinePort)
        return leaf_port(port % kRadix, kPerLeaf + (port - kFirstSpinePort) / kRadix);
    const unsigned leaf = (port - kHosts) / kRadix, number = port % kRadix;
    return number < kPerLeaf ? leaf * kPerLeaf + number
                             : kFirstSpinePort + (number - kPerLeaf) * kRadix + leaf;
}

Result run(const Trial& trial) {
    Network whole(trial);
    Result result = whole.run();
    for (size_t cause = 0; result.causes.size() > 1 && cause < result.causes.size(); ++cause) {
        Network alone(trial);
        alone.leave_only(cause);
        alone.run();
        result.causes[cause].masked = 10 * whole.sent_for(cause) < 9 * alone.sent_for(cause);
    }
    return result;
}

} // namespace ibpma::test::credits
