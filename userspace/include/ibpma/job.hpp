// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>

#include <ibpma/snapshot.hpp>

namespace ibpma {

/// Adds up what ports did over many snapshots, as `ibpma stat` does. A reset or a stuck counter costs only
/// the interval that it falls in, where rates() over the whole job would give nothing. One thread at a time
/// may use a Job. One that was moved from may only be assigned to or destroyed.
class IBPMA_API Job {
public:
    Job();
    Job(Job&& other) noexcept;
    Job& operator=(Job&& other) noexcept;
    ~Job();

    /// Takes snapshots in the order in which they were read, best from Reader::first_snapshot() to
    /// Reader::last_snapshot(). One that comes too late is passed over. Memory does not grow with their
    /// number.
    void add(const Snapshot& snapshot);

    /// A snapshot whose counters and traffic are the increases since the first one. Where part of the job is
    /// not accounted for, the counter is `lossy` or absent, and the port's errors() say why. Its own errors()
    /// are those of all of the snapshots. It is not a reading: whatever takes readings throws Error for it,
    /// but rates() takes two totals of one Job.
    Snapshot totals() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibpma
