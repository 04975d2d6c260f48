// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a port publishes: names, their order, and each one's value. */
#include <linux/slab.h>

#include "params.h"
#include "port.h"

#define COUNTER_NAME(id, name, ...) name,

static const char * const counter_names[] = { IBPMA_COUNTERS(COUNTER_NAME) };

static const char * const mark_names[] = {
	[IBPMA_ENTRY_SATURATED] = IBPMA_NAME_SATURATED,
	[IBPMA_ENTRY_LOSSY] = IBPMA_NAME_LOSSY,
	[IBPMA_ENTRY_STALE] = IBPMA_NAME_STALE,
	[IBPMA_ENTRY_RESETS] = IBPMA_NAME_RESETS,
	[IBPMA_ENTRY_QUERY_ERRORS] = IBPMA_NAME_QUERY_ERRORS,
	[IBPMA_ENTRY_LOSSES] = IBPMA_NAME_LOSSES,
	[IBPMA_ENTRY_UNPROBED] = IBPMA_NAME_UNPROBED,
	[IBPMA_ENTRY_ERROR_SOURCE] = IBPMA_NAME_ERROR_SOURCE,
	[IBPMA_ENTRY_CLEARS] = IBPMA_NAME_CLEARS,
};

struct builder {
	struct ibpma_port *port;
	ibpma_name_taken_fn *taken;
	void *context;
};

/* Returns false if the name belongs to the driver. */
static __printf(4, 5) bool add_entry(const struct builder *builder, enum ibpma_entry_kind kind,
				     unsigned int id, const char *format, ...)
{
	struct ibpma_port *port = builder->port;
	struct ibpma_entry *entry = &port->entries[port->num_entries];
	va_list args;

	va_start(args, format);
	vsnprintf(entry->name, sizeof(entry->name), format, args);
	va_end(args);
	if (builder->taken(entry->name, builder->context))
		return false;

	entry->kind = kind;
	entry->id = id;
	port->num_entries++;
	return true;
}

static bool has_mark(const struct ibpma_port *port, enum ibpma_entry_kind kind)
{
	if (kind == IBPMA_ENTRY_UNPROBED)
		return port->probe_failed;
	if (kind == IBPMA_ENTRY_CLEARS)
		return port->probe_failed || ibpma_sampler_could_clear(&port->sampler);
	return kind != IBPMA_ENTRY_ERROR_SOURCE || port->sampler.quirk->may_have_wide_group;
}

static void add_counters(const struct builder *builder, const char *prefix, u32 counters)
{
	unsigned int id;

	ibpma_for_each_counter(id, counters)
		if (add_entry(builder, IBPMA_ENTRY_COUNTER, id, "%s%s", prefix, counter_names[id]))
			builder->port->published |= BIT(id);
}

static void add_lanes(const struct builder *builder, const char *prefix)
{
	unsigned int i, lane;

	for (i = 0; i < IBPMA_LANE_SETS; i++) {
		const struct ibpma_lane_set *set = &builder->port->lanes.sets[i];

		if (!set->found && !set->unprobed)
			continue;
		for (lane = 0; lane < set->count; lane++)
			add_entry(builder, IBPMA_ENTRY_LANE, i * IBPMA_LANES_PER_SET + lane,
				  "%s%s%u_%s", prefix, set->unit, lane, set->quantity);
	}
}

/* The caller frees port->entries, also on failure. */
int ibpma_entries_create(struct ibpma_port *port, u32 counters,
			 ibpma_name_taken_fn *taken, void *context)
{
	const struct builder builder = { port, taken, context };
	const char *prefix = ibpma_prefixed ? IBPMA_PREFIX : "";
	unsigned int count = ARRAY_SIZE(mark_names) + hweight32(counters);
	unsigned int i;

	for (i = 0; i < IBPMA_LANE_SETS; i++)
		count += port->lanes.sets[i].count;
	port->entries = kcalloc(count, sizeof(*port->entries), GFP_KERNEL);
	if (!port->entries)
		return -ENOMEM;

	for (i = 0; i < ARRAY_SIZE(mark_names); i++)
		if (has_mark(port, i) && !add_entry(&builder, i, 0, "%s", mark_names[i]))
			return -EEXIST;
	add_counters(&builder, prefix, counters & IBPMA_TRAFFIC);
	add_counters(&builder, prefix, counters & ~IBPMA_TRAFFIC);
	add_lanes(&builder, prefix);
	return 0;
}

static u64 current_value(const struct ibpma_port *port, const struct ibpma_entry *entry)
{
	const struct ibpma_sampler *sampler = &port->sampler;

	switch (entry->kind) {
	case IBPMA_ENTRY_SATURATED:
		return sampler->saturated & port->published;
	case IBPMA_ENTRY_LOSSY:
		return sampler->lossy & port->published;
	case IBPMA_ENTRY_STALE:
		return sampler->stale & port->published;
	case IBPMA_ENTRY_RESETS:
		return port->resets;
	case IBPMA_ENTRY_QUERY_ERRORS:
		return sampler->pma.errors;
	case IBPMA_ENTRY_LOSSES:
		return sampler->losses;
	case IBPMA_ENTRY_UNPROBED:
		return port->unprobed & port->published;
	case IBPMA_ENTRY_ERROR_SOURCE:
		return sampler->crosscheck.source;
	case IBPMA_ENTRY_CLEARS:
		return sampler->clears;
	case IBPMA_ENTRY_COUNTER:
		return ibpma_sampler_total(sampler, entry->id);
	default:
		return ibpma_lane_value(&port->lanes.sets[entry->id / IBPMA_LANES_PER_SET],
					entry->id % IBPMA_LANES_PER_SET);
	}
}

static bool is_present(const struct ibpma_port *port, const struct ibpma_entry *entry)
{
	u32 found = ibpma_sampler_counters(&port->sampler);

	switch (entry->kind) {
	case IBPMA_ENTRY_UNPROBED:
		return true;
	case IBPMA_ENTRY_CLEARS:
		return entry->present || ibpma_sampler_could_clear(&port->sampler);
	case IBPMA_ENTRY_COUNTER:
		return found & BIT(entry->id);
	case IBPMA_ENTRY_LANE:
		return found && port->lanes.sets[entry->id / IBPMA_LANES_PER_SET].found;
	default:
		/* Marks without counters would stop a reader from trying counters/. */
		return found;
	}
}

/* Copies the values into the entries, so that a background poll cannot tear a snapshot. */
void ibpma_entries_update(struct ibpma_port *port)
{
	unsigned int i;

	for (i = 0; i < port->num_entries; i++) {
		struct ibpma_entry *entry = &port->entries[i];

		entry->value = current_value(port, entry);
		WRITE_ONCE(entry->present, is_present(port, entry));
	}
}
