// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The totals of a port with a 64-bit group, while its fields are reset, stick and break.
#include "property.hpp"

namespace ibpma::test {
namespace {

// One of each width.
const std::vector<unsigned> kFields{IBPMA_XMIT_WAIT, IBPMA_SYMBOL_ERROR, IBPMA_LINK_DOWNED,
                                    IBPMA_LOCAL_LINK_INTEGRITY_ERRORS};

void count_at_random(Model& model) {
    for (const unsigned id : kFields)
        if (pick(2) == 0)
            model.count(id, pick(pick(3) == 0 ? 4 * narrow_max(id) : 5));
}

u64 narrow_reading(const Model& model, unsigned id) {
    return std::min(model.hardware[id], narrow_max(id));
}

// Anything may happen to it but what no reader could see, which Documentation/module.rst lists.
class FaultyPort {
public:
    FaultyPort() {
        for (const unsigned id : kFields)
            if (pick(6) == 0)
                faults_[id] = Fault::copy;
        model.firmware = [this](unsigned id) { return field(id); };
        count_at_random(model);
        // Traffic then starts narrow, and changes its source later.
        if (pick(2) == 0)
            model.failing = {IBPMA_ATTR_COUNTERS_EXT};
        model.probe(static_cast<ibpma_clear_policy>(pick(3)));
    }

    void step(Intervals& intervals) {
        const auto read = [&] {
            model.now_ms += 10000 + pick(60000);
            model.read();
            intervals.check(kFields);
        };
        model.failing.clear();
        if (const unsigned id = *rc::gen::elementOf(kFields); pick(4) == 0) {
            junk_ = 0;
            change_field(id, read);
        }

        for (const u16 attr : {kGroup, u16{IBPMA_ATTR_COUNTERS}})
            if (pick(8) == 0)
                model.failing.insert(attr);
        junk_ = pick(12) == 0 ? (junk_ + (u64{1} << 40)) | (pick(u64{2}) << 62) : 0;
        count_at_random(model);
        model.count(IBPMA_RCV_DATA, pick(1000));
        if (pick(3) == 0 && !model.failing.contains(IBPMA_ATTR_COUNTERS))
            reset();
        if (pick(8) == 0) {
            ibpma_sampler_forgive(&model.sampler);
            model.reprobe();
        }
        read();
        if (((model.sampler.lossy | model.sampler.stale) & IBPMA_BIT(RCV_DATA)) == 0)
            RC_ASSERT(model.total(IBPMA_RCV_DATA) == model.truth[IBPMA_RCV_DATA]);
    }

    static constexpr ibpma_quirk kQuirk{
        .narrow = IBPMA_ALL, .wide = IBPMA_ALL, .can_clear = true, .may_have_wide_group = true};
    Model model{kExtendedCaps, kQuirk};

private:
    enum class Fault : std::uint8_t { none, copy, frozen, racing, huge };

    u64 field(unsigned id) const {
        switch (faults_[id]) {
            case Fault::copy:
                return narrow_reading(model, id);
            case Fault::frozen:
                return frozen_at_[id];
            case Fault::racing:
                return model.group[id] + (u64{1} << 48) * model.group_reads;
            case Fault::huge:
                return (u64{1} << 63) + model.group[id];
            default:
                return model.group[id] + junk_;
        }
    }

    void change_field(unsigned id, const std::function<void()>& read) {
        if (faults_[id] != Fault::none) {
            faults_[id] = faults_[id] == Fault::copy ? Fault::copy : Fault::none;
            return;
        }
        if (pick(3) == 0) {
            faults_[id] = Fault::huge;
            return;
        }
        // These show only against a narrow counter that can still count, and has caught up with its field.
        ibpma_sampler_forgive(&model.sampler);
        read();
        read();
        if (model.hardware[id] + 1 >= narrow_max(id) || !model.sampler.crosscheck.comparable)
            return;
        faults_[id] = pick(3) == 0 ? Fault::racing : Fault::frozen;
        frozen_at_[id] = pick(2) == 0 ? 0 : model.group[id];
        model.count(id, 1);
        read();
    }

    void reset() {
        const unsigned witness = *rc::gen::elementOf(kFields);
        const int widths = pick(4);
        if (widths == 0) {
            model.group = {};
            model.now_ms += 60000; // So that it is read before it grows back.
            return;
        }
        if (model.sampler.totals[witness].reading == 0)
            return;
        for (const unsigned id : kFields) {
            const u64 wide = model.sampler.crosscheck.fields[id].wide;
            const u64 narrow = model.sampler.totals[id].reading;
            model.hardware[id] = 0;
            if (widths == 1)
                model.group[id] = 0;
            // One counter must stay below its last reading, and none may come back to exactly that.
            model.count(id, pick(id == witness ? narrow : pick(2) == 0 ? 5 : 2 * narrow_max(id)));
            while (id != witness && (model.hardware[id] == narrow || model.group[id] == wide))
                model.count(id, 1);
        }
    }

    std::array<Fault, IBPMA_GROUP_FIELDS> faults_{};
    std::array<u64, IBPMA_GROUP_FIELDS> frozen_at_{};
    u64 junk_ = 0; // Added to every field that is sound.
};

RC_GTEST_PROP(WideGroup, EveryTotalIsExactOrMarked, ()) {
    FaultyPort port;
    Intervals intervals(port.model);
    for (int steps = *rc::gen::inRange(1, 40); steps > 0; --steps)
        port.step(intervals);
}

RC_GTEST_PROP(WideGroup, ThatIsHonestKeepsWaitExactWhateverAManagerClears, ()) {
    Model model(kExtendedCaps, kMlx5);
    model.count(IBPMA_XMIT_WAIT, 1 + pick(1000));
    model.probe(IBPMA_CLEAR_NEVER);
    for (int steps = *rc::gen::inRange(1, 40); steps > 0; --steps) {
        for (int sweeps = pick(3); sweeps > 0; --sweeps) {
            count_at_random(model);
            // A bad cable moves most fields, and wait with them.
            for (unsigned id = pick(3) == 0 ? 0 : IBPMA_GROUP_FIELDS; id < IBPMA_GROUP_FIELDS; ++id)
                model.count(id, id == IBPMA_XMIT_WAIT ? narrow_max(id) : 1 + pick(3));
            model.hardware = {};
        }
        count_at_random(model);
        model.now_ms += 60000;
        model.read();
        RC_ASSERT(model.total(IBPMA_XMIT_WAIT) == model.truth[IBPMA_XMIT_WAIT]);
    }
}

RC_GTEST_PROP(WideGroup, ThatHasAgreedStaysExactAndUnmarkedWhileCountersRun, ()) {
    Model model(kExtendedCaps, kMlx5);
    for (const unsigned id : kFields)
        model.count(id, pick(4) == 0 ? 2 * narrow_max(id) : 1);
    model.probe(IBPMA_CLEAR_NEVER);
    model.on_query = [&](ibpma_method) {
        for (const unsigned id : {IBPMA_XMIT_WAIT, IBPMA_SYMBOL_ERROR})
            model.count(id, pick(3) == 0 ? pick(narrow_max(id) / 300) : 0);
    };
    for (int steps = *rc::gen::inRange(1, 80); steps > 0; --steps) {
        model.now_ms += pick(30000);
        RC_ASSERT_FALSE(model.read());
        for (const unsigned id : kFields)
            RC_ASSERT(model.total(id) <= model.truth[id]);
    }

    model.on_query = nullptr;
    model.read();
    for (const unsigned id : kFields)
        RC_ASSERT(model.total(id) == model.truth[id]);
    RC_ASSERT(model.sampler.lossy == 0U);
}

RC_GTEST_PROP(WideGroup, NeverTakesATotalAboveTheTruthThoughResetsComeBetweenQueries, ()) {
    Model model(kExtendedCaps, kMlx5);
    const bool resets_reach_group = pick(2) == 0;
    model.probe(static_cast<ibpma_clear_policy>(pick(3)));
    model.on_query = [&](ibpma_method) {
        count_at_random(model);
        if (pick(10) != 0)
            return;
        model.hardware = {};
        if (resets_reach_group)
            model.group = {};
    };
    std::array<u64, IBPMA_NUM_COUNTERS> before{};
    for (int steps = *rc::gen::inRange(1, 40); steps > 0; --steps) {
        model.now_ms += pick(30000);
        model.read();
        for (const unsigned id : kFields) {
            RC_ASSERT(model.total(id) >= std::exchange(before[id], model.total(id)));
            // An error's field that falls is taken for dead, so that it hides nothing.
            if (id == IBPMA_XMIT_WAIT || !resets_reach_group)
                RC_ASSERT(model.total(id) <= model.truth[id]);
        }
    }
}

} // namespace
} // namespace ibpma::test
