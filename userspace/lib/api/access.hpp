// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What lies behind the public handles.
#pragma once

#include <mutex>

#include <ibpma/rates.hpp>

#include "model/interval.hpp"
#include "model/words.hpp"

namespace ibpma {

struct SnapshotData {
    /// A port's lists in their public form. They are made when first asked for, since names are large.
    struct Lists {
        std::once_flag filled;
        std::vector<Counter> counters;
        std::vector<Problem> errors;
    };

    explicit SnapshotData(Record taken);
    const Lists& lists(size_t port) const;
    /// Which of the port's values has this name. Asking for each in turn is not quadratic.
    std::optional<size_t> index_of(size_t port, std::string_view counter) const noexcept;

    Record record;
    std::vector<size_t> shown; // The ports of the record that a Snapshot lists.
    std::vector<Problem> errors;

private:
    mutable std::vector<Lists> lists_;
    /// Only for the ports that have too many values to search.
    std::unordered_map<size_t, std::unordered_map<std::string_view, size_t>> indexes_;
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
        Handle handle;
        handle.data_ = std::move(data);
        handle.index_ = index;
        return handle;
    }

    static const auto& data(const Snapshot& snapshot) { return snapshot.data_; }
    static const Record& record(const Snapshot& snapshot) { return snapshot.data_->record; }
    static const Record& reading(const Snapshot& snapshot) {
        if (record(snapshot).is_totals)
            refuse("the totals of a job are not a reading");
        return record(snapshot);
    }
    static const PortRecord& record(const Port& port) { return port.data_->record.ports[port.index_]; }
    static const Interval& interval(const Rates& rates) { return rates.data_->intervals[rates.index_]; }
    static std::optional<size_t> index_of(const Port& port, std::string_view counter) {
        return port.data_->index_of(port.index_, counter);
    }
    static const Step* step(const Rates& rates, std::string_view counter) {
        const auto index = rates.data_->after.data_->index_of(rates.index_, counter);
        return index ? &interval(rates).steps()[*index] : nullptr;
    }
};

} // namespace ibpma
