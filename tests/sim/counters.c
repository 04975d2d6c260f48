// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The true counts of a port, behind whatever its PMA shows of them. */
#include <linux/math64.h>

#include "sim.h"

#define COUNTER_NAME(id, name, ...) name,

static const char * const pma_names[] = { IBPMA_COUNTERS(COUNTER_NAME) };

const struct sim_lane_set sim_lane_sets[SIM_LANE_SETS] = {
	{ "vl", "packets", 0x19, 16, 20 },
	{ "vl", "data", 0x1a, 32, 21 },
	{ "vl", "xmit_wait", 0x1c, 16, 23 },
	{ "sl", "xmit_data", 0x36, 32, 55 },
	{ "sl", "rcv_data", 0x37, 32, 56 },
};

/* @name holds SIM_NAME_SIZE. */
void sim_counter_name(const struct sim_device *sim, unsigned int id, char *name)
{
	if (id < SIM_FIRST_LANE) {
		strscpy(name, pma_names[id], SIM_NAME_SIZE);
	} else if (id < SIM_FIRST_DRIVER) {
		const struct sim_lane_set *set = &sim_lane_sets[(id - SIM_FIRST_LANE) / SIM_LANES];

		snprintf(name, SIM_NAME_SIZE, "%s%u_%s", set->unit,
			 (id - SIM_FIRST_LANE) % SIM_LANES, set->quantity);
	} else {
		strscpy(name, sim->descs[id - SIM_FIRST_DRIVER].name, SIM_NAME_SIZE);
	}
}

/* From the end, so that the driver's counter wins a clash. */
int sim_find_counter(const struct sim_device *sim, const char *name)
{
	int id = SIM_FIRST_DRIVER + sim->num_descs;
	char candidate[SIM_NAME_SIZE];

	while (--id >= 0) {
		sim_counter_name(sim, id, candidate);
		if (!strcmp(candidate, name))
			break;
	}
	return id;
}

u64 sim_count(const struct sim_port *port, unsigned int id, u64 now)
{
	const struct sim_counter *counter = &port->counters[id];

	if (!counter->per_second)
		return counter->count;
	return counter->count +
	       mul_u64_u64_div_u64(counter->per_second, now - port->since, NSEC_PER_SEC);
}

/* Brings the running counters up to now, so that their rates can change. */
void sim_settle(struct sim_port *port)
{
	u64 now = ktime_get_ns();
	unsigned int id;

	for (id = 0; id < SIM_NUM_COUNTERS; id++)
		port->counters[id].count = sim_count(port, id, now);
	port->since = now;
}
