// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>

#include <ibpma/rates.hpp>
#include <ibpma/snapshot.hpp>

#include "model/record.hpp"

namespace ibpma {

/// The public classes befriend Access, so that the library can make them from records and get the records
/// back.
struct Access {
    static Snapshot snapshot(Record record) {
        Snapshot snapshot;
        snapshot.record_ = std::make_shared<const Record>(std::move(record));
        return snapshot;
    }

    static Port port(const Snapshot& owner, const PortRecord& record) {
        Port port;
        port.record_ = {owner.record_, &record};
        return port;
    }

    static Rates rates(std::optional<Port> before, Port after) {
        return {std::move(before), std::move(after)};
    }

    static const Record& record(const Snapshot& snapshot) { return *snapshot.record_; }
    static const PortRecord& record(const Port& port) { return *port.record_; }
};

} // namespace ibpma
