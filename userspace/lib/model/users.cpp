// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/users.hpp"

#include <algorithm>
#include <utility>

namespace ibpma {

void OtherUsers::add(const Users& users, bool command_runs) {
    constexpr std::ptrdiff_t max_for_a_device = 256;
    if (doubt_.empty() && !users.faults.empty())
        doubt_ = users.faults.front().text();
    const std::set<std::string> had_unseen = std::exchange(with_unseen_, {});
    for (const User& user : users.processes) {
        if (!user.pid)
            with_unseen_.insert(user.device);
        const auto is_same = [&](const User& other) {
            return other.device == user.device && other.pid == user.pid;
        };
        if (user.is_descendant)
            own_.insert(user.pid.value_or(0));
        else if ((user.pid ? !own_.contains(*user.pid) : !command_runs || had_unseen.contains(user.device)) &&
                 std::ranges::none_of(others_, is_same) &&
                 std::ranges::count(others_, user.device, &User::device) < max_for_a_device)
            others_.push_back(user);
    }
}

bool OtherUsers::hold(const std::string& device) const {
    return std::ranges::count(others_, device, &User::device) != 0;
}

} // namespace ibpma
