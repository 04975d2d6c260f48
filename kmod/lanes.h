/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counters per virtual lane and per service level. They are never cleared. */
#ifndef IBPMA_LANES_H
#define IBPMA_LANES_H

#include "pma.h"
#include "total.h"

#define IBPMA_LANE_SETS		5
#define IBPMA_LANES_PER_SET	16

/* The value of a lane that is stuck or stale, since no mask covers lanes. */
#define IBPMA_LANE_UNKNOWN	U64_MAX

/* One attribute. Lane n of it is named "<unit><n>_<quantity>". */
struct ibpma_lane_set {
	const char *unit;
	const char *quantity;
	struct ibpma_attr attr;
	u8 width;
	u8 count;
	bool found;
	bool unprobed;	/* the PMA has not yet said whether it has the attribute */
	bool stale;
	struct ibpma_total totals[IBPMA_LANES_PER_SET];
};

struct ibpma_lanes {
	struct ibpma_attr samples_control;
	struct ibpma_lane_set sets[IBPMA_LANE_SETS];
};

void ibpma_lanes_init(struct ibpma_lanes *lanes, u8 data_vls);
bool ibpma_lanes_unprobed(const struct ibpma_lanes *lanes);
void ibpma_lanes_probe(struct ibpma_lanes *lanes, struct ibpma_pma *pma, bool samples_only);
bool ibpma_lanes_read(struct ibpma_lanes *lanes, struct ibpma_pma *pma);
u64 ibpma_lane_value(const struct ibpma_lane_set *set, unsigned int lane);

#endif /* IBPMA_LANES_H */
