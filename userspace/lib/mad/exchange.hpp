// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Sending management datagrams (MADs), many at a time, with retries.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "mad/pace.hpp"
#include "mad/packet.hpp"
#include "model/record.hpp"
#include "model/stage.hpp"

namespace ibpma::mad {

struct Arrival {
    enum class Kind : std::uint8_t {
        reply,
        truncated, // The reply is shorter than a MAD.
        lost,      // The kernel hands back our own request, because no reply to it will come.
    };

    Packet packet;
    Kind kind = Kind::reply;
};

/// Carries MADs to and from one local port, and keeps the time, so that tests can stand in for both.
class Transport {
public:
    virtual ~Transport() = default;

    /// Sends once. A reply is passed on if it comes within `patience`.
    virtual std::error_code send(const Address& to, const Packet& packet, Clock::duration patience) = 0;
    /// Waits for a packet until `until` at the latest. Throws Error if the port has gone.
    virtual std::optional<Arrival> receive(Clock::time_point until) = 0;
    virtual Clock::time_point now() = 0;
};

/// Where MADs leave this host, and what a subnet may demand of them.
struct Endpoint {
    struct Port {
        std::string device;
        unsigned number = 0;

        std::string name() const { return device + "/" + std::to_string(number); }
    };

    Port general;
    std::optional<Port> plane{}; // On a multi-plane adapter, subnet management leaves by a device of its own.
    std::uint64_t m_key = 0;
    std::optional<unsigned> p_key_index{};       // Without one, the default partition's is looked up.
    std::optional<std::uint8_t> service_level{}; // For performance management.
};

/// Opens /dev/infiniband/umadN for each port. Throws Error with advice if it cannot.
std::unique_ptr<Transport> open_umad(const Endpoint& endpoint);

inline std::unique_ptr<Transport> open_umad(const std::string& device, unsigned port) {
    return open_umad(Endpoint{{device, port}});
}

inline constexpr unsigned kWidestWindow = 128;
/// The most requests outstanding at one agent. A switch's agent is a small processor with a short queue.
inline constexpr unsigned kWindowPerAgent = 8;
/// An agent that has this many is never idle.
inline constexpr unsigned kEnoughPerAgent = 2;

struct Limits {
    /// How long one request may take, with its retries.
    Clock::duration timeout = std::chrono::seconds(2);
    /// The most requests that are outstanding at once.
    unsigned window = 64;
    std::shared_ptr<SubnetPace> pace{};
};

/// How often a request is sent within its timeout.
inline constexpr unsigned kAttempts = 3;

enum class Outcome : std::uint8_t {
    answered,
    unsupported, // The agent does not know the attribute, method or version.
    invalid,     // The agent rejects a field, such as the port number.
    silent,
    failed, // The agent is busy, the reply is malformed, or the request was not sent.
};

struct Reply {
    Outcome outcome = Outcome::silent;
    std::string reason{}; // Empty if the request was answered.
    Packet packet{};
    Clock::time_point sent{}; // When the attempt that was answered was sent.
    Clock::time_point received{};
    bool retried = false;

    bool ok() const { return outcome == Outcome::answered; }
};

struct Request {
    Packet packet;
    std::function<void(const Reply&)> done;
    /// Every agent answers a vital request, so after silence the agent's other requests fail at once.
    /// Subnet management is the likelier to be dropped, and gets a second round first.
    bool vital = false;
};

/// Keeps a bounded number of requests outstanding, and ends each exactly once.
class Exchange {
public:
    Exchange(std::unique_ptr<Transport> transport, Limits limits, StageWatcher watcher = {});
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange();

    /// Queues a request. May be called from a `done`.
    void submit(const Address& to, Request request);

    struct Hooks {
        /// Called when the window has room, to submit more. Returns false when there is no more.
        std::function<bool()> feed{};
        /// Once true, nothing more is sent, and what is outstanding gets one attempt's time to return.
        std::function<bool()> stop{};
        Clock::time_point deadline = Clock::time_point::max();
        /// Like `stop`, for subnet management alone.
        std::function<bool()> stop_subnet{};
    };

    /// Returns when every request has ended. After an exception, make a new Exchange.
    void run(const Hooks& hooks);
    void run() { run({}); }

    Clock::time_point now() const { return transport_->now(); }

    /// What the watcher is told.
    Stage stage{"Asking the fabric"};

private:
    /// One class of management at one LID, or at the end of one directed route.
    struct Agent {
        std::uint64_t key = 0;
        Address home;
        std::optional<Address> redirected;
        bool subnet = false;
        std::list<Request> waiting;
        unsigned outstanding = 0;
        unsigned overdue = 0;
        bool in_line = false;
        std::uint64_t answers = 0;
        bool is_silent = false;          // A vital request has got no answer, nor any other since.
        std::optional<unsigned> ignores; // An attribute of subnet management that is not vital.
        std::optional<Reply> given_up;   // Once set, the agent's remaining requests get this reply.
    };

    struct Transmission {
        std::uint32_t transaction;
        Clock::time_point sent;
        bool follows_silence;
    };

    struct Slot {
        Agent* agent = nullptr; // Null while the slot is free.
        Request request;
        std::vector<Transmission> in_flight; // A reply to any of these attempts ends the request.
        unsigned attempts = 0;
        unsigned redirections = 0;
        bool busy = false;
        bool retried = false;
        bool held = false;       // It waits for its turn to be sent again.
        bool is_overdue = false; // Subnet management that no queue is likely to hold any more.
        bool is_second_round = false;
        std::uint64_t answers_before = 0;
        Clock::time_point started;
        Clock::time_point deadline;
        Clock::time_point wake; // When to send again or give up.
    };

    unsigned window_of(const Agent& agent) const;
    void get_in_line(Agent& agent);
    Agent* next_agent();
    void fill_window();
    void start(Agent& agent);
    void transmit(Slot& slot);
    void set_wake(Slot& slot, Clock::time_point time);
    void accept(const Arrival& arrival);
    void redirect(Slot& slot, const Packet& reply);
    void wake_up(Slot& slot);
    void watch_for_overdue(Slot& slot, Clock::time_point time);
    void give_up(Slot& slot);
    void finish(Slot& slot, const Reply& reply);

    std::unique_ptr<Transport> transport_;
    Limits limits_;
    StageWatcher watcher_;
    std::unordered_map<std::uint64_t, Agent> agents_;
    std::deque<Agent*> general_line_; // Agents that have a request waiting, and room for it.
    std::deque<Agent*> subnet_line_;
    std::vector<Slot> slots_;
    std::vector<Slot*> free_slots_;
    unsigned subnet_outstanding_ = 0;
    unsigned overdue_ = 0;
    unsigned held_ = 0;
    Clock::time_point last_turn_; // Of a slot that is held.
    std::uint32_t serial_ = 0;
    Clock::time_point first_wake_; // No slot wakes earlier.
    Hooks hooks_;
    bool stopping_ = false;
};

} // namespace ibpma::mad
