// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the property tests share. RC_PARAMS in the environment replaces the fixed seed.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

#include "model.hpp"

namespace ibpma::test {

[[maybe_unused]] inline const int kSeeded = setenv("RC_PARAMS", "seed=1 max_success=400 max_size=150", 0);

template <typename T>
T pick(T end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(0, end));
}

/// What one reading of a port is to the next: its increases are right, or the reader can tell.
class Intervals {
public:
    explicit Intervals(const Model& model) : model_(model) { start(); }

    void check(const std::vector<unsigned>& ids) {
        const ibpma_sampler& now = model_.sampler;
        const u32 marked = (now.losses > was_.losses ? now.lossy : 0) | now.saturated | was_.saturated |
                           now.stale | was_.stale;
        for (const unsigned id : ids) {
            const u64 before = ibpma_sampler_total(&was_, id);
            RC_LOG() << id << ": " << model_.total(id) << " of " << model_.truth[id] << ", narrow "
                     << model_.hardware[id] << ", wide " << model_.group[id] << "\n";
            RC_ASSERT(model_.total(id) >= before);
            RC_ASSERT(model_.total(id) <= model_.truth[id]);
            if ((marked >> id & 1) == 0)
                RC_ASSERT(model_.total(id) - before == model_.truth[id] - truth_[id]);
            if (((now.lossy | now.stale) >> id & 1) == 0)
                RC_ASSERT(model_.total(id) == model_.truth[id]);
        }
        start();
    }

private:
    void start() {
        was_ = model_.sampler;
        truth_ = model_.truth;
    }

    const Model& model_;
    ibpma_sampler was_{};
    std::array<u64, IBPMA_NUM_COUNTERS> truth_{};
};

} // namespace ibpma::test
