// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The totals under any interleaving of traffic, reads, clears, resets, wraps and failures.
// RC_PARAMS in the environment replaces the fixed seed.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>
#include <utility>

#include "model.hpp"

namespace ibpma::test {
namespace {

[[maybe_unused]] const int kSeeded = setenv("RC_PARAMS", "seed=1 max_success=400 max_size=150", 0);

// One of each width, and two that are cleared together.
constexpr std::array kIds{IBPMA_RCV_DATA,     IBPMA_XMIT_PACKETS, IBPMA_XMIT_WAIT,
                          IBPMA_SYMBOL_ERROR, IBPMA_LINK_DOWNED,  IBPMA_LOCAL_LINK_INTEGRITY_ERRORS};

template <typename T>
T pick(T end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(0, end));
}

u64 narrow_max(unsigned id) {
    return ibpma_field_max(ibpma_counter_field(id, false));
}

// A port of a random kind, under a random policy.
struct Trial {
    Trial() : model(kind == 1 || kind == 2 || kind == 4 ? kExtendedCaps : kBasicCaps, quirk()) {
        model.caps2 = kind == 2 ? 0x2 : 0;
        for (const unsigned id : kIds)
            model.count(id, pick(narrow_max(id) / 2));
        counters = model.probe(static_cast<ibpma_clear_policy>(pick(3)));
    }

    const ibpma_quirk& quirk() const { return kind == 3 ? kWrapping : kind == 4 ? kFalling : kStandard; }
    bool wraps() const { return kind == 3; }
    bool is_wide(unsigned id) const { return (model.sampler.wide.counters >> id & 1) != 0; }

    void fail_at_random() {
        model.failing.clear();
        for (const u16 attr : {IBPMA_ATTR_COUNTERS, IBPMA_ATTR_COUNTERS_EXT})
            if (pick(5) == 0)
                model.failing.insert(attr);
        model.obeys = pick(4) == 0 ? pick(IBPMA_ALL) : IBPMA_ALL;
    }

    std::vector<unsigned> ids() const {
        std::vector<unsigned> found;
        for (const unsigned id : kIds)
            if ((counters >> id & 1) != 0)
                found.push_back(id);
        return found;
    }

    const int kind = pick(5);
    Model model;
    u32 counters = 0;
    const int steps = *rc::gen::inRange(1, 40);
};

RC_GTEST_PROP(Totals, NeverFallAndNeverExceedTheTruth, ()) {
    Trial trial;
    Model& model = trial.model;
    // Anything can happen before any query, even between a Get and its Set.
    model.on_query = [&](ibpma_method) {
        const unsigned id = *rc::gen::elementOf(kIds);
        model.count(id, pick(narrow_max(id) << pick(3)));
        // No PMA that wraps can be reset, and there a reset would pass for a wrap.
        if (!trial.wraps() && pick(4) == 0)
            model.hardware[id] = trial.kind == 4 ? pick(model.hardware[id] + 1) : 0;
        model.now_ms += pick(300);
        trial.fail_at_random();
    };

    std::array<u64, IBPMA_NUM_COUNTERS> before{};
    u32 lossy = 0;
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(1000);
        pick(2) == 0 ? model.read() : model.poll();
        for (const unsigned id : trial.ids()) {
            RC_ASSERT(model.total(id) >= before[id]);
            RC_ASSERT(model.total(id) <= model.truth[id]);
            before[id] = model.total(id);
        }
        RC_ASSERT(((lossy | model.sampler.saturated) & ~model.sampler.lossy) == 0U);
        lossy = model.sampler.lossy;
    }
}

// Only counts that arrive during a clear, or before an outside reset, go unmarked.
RC_GTEST_PROP(Totals, AreExactOrMarked, ()) {
    Trial trial;
    Model& model = trial.model;
    model.on_query = [&](ibpma_method) { trial.fail_at_random(); };

    for (int step = 0; step < trial.steps; ++step) {
        // What wraps is bound by the link: a 100 Gb/s one fills a counter in 1374 ms.
        const u64 elapsed_ms = pick(2000);
        model.now_ms += elapsed_ms;
        for (const unsigned id : kIds)
            model.count(id, pick(trial.wraps() ? narrow_max(id) * elapsed_ms / 1375 + 1 : narrow_max(id)));

        RC_ASSERT_FALSE(model.read());
        for (const unsigned id : trial.ids())
            if (((model.sampler.lossy | model.sampler.stale) >> id & 1) == 0)
                RC_ASSERT(model.total(id) == model.truth[id]);
    }
}

RC_GTEST_PROP(Totals, AreExactAndUnmarkedWhenNothingWasLost, ()) {
    Trial trial;
    Model& model = trial.model;
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(600);
        model.obeys = pick(4) == 0 ? pick(IBPMA_ALL) : IBPMA_ALL;
        bool reset = false;
        for (const unsigned id : trial.ids()) {
            u64& hardware = model.hardware[id];
            if (trial.kind < 3 && hardware > 0 && pick(5) == 0) {
                // Straight after a read, and seen before it grows back.
                model.count(id, pick(std::exchange(hardware, 0)));
                reset = true;
            } else if (trial.wraps() || trial.is_wide(id)) {
                model.count(id, pick(narrow_max(id) + 1));
            } else {
                model.count(id, pick(narrow_max(id) - hardware));
            }
        }

        RC_ASSERT(model.read() == reset);
        for (const unsigned id : trial.ids())
            RC_ASSERT(model.total(id) == model.truth[id]);
        RC_ASSERT((model.sampler.lossy | model.sampler.stale) == 0U);
    }
}

} // namespace
} // namespace ibpma::test
