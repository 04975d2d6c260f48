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

// Only counts that arrive during one of our own clears go unmarked.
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
        for (const unsigned id : trial.ids()) {
            const bool can_stick = !trial.wraps() && !trial.is_wide(id);
            model.count(id, pick(can_stick ? narrow_max(id) - model.hardware[id] : narrow_max(id) + 1));
        }

        RC_ASSERT_FALSE(model.read());
        for (const unsigned id : trial.ids())
            RC_ASSERT(model.total(id) == model.truth[id]);
        RC_ASSERT((model.sampler.lossy | model.sampler.stale | model.sampler.losses) == 0U);
    }
}

// What one reading of a port is to the next: its increases are right, or the reader can tell.
class Intervals {
public:
    explicit Intervals(const Model& model) : model_(model) { start(); }

    void check(const std::vector<unsigned>& ids) {
        const ibpma_sampler& now = model_.sampler;
        const u32 marked = (now.losses > was_.losses ? now.lossy : 0) | now.saturated | was_.saturated |
                           now.stale | was_.stale;
        for (const unsigned id : ids) {
            RC_LOG() << id << ": " << model_.total(id) << " of " << model_.truth[id] << "\n";
            RC_ASSERT(model_.total(id) >= was_.totals[id].value);
            RC_ASSERT(model_.total(id) <= model_.truth[id]);
            if ((marked >> id & 1) == 0)
                RC_ASSERT(model_.total(id) - was_.totals[id].value == model_.truth[id] - truth_[id]);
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

RC_GTEST_PROP(Intervals, AreExactOrMarkedHoweverManyLossesCameBefore, ()) {
    Trial trial;
    Model& model = trial.model;
    RC_PRE(trial.kind < 3);
    Intervals intervals(model);
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(600);
        for (const unsigned id : trial.ids()) {
            const u64 reading = model.sampler.totals[id].reading;
            model.count(id, pick(narrow_max(id) << pick(2)));
            // No reader can see a reset of a counter that has grown back.
            if (reading > 0 && pick(5) == 0) {
                model.hardware[id] = 0;
                model.count(id, pick(reading));
            }
        }
        model.read();
        intervals.check(trial.ids());
    }
}

const std::vector<unsigned> kGroupIds{IBPMA_XMIT_WAIT, IBPMA_SYMBOL_ERROR, IBPMA_LINK_DOWNED,
                                      IBPMA_LOCAL_LINK_INTEGRITY_ERRORS};

struct GroupTrial {
    GroupTrial() { model.sampler.crosscheck.source = IBPMA_SOURCE_UNTESTED; }

    void count_at_random() {
        for (const unsigned id : kGroupIds)
            if (pick(2) == 0)
                model.count(id, pick(pick(3) == 0 ? 4 * narrow_max(id) : 5));
    }

    Model model{kExtendedCaps, kMlx5};
    const int steps = *rc::gen::inRange(1, 40);
};

RC_GTEST_PROP(WideGroup, ThatWorksIsNeverDistrustedWhileCountersRun, ()) {
    GroupTrial trial;
    Model& model = trial.model;
    trial.count_at_random();
    model.on_query = [&](ibpma_method) { trial.count_at_random(); };
    model.probe(IBPMA_CLEAR_TRAFFIC);
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(30000);
        RC_ASSERT_FALSE(model.read());
        RC_ASSERT(model.sampler.crosscheck.active);
        RC_ASSERT(model.sampler.crosscheck.doubts == 0);
    }

    model.on_query = nullptr;
    model.now_ms += 60000;
    model.read();
    for (const unsigned id : kGroupIds)
        RC_ASSERT(model.total(id) == model.truth[id]);
    RC_ASSERT(model.sets == 0);
}

RC_GTEST_PROP(WideGroup, GivesExactOrMarkedIntervalsThroughRefusalsAndCopies, ()) {
    GroupTrial trial;
    Model& model = trial.model;
    if (pick(3) == 0)
        model.firmware = [&](unsigned id) { return std::min(model.hardware[id], narrow_max(id)); };
    trial.count_at_random();
    model.probe(static_cast<ibpma_clear_policy>(pick(3)));
    Intervals intervals(model);
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(20000);
        model.failing.clear();
        for (const u16 attr : {IBPMA_ATTR_WIDE_ERRORS, IBPMA_ATTR_COUNTERS})
            if (pick(6) == 0)
                model.failing.insert(attr);
        trial.count_at_random();
        model.read();
        intervals.check(kGroupIds);
    }
}

RC_GTEST_PROP(WideGroup, NeverTakesATotalAboveTheTruthThroughResets, ()) {
    GroupTrial trial;
    Model& model = trial.model;
    model.probe(static_cast<ibpma_clear_policy>(pick(3)));
    model.on_query = [&](ibpma_method) {
        trial.count_at_random();
        const int reset = pick(20);
        if (reset == 0 || reset == 1)
            model.hardware = {};
        if (reset == 1 || reset == 2)
            model.group = {};
    };
    std::array<u64, IBPMA_NUM_COUNTERS> before{};
    for (int step = 0; step < trial.steps; ++step) {
        model.now_ms += pick(30000);
        pick(8) == 0 ? model.reprobe() : model.read();
        for (const unsigned id : kGroupIds) {
            RC_ASSERT(model.total(id) >= std::exchange(before[id], model.total(id)));
            RC_ASSERT(model.total(id) <= model.truth[id]);
        }
    }
}

} // namespace
} // namespace ibpma::test
