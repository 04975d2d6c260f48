// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lanes.h"

#define EVERY_OPCODE	0xff

static const struct ibpma_field option_mask = { 96, 64 };
static const struct ibpma_field samples_only_option_mask = { 576, 64 };

static const struct lane_kind {
	const char *unit;
	const char *quantity;
	struct ibpma_attr attr;
	u8 width;
	u8 option_bit;
} kinds[IBPMA_LANE_SETS] = {
	{ "vl", "xmit_wait", { "PortVLXmitWaitCounters", 0x1c }, 16, 23 },
	{ "vl", "data", { "PortVLOpData", 0x1a, EVERY_OPCODE }, 32, 21 },
	{ "vl", "packets", { "PortVLOpPackets", 0x19, EVERY_OPCODE }, 16, 20 },
	{ "sl", "xmit_data", { "PortXmitDataSL", 0x36 }, 32, 55 },
	{ "sl", "rcv_data", { "PortRcvDataSL", 0x37 }, 32, 56 },
};

static struct ibpma_field lane_field(const struct ibpma_lane_set *set, unsigned int lane)
{
	return (struct ibpma_field){ 32 + lane * set->width, set->width };
}

/* Returns whether a lane fell. */
static bool accumulate(struct ibpma_lane_set *set, const u8 *data)
{
	unsigned int lane;
	bool fell = false;

	for (lane = 0; lane < set->count; lane++) {
		struct ibpma_field field = lane_field(set, lane);

		fell |= ibpma_total_advance(&set->totals[lane], ibpma_field_get(data, field),
					    ibpma_field_max(field), IBPMA_FALL_RESET);
	}
	return fell;
}

/* Prepares zeroed @lanes for ibpma_lanes_probe(). Lanes that stay zeroed are never queried. */
void ibpma_lanes_init(struct ibpma_lanes *lanes, u8 data_vls)
{
	unsigned int i;

	lanes->samples_control.name = "PortSamplesControl";
	lanes->samples_control.id = IBPMA_ATTR_SAMPLES_CONTROL;
	for (i = 0; i < IBPMA_LANE_SETS; i++) {
		const struct lane_kind *kind = &kinds[i];
		struct ibpma_lane_set *set = &lanes->sets[i];

		set->unit = kind->unit;
		set->quantity = kind->quantity;
		set->attr = kind->attr;
		set->width = kind->width;
		set->count = strcmp(kind->unit, "vl") ? IBPMA_LANES_PER_SET : data_vls;
		set->unprobed = true;
	}
}

bool ibpma_lanes_unprobed(const struct ibpma_lanes *lanes)
{
	unsigned int i;

	for (i = 0; i < IBPMA_LANE_SETS; i++)
		if (lanes->sets[i].unprobed)
			return true;
	return false;
}

/* The options that count all the time, from a reply to PortSamplesControl. */
static u64 counting_options(const struct ibpma_pma *pma, bool samples_only)
{
	u64 options = pma->echoed ? ibpma_field_get(pma->data, option_mask) : 0;

	if (samples_only)
		options &= ~ibpma_field_get(pma->data, samples_only_option_mask);
	return options;
}

/*
 * Probes the sets that are still unprobed. Success alone does not show that an
 * optional attribute exists. The reply must name it, and OptionMask, if the PMA
 * has one, must list it. @samples_only is the capability bit of that name.
 */
void ibpma_lanes_probe(struct ibpma_lanes *lanes, struct ibpma_pma *pma, bool samples_only)
{
	unsigned int i;
	u64 options;
	int err;

	if (!ibpma_lanes_unprobed(lanes))
		return;
	err = ibpma_pma_probe(pma, &lanes->samples_control);
	if (err && err != -EOPNOTSUPP)
		return;
	options = err ? U64_MAX : counting_options(pma, samples_only);

	for (i = 0; i < IBPMA_LANE_SETS; i++) {
		struct ibpma_lane_set *set = &lanes->sets[i];

		if (!set->unprobed)
			continue;
		err = -EOPNOTSUPP;
		if (options & BIT_ULL(kinds[i].option_bit))
			err = ibpma_pma_probe(pma, &set->attr);
		set->unprobed = err && err != -EOPNOTSUPP;
		set->found = !err && pma->echoed;
		if (set->found)
			accumulate(set, pma->data);
	}
}

/* Returns whether someone has reset a lane. */
bool ibpma_lanes_read(struct ibpma_lanes *lanes, struct ibpma_pma *pma)
{
	bool reset = false;
	unsigned int i;

	for (i = 0; i < IBPMA_LANE_SETS; i++) {
		struct ibpma_lane_set *set = &lanes->sets[i];

		if (!set->found)
			continue;
		set->stale = !ibpma_pma_get(pma, &set->attr);
		if (!set->stale)
			reset |= accumulate(set, pma->data);
	}
	return reset;
}

u64 ibpma_lane_value(const struct ibpma_lane_set *set, unsigned int lane)
{
	const struct ibpma_total *total = &set->totals[lane];

	if (set->stale || total->reading == ibpma_field_max(lane_field(set, lane)))
		return IBPMA_LANE_UNKNOWN;
	return total->value;
}
