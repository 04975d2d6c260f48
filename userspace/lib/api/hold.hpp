// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lets a reference outlive the temporary handle that it came from.
//
// A member cannot tell that its object is a temporary unless it has an && overload, and an overload would
// break every program that takes the member's address. So each call that returns a reference keeps its record
// alive until the thread makes that call again, from the same place and at the same depth of the stack. By
// then the loop or the block that held the earlier reference has ended. The cost is one record for each such
// place.
#pragma once

#include <memory>
#include <utility>

namespace ibpma {

/// The return address and the stack frame of a call.
using CallSite = std::pair<const void*, const void*>;

void hold_for(CallSite site, std::shared_ptr<const void> owner) noexcept;

/// Call this from the public member itself, which must be noinline.
[[gnu::always_inline]] inline void hold(std::shared_ptr<const void> owner) noexcept {
    hold_for({__builtin_return_address(0), __builtin_frame_address(0)}, std::move(owner));
}

} // namespace ibpma
