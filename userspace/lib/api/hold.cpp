// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/hold.hpp"

#include <pthread.h>

#include <map>
#include <new>
#include <optional>

namespace ibpma {
namespace {

using Held = std::map<CallSite, std::shared_ptr<const void>>;

/// A thread_local map would be gone before the program's static destructors, which may still use a Port.
Held* held_by_this_thread() {
    static const std::optional<pthread_key_t> key = [] {
        pthread_key_t made{};
        const int error = pthread_key_create(&made, [](void* held) { delete static_cast<Held*>(held); });
        return error == 0 ? std::optional(made) : std::nullopt;
    }();
    if (!key)
        return nullptr;
    if (void* known = pthread_getspecific(*key))
        return static_cast<Held*>(known);
    auto held = std::make_unique<Held>();
    return pthread_setspecific(*key, held.get()) == 0 ? held.release() : nullptr;
}

} // namespace

void hold_for(CallSite site, std::shared_ptr<const void> owner) noexcept {
    try {
        if (Held* held = held_by_this_thread())
            (*held)[site] = std::move(owner);
    } catch (const std::bad_alloc&) {
        // The reference is still good for as long as its handle lives.
    }
}

} // namespace ibpma
