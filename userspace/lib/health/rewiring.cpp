// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/rewiring.hpp"

#include <algorithm>
#include <tuple>

#include "health/hosts.hpp"

namespace ibpma::health {
namespace {

class Rewirer {
public:
    Rewirer(const std::vector<CableEnds>& wrong, const PortPointers& ports,
            const std::vector<std::optional<size_t>>& far)
        : wrong_(wrong),
          ports_(ports),
          far_(far),
          remedies_(wrong.size()),
          owners_(far.size()),
          reused_(far.size()) {
        for (size_t cable = 0; cable < wrong.size(); ++cable)
            for (const auto& end : wrong[cable])
                if (end)
                    owners_[*end] = cable;
    }

    std::vector<Remedy> run() && {
        std::vector<std::tuple<unsigned, size_t, size_t>> choices;
        // No plug is sent to a port that may not exist.
        for (size_t cable = 0; cable < wrong_.size(); ++cable)
            for (const size_t side : {0, 1})
                if (const auto from = plug_of(cable, side), to = wrong_[cable][1 - side]; from && to)
                    choices.emplace_back(distance(*from, *to), cable, side);
        std::ranges::sort(choices);
        for (const auto& [distance, cable, side] : choices)
            follow_chain(cable, side);

        for (size_t cable = 0; cable < wrong_.size(); ++cable) {
            find_swap(cable);
            for (const auto& end : wrong_[cable]) {
                if (end && far_[*end] && !reused_[*end])
                    remedies_[cable].unplugged.push_back(*end);
                else if (const auto mover = end && far_[*end] ? owners_[*far_[*end]] : std::nullopt;
                         mover && mover != cable && source_of(*mover) == end)
                    remedies_[cable].after.push_back(*mover);
            }
        }
        return std::move(remedies_);
    }

private:
    /// Where the other plug of the cable in this end is.
    std::optional<size_t> plug_of(size_t cable, size_t side) const {
        const auto& end = wrong_[cable][side];
        return end ? far_[*end] : std::nullopt;
    }

    /// The port out of which this cable's remedy takes a plug.
    std::optional<size_t> source_of(size_t cable) const {
        const auto side = remedies_[cable].staying;
        return side ? plug_of(cable, *side) : std::nullopt;
    }

    unsigned distance(size_t from, size_t to) const {
        const Node &a = *ports_[from]->node, &b = *ports_[to]->node;
        if (a.guid == b.guid)
            return 0;
        if (!host_of(a).empty() && host_of(a) == host_of(b))
            return 1;
        return a.is_switch != b.is_switch ? 4 : a.is_switch ? 2 : 3;
    }

    /// A plug that leaves a planned port makes way for that port's own.
    void follow_chain(size_t cable, size_t side) {
        for (auto from = plug_of(cable, side); from && !reused_[*from] && !remedies_[cable].staying;
             from = plug_of(cable, side)) {
            remedies_[cable].staying = side;
            reused_[*from] = reused_[far_[*from].value()] = true;
            const auto next = owners_[*from];
            if (!next)
                return;
            cable = *next;
            side = wrong_[cable][0] == from ? 1 : 0;
        }
    }

    void find_swap(size_t cable) {
        const auto side = remedies_[cable].staying;
        const auto from = source_of(cable);
        const auto other = from ? owners_[*from] : std::nullopt;
        const auto other_side = other ? remedies_[*other].staying : std::nullopt;
        if (side && other && other_side && wrong_[*other][1 - *other_side] == from &&
            plug_of(*other, *other_side) == wrong_[cable][1 - *side])
            remedies_[cable].swapped_with = other;
    }

    const std::vector<CableEnds>& wrong_;
    const PortPointers& ports_;
    const std::vector<std::optional<size_t>>& far_;
    std::vector<Remedy> remedies_;
    std::vector<std::optional<size_t>> owners_; // The wrong cable that each port is planned for.
    std::vector<bool> reused_;                  // The port's present cable has a plug to be moved.
};

} // namespace

std::vector<size_t> order_of_work(const std::vector<Remedy>& remedies, const std::vector<size_t>& wanted) {
    std::vector<size_t> order;
    std::vector<bool> begun(remedies.size());
    // A chain may be as long as the plan, so this keeps its own stack.
    for (std::vector<std::pair<size_t, bool>> stack; const size_t first : wanted) {
        for (stack.emplace_back(first, false); !stack.empty();) {
            const auto [cable, is_ready] = stack.back();
            stack.pop_back();
            if (is_ready)
                order.push_back(cable);
            if (begun[cable])
                continue;
            begun[cable] = true;
            begun[remedies[cable].swapped_with.value_or(cable)] = true;
            stack.emplace_back(cable, true);
            for (const size_t earlier : remedies[cable].after)
                stack.emplace_back(earlier, false);
        }
    }
    return order;
}

std::vector<Remedy> remedies_for(const std::vector<CableEnds>& wrong, const PortPointers& ports,
                                 const std::vector<std::optional<size_t>>& far) {
    return Rewirer(wrong, ports, far).run();
}

} // namespace ibpma::health
