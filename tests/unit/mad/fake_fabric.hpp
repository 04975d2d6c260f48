// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

// What ibsim lacks: time, disorder, and PMAs of any kind.

#include <infiniband/mad.h>

#include <map>
#include <set>

#include "../host.hpp"
#include "mad/pma.hpp"

namespace ibpma::test {

/// A node whose attributes are laid out by libibmad, and so not by the code under test.
struct FakeNode {
    unsigned mask = 0x1200;
    unsigned mask2 = 0;
    std::uint64_t guid = 0; // 0: it does not answer subnet management
    unsigned ports = 1;     // more than 1 makes it a switch
    unsigned link_width = 2;
    std::set<unsigned> known{IB_GSI_PORT_COUNTERS, IB_GSI_PORT_COUNTERS_EXT};
    std::set<unsigned> ignored; // attributes that get no reply
    bool answers_everything = false;
    std::function<void(const mad::Packet&)> on_set{};

    void set(unsigned attribute, unsigned port, MAD_FIELDS field, std::uint64_t value);
    std::uint8_t* data(unsigned attribute, unsigned port) { return data_[{attribute, port}].data(); }
    std::optional<mad::Packet> answer(mad::Packet request);

private:
    std::map<std::pair<unsigned, unsigned>, std::array<std::uint8_t, IB_PC_DATA_SZ>> data_;
};

/// The request as its own reply.
mad::Packet reply_to(mad::Packet request, unsigned status = 0);

/// Its clock moves only while the exchange waits.
class FakeFabric : public testing::Test {
protected:
    struct Sent {
        mad::Address to;
        mad::Packet packet;
    };

    mad::Exchange open(mad::Limits limits = {}, StageWatcher watcher = {});
    void deliver(const mad::Packet& packet, Clock::duration delay = 10us,
                 mad::Arrival::Kind kind = mad::Arrival::Kind::reply);
    /// What `network` does unless it is replaced.
    void ask_node(const Sent& request, Clock::duration delay = 10us);
    Clock::duration elapsed() const { return now_ - kStart; }
    void pass(Clock::duration time) { now_ += time; }

    std::map<std::uint16_t, FakeNode> nodes; // by LID
    std::function<void(const Sent&)> network = [this](const Sent& request) { ask_node(request); };
    std::vector<Sent> sent;
    size_t most_in_flight = 0;

private:
    class Transport;

    static constexpr Clock::time_point kStart{1h};
    Clock::time_point now_ = kStart;
    std::multimap<Clock::time_point, mad::Arrival> arrivals_;
};

} // namespace ibpma::test
