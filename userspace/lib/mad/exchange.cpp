// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/exchange.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ibpma::mad {
namespace {

constexpr unsigned kMaxRedirections = 3;
constexpr unsigned kBusyPausesPerTimeout = 20;
constexpr unsigned kRetryTurnsPerTimeout = 400;
constexpr unsigned kOverdueTimesPerTimeout = 20;
constexpr std::chrono::milliseconds kWatchPeriod{100};

// A transaction id is a serial number above the index of its slot.
constexpr unsigned kSlotBits = 8;
static_assert(kWidestWindow <= 1U << kSlotBits);

// The fields of the ClassPortInfo that a redirection carries.
constexpr Bits kRedirectServiceLevel = in_attribute(200, 4);
constexpr Bits kRedirectLid = in_attribute(224, 16);
constexpr Bits kRedirectPKey = in_attribute(240, 16);
constexpr Bits kRedirectQueuePair = in_attribute(264, 24);
constexpr Bits kRedirectQKey = in_attribute(288, 32);

Reply failure(std::string reason) {
    return {Outcome::failed, std::move(reason)};
}

std::uint64_t agent_key(const Address& to, const Packet& request) {
    const std::uint64_t management_class = request.get(kClass);
    if (management_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
        return management_class << 16 | to.lid;
    const auto* path = reinterpret_cast<const char*>(&request.bytes[kFirstHop]);
    return std::hash<std::string_view>()({path, request.get(kHopCount)}) | std::uint64_t{1} << 63;
}

unsigned status_of(const Packet& reply) {
    const auto status = static_cast<unsigned>(reply.get(kStatus));
    // A directed route keeps its direction in the top bit.
    return reply.get(kClass) == UMAD_CLASS_SUBN_DIRECTED_ROUTE ? status & 0x7fff : status;
}

Reply refusal(unsigned status) {
    switch (status & UMAD_STATUS_INVALID_FIELD_MASK) {
        case UMAD_STATUS_BAD_VERSION:
        case UMAD_STATUS_METHOD_NOT_SUPPORTED:
        case UMAD_STATUS_ATTR_NOT_SUPPORTED:
            return {Outcome::unsupported, "not supported"};
        case UMAD_STATUS_INVALID_ATTR_VALUE:
            return {Outcome::invalid, "rejected as invalid"};
        default:
            std::array<char, 32> text{};
            std::snprintf(text.data(), text.size(), "MAD status 0x%04x", status);
            return failure(text.data());
    }
}

} // namespace

Exchange::Exchange(std::unique_ptr<Transport> transport, Limits limits, StageWatcher watcher)
    : transport_(std::move(transport)),
      limits_(std::move(limits)),
      watcher_(std::move(watcher)),
      slots_(std::clamp(limits_.window, 1U, kWidestWindow)) {
    for (Slot& slot : slots_)
        free_slots_.push_back(&slot);
    if (!limits_.pace)
        limits_.pace = std::make_shared<SubnetPace>();
    limits_.pace->forget_old_drops(now());
}

Exchange::~Exchange() {
    if (watcher_)
        watcher_({});
}

void Exchange::submit(const Address& to, Request request) {
    const std::uint64_t key = agent_key(to, request.packet);
    Agent& agent = agents_[key];
    agent.key = key;
    agent.home = to;
    agent.subnet = is_subnet_management(request.packet.get(kClass));
    agent.waiting.push_back(std::move(request));
    get_in_line(agent);
}

/// An agent serves one request at a time, so while there are other agents to ask, the room is theirs.
unsigned Exchange::window_of(const Agent& agent) const {
    if (agent.subnet)
        return limits_.pace->window() == kSubnetWindow || agent.overdue != 0 ? kEnoughPerAgent : 1;
    return hooks_.feed ? kEnoughPerAgent : kWindowPerAgent;
}

void Exchange::get_in_line(Agent& agent) {
    if (agent.in_line || agent.waiting.empty() || agent.outstanding >= window_of(agent))
        return;
    agent.in_line = true;
    (agent.subnet ? subnet_line_ : general_line_).push_back(&agent);
}

Exchange::Agent* Exchange::next_agent() {
    const bool subnet_has_room =
        subnet_outstanding_ < std::min(limits_.pace->window() + overdue_, kSubnetWindow) && held_ == 0;
    auto& line = subnet_has_room && !subnet_line_.empty() ? subnet_line_ : general_line_;
    if (line.empty())
        return nullptr;
    Agent* agent = line.front();
    line.pop_front();
    agent->in_line = false;
    return agent;
}

void Exchange::fill_window() {
    while (!free_slots_.empty()) {
        if (Agent* agent = next_agent()) {
            // The window may have narrowed while it stood in line.
            if (agent->outstanding < window_of(*agent))
                start(*agent);
        } else if (!hooks_.feed) {
            return;
        } else if (!hooks_.feed()) {
            hooks_.feed = nullptr;
            for (auto& [key, other] : agents_)
                get_in_line(other);
        }
    }
}

void Exchange::start(Agent& agent) {
    Slot& slot = *free_slots_.back();
    free_slots_.pop_back();
    slot.agent = &agent;
    slot.request = std::move(agent.waiting.front());
    agent.waiting.pop_front();
    ++agent.outstanding;
    subnet_outstanding_ += agent.subnet ? 1 : 0;
    get_in_line(agent);

    const Clock::time_point time = now();
    slot.attempts = 0;
    slot.redirections = 0;
    slot.busy = false;
    slot.retried = false;
    slot.answers_before = agent.answers;
    slot.is_second_round = agent.is_silent;
    slot.started = time;
    slot.deadline = std::min(time + limits_.timeout, hooks_.deadline);
    watch_for_overdue(slot, time);
    if (agent.given_up)
        finish(slot, *agent.given_up);
    else if (agent.ignores == slot.request.packet.get(kAttribute))
        finish(slot, {Outcome::silent, "no answer"});
    else if (time >= slot.deadline)
        finish(slot, failure("no time was left to ask"));
    else
        transmit(slot);
}

void Exchange::transmit(Slot& slot) {
    stopping_ = stopping_ || (hooks_.stop && hooks_.stop());
    if (stopping_ || (slot.agent->subnet && hooks_.stop_subnet && hooks_.stop_subnet()))
        return finish(slot, failure("stopped"));

    const Clock::time_point time = now();
    const auto transaction = ++serial_ << kSlotBits | static_cast<std::uint32_t>(&slot - slots_.data());
    slot.request.packet.set(kTransaction, transaction);
    Address to = slot.agent->redirected.value_or(slot.agent->home);
    to.second_try = slot.attempts == 1;
    if (const std::error_code error = transport_->send(to, slot.request.packet, slot.deadline - time))
        return finish(slot, failure("cannot send: " + error.message()));
    slot.in_flight.push_back({transaction, time, slot.attempts != 0});
    set_wake(slot, ++slot.attempts < kAttempts ? time + limits_.timeout / kAttempts : slot.deadline);
}

void Exchange::set_wake(Slot& slot, Clock::time_point time) {
    slot.wake = std::min(time, slot.deadline);
    first_wake_ = std::min(first_wake_, slot.wake);
}

void Exchange::accept(const Arrival& arrival) {
    const Packet& packet = arrival.packet;
    const auto transaction = static_cast<std::uint32_t>(packet.get(kTransaction));
    const size_t index = transaction & ((1U << kSlotBits) - 1);
    if (index >= slots_.size())
        return;
    Slot& slot = slots_[index];
    const auto attempt = std::ranges::find(slot.in_flight, transaction, &Transmission::transaction);
    if (attempt == slot.in_flight.end() || packet.get(kClass) != slot.request.packet.get(kClass))
        return; // The reply is a duplicate, or came too late.
    const Transmission answered = *attempt;
    slot.in_flight.erase(attempt);

    if (arrival.kind == Arrival::Kind::lost) {
        if (slot.in_flight.empty())
            wake_up(slot);
        return;
    }
    const unsigned status = status_of(packet);
    if (arrival.kind == Arrival::Kind::truncated || packet.get(kMethod) != UMAD_METHOD_GET_RESP)
        return finish(slot, failure("malformed reply"));
    if (status & UMAD_STATUS_BUSY) {
        slot.busy = true;
        slot.attempts = 0;
        set_wake(slot, now() + limits_.timeout / kBusyPausesPerTimeout);
        return;
    }
    if (status & UMAD_STATUS_REDIRECT && packet.get(kClass) == UMAD_CLASS_PERF_MGMT)
        return redirect(slot, packet);

    ++slot.agent->answers;
    slot.agent->is_silent = false;
    if (answered.follows_silence && slot.agent->subnet)
        limits_.pace->note_drop(slot.agent->key, slot.started, now());
    if (status != 0)
        return finish(slot, refusal(status));
    if (packet.get(kAttribute) != slot.request.packet.get(kAttribute))
        return finish(slot, failure("the reply is about another attribute"));
    finish(slot, {Outcome::answered, {}, packet, answered.sent, now(), slot.retried});
}

void Exchange::redirect(Slot& slot, const Packet& reply) {
    const Address to{static_cast<std::uint16_t>(reply.get(kRedirectLid)),
                     static_cast<std::uint8_t>(reply.get(kRedirectServiceLevel)),
                     static_cast<std::uint32_t>(reply.get(kRedirectQueuePair)),
                     static_cast<std::uint32_t>(reply.get(kRedirectQKey)),
                     static_cast<std::uint16_t>(reply.get(kRedirectPKey))};
    if (to.lid == 0)
        return finish(slot, failure("redirected to a GID, which is not supported"));
    if (to.lid > kLastUnicastLid || to.queue_pair == 0)
        return finish(slot, failure("redirected to an invalid address"));
    if (++slot.redirections > kMaxRedirections)
        return finish(slot, failure("redirected in a loop"));
    slot.agent->redirected = to;
    slot.in_flight.clear();
    slot.attempts = 0;
    wake_up(slot);
}

void Exchange::wake_up(Slot& slot) {
    const Clock::time_point time = now();
    if (time >= slot.deadline || slot.attempts >= kAttempts)
        return give_up(slot);
    // What was dropped in a burst would be dropped again, so subnet management is sent again by itself.
    if (slot.agent->subnet && !std::exchange(slot.held, true)) {
        ++held_;
        last_turn_ = std::max(last_turn_, time) + limits_.timeout / kRetryTurnsPerTimeout;
        return set_wake(slot, last_turn_);
    }
    held_ -= std::exchange(slot.held, false) ? 1 : 0;
    slot.retried = true;
    transmit(slot);
}

/// A narrow window would otherwise fill with what a bad cable has lost.
void Exchange::watch_for_overdue(Slot& slot, Clock::time_point time) {
    if (!slot.agent || !slot.agent->subnet || slot.is_overdue)
        return;
    if (const auto due = slot.started + limits_.timeout / kOverdueTimesPerTimeout; time < due) {
        first_wake_ = std::min(first_wake_, due);
        return;
    }
    slot.is_overdue = true;
    ++overdue_;
    ++slot.agent->overdue;
    get_in_line(*slot.agent);
}

void Exchange::give_up(Slot& slot) {
    Agent& agent = *slot.agent;
    const Reply reply = slot.busy ? failure("busy") : Reply{Outcome::silent, "no answer"};
    if (slot.request.vital && agent.answers == slot.answers_before) {
        agent.is_silent = true;
        if (!agent.subnet || slot.is_second_round)
            agent.given_up = reply;
    }
    // Those that began late would each take a timeout of their own.
    for (Slot& other : slots_)
        if (agent.given_up && other.agent == &agent)
            set_wake(other, other.deadline = now());
    if (agent.subnet && !slot.request.vital && !slot.busy)
        agent.ignores = slot.request.packet.get(kAttribute);
    finish(slot, reply);
}

void Exchange::finish(Slot& slot, const Reply& reply) {
    Agent& agent = *slot.agent;
    const auto done = std::move(slot.request.done);
    slot.agent = nullptr;
    slot.in_flight.clear();
    held_ -= std::exchange(slot.held, false) ? 1 : 0;
    if (std::exchange(slot.is_overdue, false)) {
        --overdue_;
        --agent.overdue;
    }
    free_slots_.push_back(&slot);
    --agent.outstanding;
    subnet_outstanding_ -= agent.subnet ? 1 : 0;
    get_in_line(agent);
    done(reply);
    // A discovery has a route for each cable, and most are used once.
    if (agent.outstanding == 0 && !agent.in_line && !agent.redirected && !agent.given_up)
        agents_.erase(std::uint64_t{agent.key});
}

void Exchange::run(const Hooks& hooks) {
    hooks_ = hooks;
    stopping_ = false;
    first_wake_ = Clock::time_point::max();
    for (fill_window(); free_slots_.size() < slots_.size(); fill_window()) {
        if (watcher_) {
            watcher_(stage);
            first_wake_ = std::min(first_wake_, now() + kWatchPeriod);
        }
        // Replies are read before timers fire, so that a node is not blamed when this process stalls.
        if (const auto arrival = transport_->receive(first_wake_)) {
            accept(*arrival);
            continue;
        }
        const Clock::time_point time = now();
        first_wake_ = Clock::time_point::max();
        for (Slot& slot : slots_) {
            if (slot.agent && slot.wake <= time)
                wake_up(slot);
            else if (slot.agent)
                set_wake(slot, slot.wake);
            watch_for_overdue(slot, time);
        }
    }
    hooks_ = {};
    // Only a redirection that worked is worth keeping for the next run.
    std::erase_if(agents_,
                  [](const auto& entry) { return !entry.second.redirected || entry.second.given_up; });
}

} // namespace ibpma::mad
