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

    static Port port(std::shared_ptr<const PortRecord> record) {
        Port port;
        port.record_ = std::move(record);
        return port;
    }

    static Port port(const Snapshot& owner, const PortRecord& record) {
        return port({owner.record_, &record});
    }

    static Rates rates(std::optional<Port> before, Port after) {
        return {std::move(before), std::move(after)};
    }

    static const Record& record(const Snapshot& snapshot) { return *snapshot.record_; }
    static const PortRecord& record(const Port& port) { return *port.record_; }
    static const std::shared_ptr<const PortRecord>& pointer(const Port& port) { return port.record_; }
};

} // namespace ibpma
