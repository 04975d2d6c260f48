// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The totals under any interleaving of traffic, reads, clears, resets, wraps and failures.
#include "property.hpp"

namespace ibpma::test {
namespace {

// One of each width, and two that are cleared together.
constexpr std::array kIds{IBPMA_RCV_DATA,     IBPMA_XMIT_PACKETS, IBPMA_XMIT_WAIT,
                          IBPMA_SYMBOL_ERROR, IBPMA_LINK_DOWNED,  IBPMA_LOCAL_LINK_INTEGRITY_ERRORS};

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

RC_GTEST_PROP(Totals, AreExactOrMarked, ()) {
    Trial trial;
    Model& model = trial.model;
    model.on_query = [&](ibpma_method method) {
        trial.fail_at_random();
        if (method == IBPMA_SET && (model.sampler.clearing & IBPMA_BIT(RCV_DATA)) != 0)
            model.count(IBPMA_RCV_DATA, 1);
    };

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

RC_GTEST_PROP(Totals, AreExactAndMarkedOnlyByAClearWhenNothingWasLost, ()) {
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
        RC_ASSERT((model.sampler.stale | model.sampler.losses) == 0U);
        RC_ASSERT((model.sampler.lossy != 0) == (model.sampler.clears != 0));
    }
}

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

} // namespace
} // namespace ibpma::test
