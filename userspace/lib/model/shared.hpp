// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>

namespace ibpma {

/// A value that its copies share, so that it costs each only a pointer. One that was never set reads as T().
template <class T>
class Shared {
public:
    Shared() = default;
    Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

    explicit operator bool() const { return value_ != nullptr; }
    const T* operator->() const { return &**this; }
    const T& operator*() const {
        // It is never destroyed, because a thread that waits on a hung device may outlive main().
        static const T& unset = *new T();
        return value_ ? *value_ : unset;
    }

    /// Gives this object a copy of its own to change.
    T& edit() {
        const auto own = std::make_shared<T>(**this);
        value_ = own;
        return *own;
    }

    bool operator==(const Shared& other) const { return value_ == other.value_ || **this == *other; }

private:
    std::shared_ptr<const T> value_;
};

} // namespace ibpma
