// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "model/record.hpp"

namespace ibpma {

/// A source that threads take turns at, and that each child of fork() opens again for itself.
///
/// A child never touches what its parent opened, even to destroy it: the threads are gone, their locks may be
/// held, the sockets are the parent's, and the child may have closed any descriptor and reused its number.
class SharedSource {
public:
    using Open = std::function<std::unique_ptr<RecordSource>()>;

    /// Opens the source now, and lets its Error through.
    explicit SharedSource(Open open);
    SharedSource(const SharedSource&) = delete;
    SharedSource& operator=(const SharedSource&) = delete;
    ~SharedSource();

    /// Throws Error if this is a child, and the source cannot be opened again. The next call tries anew.
    void use(const std::function<void(RecordSource&)>& work);

    /// An Error becomes a problem of the record.
    Record read();

private:
    struct Opened;
    static void abandon(Opened* inherited);

    Open open_;
    std::atomic<Opened*> opened_;
};

} // namespace ibpma
