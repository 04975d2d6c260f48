// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The module's sampler, facing a model PMA on a clock that only the test moves.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <vector>

extern "C" {
#include "sampler.h"
}

namespace ibpma::test {

constexpr u16 kBasicCaps = 0x9000;
constexpr u16 kExtendedCaps = 0x9200;
/// Stands for the 64-bit group among attributes.
constexpr u16 kGroup = 0xffff;

constexpr ibpma_quirk kStandard{.narrow = IBPMA_ALL, .wide = IBPMA_ALL, .can_clear = true};
constexpr ibpma_quirk kWrapping{.narrow = IBPMA_ALL, .narrow_fall = IBPMA_FALL_WRAP};
constexpr ibpma_quirk kMlx5{.narrow = IBPMA_GROUP,
                            .wide = IBPMA_ALL,
                            .narrow_is_register = true,
                            .can_clear = true,
                            .may_have_wide_group = true};
constexpr ibpma_quirk kFalling{.wide = IBPMA_TRAFFIC, .wide_fall = IBPMA_FALL_REBASE};

/// 0 for a counter that PortCounters lacks.
inline u64 narrow_max(unsigned id) {
    const ibpma_field field = ibpma_counter_field(id, false);
    return field.width == 0 ? 0 : ibpma_field_max(field);
}

class Model {
public:
    explicit Model(u16 caps, const ibpma_quirk& quirk = kStandard);
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;

    /// Returns the counters found.
    u32 probe(ibpma_clear_policy policy) { return ibpma_sampler_probe(&sampler, &quirk_, policy); }
    /// Both return whether an outside reset was seen.
    bool read() { return ibpma_sampler_read(&sampler); }
    bool poll() { return ibpma_sampler_poll(&sampler); }
    bool reprobe() { return ibpma_sampler_reprobe(&sampler); }
    u64 total(unsigned id) const { return ibpma_sampler_total(&sampler, id); }

    void count(unsigned id, u64 amount);

    ibpma_sampler sampler{};
    u64 now_ms = 1000;

    std::array<u64, IBPMA_NUM_COUNTERS> truth{};
    /// Since the last clear, before it is cut to the field's width.
    std::array<u64, IBPMA_NUM_COUNTERS> hardware{};
    /// The 64-bit error group, which a reset of `hardware` leaves alone.
    std::array<u64, IBPMA_NUM_COUNTERS> group{};
    /// If set, gives what firmware reports for a counter of the group instead.
    std::function<u64(unsigned id)> firmware;
    u32 caps2 = 0;
    /// Gets of these attributes fail, with `error`.
    std::set<u16> failing;
    int error = -EIO;
    /// The counters that a Set really clears.
    u32 obeys = IBPMA_ALL;
    /// Runs before each query is answered.
    std::function<void(ibpma_method)> on_query;

    std::vector<u64> get_times;
    int group_reads = 0;
    int sets = 0;
    std::vector<std::string> warnings;

private:
    static Model& of(ibpma_pma* pma);
    int answer(ibpma_method method, u16 attr_id, u8* data);
    int read_group(u64* readings);

    struct Ops : ibpma_pma_ops {
        Model* model;
    } ops_;
    u16 caps_;
    ibpma_quirk quirk_;
};

} // namespace ibpma::test
