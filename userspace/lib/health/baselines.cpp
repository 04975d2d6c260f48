// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/baselines.hpp"

#include <algorithm>

namespace ibpma::health {
namespace {

Baseline renumbered(Baseline baseline, const std::pair<CounterId, std::uint64_t>& number) {
    std::tie(baseline.id, baseline.number) = number;
    return baseline;
}

} // namespace

Baselines::Baselines(const std::vector<Baseline>& list) {
    numbers_.reserve(list.size());
    for (const Baseline& baseline : list) {
        numbers_.emplace_back(baseline.id, baseline.number);
        if (runs_.empty() || renumbered(runs_.back().first, numbers_.back()) != baseline)
            runs_.emplace_back(baseline, 0);
        runs_.back().second = numbers_.size();
    }
}

void Baselines::add_run(Baseline first, const Numbers& numbers) {
    numbers_.insert(numbers_.end(), numbers.begin(), numbers.end());
    runs_.emplace_back(std::move(first), numbers_.size());
}

std::vector<Baseline> Baselines::list() const {
    std::vector<Baseline> all;
    all.reserve(numbers_.size());
    for (const auto& [first, end] : runs_)
        while (all.size() < end)
            all.push_back(renumbered(first, numbers_[all.size()]));
    return all;
}

std::optional<Baseline> Baselines::find(std::string_view counter) const {
    const auto found =
        std::ranges::find_if(numbers_, [&](const auto& each) { return each.first->name == counter; });
    const auto index = static_cast<size_t>(found - numbers_.begin());
    for (const auto& [first, end] : runs_)
        if (index < end)
            return renumbered(first, *found);
    return std::nullopt;
}

} // namespace ibpma::health
