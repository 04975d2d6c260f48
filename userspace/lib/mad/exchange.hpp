// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "mad/transport.hpp"

namespace ibpma::mad {

struct Limits {
    /// How long one request may take, with its retries.
    Clock::duration timeout = std::chrono::seconds(2);
    /// The most requests that are outstanding at once.
    unsigned window = 64;
};

inline constexpr unsigned kWidestWindow = 128;
/// A switch's agent is a small processor with a short queue.
inline constexpr unsigned kWindowPerAgent = 8;
/// Subnet management travels on VL15, where a burst is dropped and counted as an error.
inline constexpr unsigned kSubnetWindow = 4;
/// How often a request is sent within its timeout.
inline constexpr unsigned kAttempts = 3;

enum class Outcome : std::uint8_t {
    answered,
    unsupported, // the agent does not know the attribute, method or version
    invalid,     // it rejects a field, such as the port number
    silent,
    failed, // busy, malformed, not sent or stopped
};

struct Reply {
    Outcome outcome = Outcome::silent;
    std::string reason{}; // unless answered
    Packet packet{};
    Clock::time_point sent{}; // the attempt that was answered
    Clock::time_point received{};
    bool retried = false;

    bool ok() const { return outcome == Outcome::answered; }
};

struct Request {
    Packet packet;
    std::function<void(const Reply&)> done;
    /// Every agent answers this, so silence means that it is gone, and its other requests need not wait.
    bool vital = false;
};

/// Keeps a bounded number of requests outstanding, and ends each exactly once.
class Exchange {
public:
    Exchange(std::unique_ptr<Transport> transport, Limits limits);

    /// Queues a request. May be called from a `done`.
    void submit(const Address& to, Request request);

    struct Hooks {
        /// Called when the window has room, to submit more. Returns false when there is no more.
        std::function<bool()> feed{};
        /// Once true, nothing more is sent, and what is outstanding gets one attempt's time to return.
        std::function<bool()> stop{};
        Clock::time_point deadline = Clock::time_point::max();
    };

    /// Returns when every request has ended. After an exception, make a new Exchange.
    void run(const Hooks& hooks);
    void run() { run({}); }

    Clock::time_point now() const { return transport_->now(); }

private:
    /// One class of management at one LID.
    struct Agent {
        Address home;
        std::optional<Address> redirected;
        bool subnet = false;
        std::list<Request> waiting;
        unsigned outstanding = 0;
        bool in_line = false;
        std::uint64_t answers = 0;
        std::optional<Reply> given_up; // what the rest of this run's requests get
    };

    struct Attempt {
        std::uint32_t transaction;
        Clock::time_point sent;
    };

    struct Slot {
        Agent* agent = nullptr; // null while free
        Request request;
        std::vector<Attempt> in_flight; // a reply to any of them counts
        unsigned attempts = 0;
        unsigned redirections = 0;
        bool busy = false;
        bool retried = false;
        std::uint64_t answers_before = 0;
        Clock::time_point deadline;
        Clock::time_point wake; // when to send again or give up
    };

    std::deque<Agent*>& line_for(const Agent& agent);
    void get_in_line(Agent& agent);
    Agent* next_agent();
    void fill_window();
    void start(Agent& agent);
    void transmit(Slot& slot);
    void accept(const Arrival& arrival);
    void redirect(Slot& slot, const Packet& reply);
    void wake_up(Slot& slot);
    void give_up(Slot& slot);
    void finish(Slot& slot, const Reply& reply);

    std::unique_ptr<Transport> transport_;
    Limits limits_;
    std::unordered_map<std::uint32_t, Agent> agents_;
    std::deque<Agent*> general_line_; // agents that have a request waiting and room for it
    std::deque<Agent*> subnet_line_;
    std::vector<Slot> slots_;
    std::vector<Slot*> free_slots_;
    unsigned subnet_outstanding_ = 0;
    std::uint32_t serial_ = 0;
    Hooks hooks_;
    bool stopping_ = false;
};

} // namespace ibpma::mad
