// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "model/record.hpp"

namespace ibpma {

/// A reader that threads take turns at, and that each child of fork() opens again for itself.
///
/// A child never touches what its parent opened, even to destroy it: the threads are gone, their locks may be
/// held, the sockets are the parent's, and the child may have closed any descriptor and reused its number.
class SharedReader {
public:
    using Open = std::function<std::unique_ptr<RecordReader>()>;

    /// Opens the reader now, and lets its Error through.
    SharedReader(Scope scope, Open open);
    SharedReader(const SharedReader&) = delete;
    SharedReader& operator=(const SharedReader&) = delete;
    ~SharedReader();

    /// Throws Error if this is a child, and the reader cannot be opened again. The next call tries anew.
    void use(const std::function<void(RecordReader&)>& work);

    /// An Error becomes a fault of the record.
    Record read(const std::function<Record(RecordReader&)>& take = [](RecordReader& reader) {
        return reader.read();
    });

private:
    struct Opened;
    static void abandon(Opened* inherited);

    Scope scope_; // For the record of a read that fails as a whole.
    Open open_;
    std::atomic<Opened*> opened_;
};

} // namespace ibpma
