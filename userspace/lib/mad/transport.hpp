// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "mad/packet.hpp"
#include "model/record.hpp"

namespace ibpma::mad {

struct Arrival {
    enum class Kind : std::uint8_t {
        reply,
        truncated, // shorter than a MAD
        lost,      // our own request's header, handed back: no reply to it will come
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
    /// What has come or comes by `until`; it may give up sooner. Throws Error if the port has gone.
    virtual std::optional<Arrival> receive(Clock::time_point until) = 0;
    virtual Clock::time_point now() = 0;
};

/// Opens /dev/infiniband/umadN for that port. Throws Error, saying what to do about it.
std::unique_ptr<Transport> open_umad(const std::string& device, unsigned port);

} // namespace ibpma::mad
