// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model.hpp"

#include <algorithm>

namespace ibpma::test {
namespace {

struct Position {
    unsigned offset, width, select, wide_offset;
};

#define POSITION(id, name, offset, width, select, wide_offset, wide_select) \
    Position{offset, width, select, wide_offset},
constexpr std::array kPositions{IBPMA_COUNTERS(POSITION)};

void put(u8* data, unsigned offset, unsigned width, u64 value) {
    for (unsigned bit = offset + width; bit-- > offset; value >>= 1)
        data[bit / 8] |= (value & 1) << (7 - bit % 8);
}

} // namespace

Model::Model(u16 caps, const ibpma_quirk& quirk) : caps_(caps), quirk_(quirk) {
    ops_.model = this;
    ops_.call = [](ibpma_pma* pma, ibpma_method method, u16 id) {
        return of(pma).answer(method, id, pma->data);
    };
    ops_.read_group = [](ibpma_pma* pma, u64* readings) { return of(pma).read_group(readings); };
    ops_.now_ms = [](ibpma_pma* pma) { return of(pma).now_ms; };
    ops_.warn = [](ibpma_pma* pma, const char* name, const char* problem) {
        of(pma).warnings.push_back(std::string(name) + " " + problem);
    };
    sampler.pma.ops = &ops_;
    sampler.pma.port_num = 1;
    sampler.has_group = quirk.may_have_wide_group;
    sampler.crosscheck.source = sampler.has_group ? IBPMA_SOURCE_UNTESTED : IBPMA_SOURCE_PMA;
}

Model& Model::of(ibpma_pma* pma) {
    return *static_cast<const Ops*>(pma->ops)->model;
}

void Model::count(unsigned id, u64 amount) {
    truth.at(id) += amount;
    hardware.at(id) += amount;
    group.at(id) += amount;
}

int Model::read_group(u64* readings) {
    if (on_query)
        on_query(IBPMA_GET);
    get_times.push_back(now_ms);
    ++group_reads;
    for (unsigned id = 0; id < IBPMA_GROUP_FIELDS; ++id)
        readings[id] = failing.contains(kGroup) ? 0xeeee : firmware ? firmware(id) : group[id];
    return failing.contains(kGroup) ? error : 0;
}

int Model::answer(ibpma_method method, u16 attr_id, u8* data) {
    if (on_query)
        on_query(method);

    if (method == IBPMA_SET) {
        ++sets;
        const u32 select = data[18] << 16 | data[2] << 8 | data[3];
        for (unsigned id = 0; id < IBPMA_NUM_COUNTERS; ++id)
            if (kPositions[id].width != 0 && (select >> kPositions[id].select & obeys >> id & 1) != 0)
                hardware[id] = 0;
        return 0;
    }

    get_times.push_back(now_ms);
    // What a failed query leaves behind must not be used.
    std::fill_n(data, IBPMA_ATTR_SIZE, failing.contains(attr_id) ? 0xee : 0);
    if (failing.contains(attr_id))
        return error;

    if (attr_id == IBPMA_ATTR_CLASS_PORT_INFO) {
        put(data, 16, 16, caps_);
        put(data, 32, 27, caps2);
        return 0;
    }
    for (unsigned id = 0; id < IBPMA_NUM_COUNTERS; ++id) {
        const Position& position = kPositions[id];
        if (attr_id == IBPMA_ATTR_COUNTERS_EXT)
            put(data, position.wide_offset, 64, hardware[id]);
        else if (quirk_.narrow_fall == IBPMA_FALL_WRAP)
            put(data, position.offset, position.width, hardware[id]);
        else
            put(data, position.offset, position.width,
                std::min(hardware[id], (u64{1} << position.width) - 1));
    }
    return 0;
}

} // namespace ibpma::test
