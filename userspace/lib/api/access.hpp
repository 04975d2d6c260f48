// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What lies behind the public handles.
#pragma once

#include <mutex>

#include <ibpma/rates.hpp>

#include "model/interval.hpp"

namespace ibpma {

struct SnapshotData {
    /// A port's lists in their public form. They are made when first asked for, since names are large.
    struct Lists {
        std::once_flag made;
        std::vector<Counter> counters;
        std::vector<Problem> errors;
    };

    explicit SnapshotData(Record taken);
    const Lists& lists(size_t port) const;

    Record record;
    std::vector<size_t> shown; // The ports of the record that a Snapshot lists.
    std::vector<Problem> errors;

private:
    mutable std::vector<Lists> lists_;
};

struct RatesData {
    Snapshot before;
    Snapshot after;
    std::vector<Interval> intervals;
};

/// The public classes befriend Access, so that the library can make them and see behind them.
struct Access {
    static Snapshot snapshot(Record record) {
        Snapshot snapshot;
        snapshot.data_ = std::make_shared<const SnapshotData>(std::move(record));
        return snapshot;
    }

    /// Makes the Port or the Rates for the port with this index in the record.
    template <class Handle>
    static Handle handle(auto data, size_t index) {
        Handle made;
        made.data_ = std::move(data);
        made.index_ = index;
        return made;
    }

    static const auto& data(const Snapshot& snapshot) { return snapshot.data_; }
    static const Record& record(const Snapshot& snapshot) { return snapshot.data_->record; }
    static const Record& reading(const Snapshot& snapshot) {
        if (record(snapshot).is_totals)
            throw Error(std::errc::invalid_argument, "the totals of a job are not a reading");
        return record(snapshot);
    }
    static const PortRecord& record(const Port& port) { return port.data_->record.ports[port.index_]; }
    static const Interval& interval(const Rates& rates) { return rates.data_->intervals[rates.index_]; }
};

} // namespace ibpma
