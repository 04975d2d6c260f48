// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sampler.h"

#define MAX_FAILED_CLEARS	3

/* 2^31 four-byte words, in kilobits: divided by Mb/s, it gives milliseconds. */
#define HALF_RANGE_KBITS	68719476
#define DEFAULT_LINK_MBPS	100000
#define POLLS_PER_HALF_RANGE	4
#define MAX_POLL_PERIOD_MS	1000

u64 ibpma_sampler_total(const struct ibpma_sampler *sampler, unsigned int id)
{
	u64 extra = id < IBPMA_GROUP_FIELDS ? sampler->crosscheck.fields[id].extra : 0;

	return sampler->totals[id].value + extra;
}

/* One hardware counter can be behind both widths, so this spares what may yet be wide. */
static u32 only_narrow(const struct ibpma_sampler *sampler)
{
	return sampler->narrow.counters & ~(sampler->wide.unprobed ? sampler->offer.wide : 0);
}

/* Whether the policy has anything to clear on this port, or IBPMA_CLEAR_TRAFFIC would have. */
bool ibpma_sampler_could_clear(const struct ibpma_sampler *sampler)
{
	return sampler->quirk->can_clear &&
	       (only_narrow(sampler) & (sampler->may_clear | IBPMA_TRAFFIC));
}

static u32 clearable(const struct ibpma_sampler *sampler)
{
	return only_narrow(sampler) & sampler->may_clear &
	       ~ibpma_crosscheck_in_use(&sampler->crosscheck);
}

/* The counters that may lose counts unless they are read in time. */
static u32 watched(const struct ibpma_sampler *sampler)
{
	if (sampler->narrow.fall == IBPMA_FALL_WRAP)
		return sampler->narrow.counters;
	return only_narrow(sampler) & sampler->may_clear &
	       ~ibpma_crosscheck_proven(&sampler->crosscheck);
}

/*
 * The least time in which a watched counter covers half of its range. The link
 * sets that for data and for PortXmitWait; errors have no such bound, and get
 * the slowest pace.
 */
static u32 half_range_ms(const struct ibpma_sampler *sampler)
{
	if (!(watched(sampler) & (IBPMA_TRAFFIC | IBPMA_BIT(XMIT_WAIT))))
		return POLLS_PER_HALF_RANGE * MAX_POLL_PERIOD_MS;
	return HALF_RANGE_KBITS / (sampler->link_mbps ?: DEFAULT_LINK_MBPS);
}

/* Returns 0 if the port needs no polling. */
u32 ibpma_sampler_poll_period_ms(const struct ibpma_sampler *sampler)
{
	if (!watched(sampler))
		return 0;
	return clamp_t(u32, half_range_ms(sampler) / POLLS_PER_HALF_RANGE, 1, MAX_POLL_PERIOD_MS);
}

static void decode(struct ibpma_sampler *sampler, const struct ibpma_source *source, u64 *readings)
{
	ibpma_decode_counters(sampler->pma.data, source == &sampler->wide, source->counters,
			      readings);
}

static bool any_fell(const struct ibpma_sampler *sampler, u32 counters, const u64 *readings)
{
	unsigned int id;

	ibpma_for_each_counter(id, counters)
		if (readings[id] < sampler->totals[id].reading)
			return true;
	return false;
}

/*
 * Returns whether @readings were filled. The fall of a wide counter is read twice,
 * since bnxt_re can give a reader the older reply that was meant for another.
 */
static bool query(struct ibpma_sampler *sampler, struct ibpma_source *source, u64 *readings)
{
	if (!ibpma_pma_get(&sampler->pma, &source->attr))
		return false;
	decode(sampler, source, readings);
	if (source == &sampler->wide && any_fell(sampler, source->counters, readings) &&
	    ibpma_pma_get(&sampler->pma, &source->attr))
		decode(sampler, source, readings);
	return true;
}

static struct ibpma_findings crosscheck(struct ibpma_sampler *sampler,
					const struct ibpma_source *source, const u64 *readings)
{
	if (!sampler->has_group || source != &sampler->narrow || (IBPMA_GROUP & ~source->counters))
		return (struct ibpma_findings){};
	return ibpma_crosscheck(&sampler->crosscheck, &sampler->pma, readings, sampler->clearing);
}

/* Takes @readings into the totals. Returns the counters that fell. */
static u32 accumulate(struct ibpma_sampler *sampler, const struct ibpma_source *source,
		      const u64 *readings)
{
	struct ibpma_findings group = crosscheck(sampler, source, readings);
	u32 fell = 0, stuck = 0, suspects = 0, were_reset;
	unsigned int id;

	ibpma_for_each_counter(id, source->counters) {
		u64 max = ibpma_field_max(ibpma_counter_field(id, source == &sampler->wide));
		struct ibpma_total *total = &sampler->totals[id];
		u64 behind = total->behind;

		if (ibpma_may_have_been_reset(total, readings[id]))
			suspects |= BIT(id);
		if (ibpma_total_advance(total, readings[id], max, source->fall))
			fell |= BIT(id);
		/* A step back may have been a reset after all, and then it hides counts. */
		if (total->behind != behind)
			sampler->lost |= BIT(id);
		if ((readings[id] == max && source->fall != IBPMA_FALL_WRAP) ||
		    total->value == U64_MAX)
			stuck |= BIT(id);
	}
	stuck &= ~group.counting;
	sampler->lost |= group.lost | (stuck & ~sampler->saturated);
	sampler->saturated = (sampler->saturated & ~source->counters) | stuck;
	sampler->stale &= ~source->counters;

	/* Someone else's reset takes with it whatever came after our last reading. */
	were_reset = source->fall == IBPMA_FALL_RESET ? fell & ~sampler->clearing : 0;
	if (were_reset || group.reset)
		sampler->lost |= suspects & ~group.complete;
	sampler->reset |= (were_reset & ~group.complete) || group.reset;
	return fell;
}

/* Ends a call that has read anything. Returns whether someone else has reset a counter. */
static bool record_findings(struct ibpma_sampler *sampler)
{
	bool reset = sampler->reset;

	sampler->lossy |= sampler->lost;
	sampler->losses += !!sampler->lost;
	sampler->lost = 0;
	sampler->reset = false;
	return reset;
}

static u32 past_half_range(const struct ibpma_sampler *sampler, u32 counters)
{
	unsigned int id;
	u32 past = 0;

	ibpma_for_each_counter(id, counters) {
		u64 max = ibpma_field_max(ibpma_counter_field(id, false));

		if (sampler->totals[id].reading > max / 2)
			past |= BIT(id);
	}
	return past;
}

/* Traffic counters are cleared together, so that counters/ stays consistent. */
static u32 with_companions(const struct ibpma_sampler *sampler, u32 counters)
{
	if (counters & IBPMA_TRAFFIC)
		counters |= clearable(sampler) & IBPMA_TRAFFIC;
	return counters;
}

/*
 * Judges a Set by the reading after it. A counter that is not in @fell was taken
 * as not cleared, so that nothing is counted twice. Unless the reading was
 * @prompt, it may instead have been cleared and have grown back, which is a loss.
 */
static void judge_clear(struct ibpma_sampler *sampler, u32 fell, bool prompt)
{
	u32 unmoved = sampler->clearing & ~fell;
	u32 refused = past_half_range(sampler, unmoved);
	u32 hopeless = 0;
	unsigned int id;

	ibpma_for_each_counter(id, sampler->clearing) {
		if (!prompt && (unmoved & BIT(id)) && sampler->totals[id].reading)
			sampler->lost |= BIT(id);
		if (!(refused & BIT(id)))
			sampler->failed_clears[id] = 0;
		else if (++sampler->failed_clears[id] == MAX_FAILED_CLEARS)
			hopeless |= BIT(id);
	}
	/* What came between the Get and the Set is gone, but too little to spoil a rate. */
	sampler->lossy |= sampler->clearing & ~refused;
	sampler->clears += sampler->clearing != refused;
	sampler->clearing = 0;

	if (refused)
		sampler->clear_again_at_ms = ibpma_now_ms(&sampler->pma) +
					     ibpma_sampler_poll_period_ms(sampler);
	if (hopeless) {
		sampler->may_clear &= ~with_companions(sampler, hopeless);
		sampler->pma.ops->warn(&sampler->pma, sampler->narrow.attr.name,
				       "ignores a clear, so counters will stick; see pma_saturated");
	}
}

static void read_source(struct ibpma_sampler *sampler, struct ibpma_source *source)
{
	u64 asked_at_ms = ibpma_now_ms(&sampler->pma);
	u64 readings[IBPMA_NUM_COUNTERS];
	bool missed, late;
	u32 fell;

	if (!source->counters)
		return;
	if (!query(sampler, source, readings)) {
		sampler->stale |= source->counters;
		return;
	}

	missed = sampler->stale & source->counters;
	late = ibpma_now_ms(&sampler->pma) - source->asked_at_ms > half_range_ms(sampler);
	source->asked_at_ms = asked_at_ms;
	fell = accumulate(sampler, source, readings);

	if (source->fall == IBPMA_FALL_WRAP && late)
		sampler->lost |= source->counters;
	if (source->fall == IBPMA_FALL_REBASE)
		sampler->lost |= fell;
	if (sampler->clearing & source->counters)
		judge_clear(sampler, fell, !missed && !late);
}

/*
 * Reads the narrow counters, and clears them if need be. Returns whether someone
 * else has reset a counter.
 */
bool ibpma_sampler_poll(struct ibpma_sampler *sampler)
{
	u32 due;

	read_source(sampler, &sampler->narrow);
	/* Settle that at once, or a later error could be taken for one of those. */
	if (!(sampler->stale & IBPMA_GROUP) && ibpma_crosscheck_is_ahead(&sampler->crosscheck))
		read_source(sampler, &sampler->narrow);
	due = past_half_range(sampler, clearable(sampler) & ~sampler->stale);
	if (due && ibpma_now_ms(&sampler->pma) >= sampler->clear_again_at_ms) {
		sampler->clearing = with_companions(sampler, due);
		ibpma_pma_clear(&sampler->pma, sampler->clearing);
		read_source(sampler, &sampler->narrow);
	}
	return record_findings(sampler);
}

/* Reads every counter. Returns whether someone else has reset one. */
bool ibpma_sampler_read(struct ibpma_sampler *sampler)
{
	read_source(sampler, &sampler->wide);
	return ibpma_sampler_poll(sampler);
}

/* Returns whether the source has just been found, and has given its first readings. */
static bool probe_source(struct ibpma_sampler *sampler, struct ibpma_source *source)
{
	/* These were taken from PortCounters while PortCountersExtended did not answer. */
	u32 moved = source->unprobed & sampler->narrow.counters;
	u64 readings[IBPMA_NUM_COUNTERS];
	unsigned int id;
	int err;

	if (!source->unprobed)
		return false;
	source->asked_at_ms = ibpma_now_ms(&sampler->pma);
	err = ibpma_pma_probe(&sampler->pma, &source->attr);
	if (err == -EOPNOTSUPP)
		source->unprobed = 0;
	if (err)
		return false;

	sampler->narrow.counters &= ~moved;
	source->counters = source->unprobed;
	source->unprobed = 0;
	decode(sampler, source, readings);

	/* A total that changes its source goes on from its value, and misses a moment. */
	ibpma_for_each_counter(id, moved)
		sampler->totals[id].reading = readings[id];
	sampler->lost |= moved;
	accumulate(sampler, source, readings);
	return true;
}

/* Returns whether the PMA has said what it offers. One without ClassPortInfo offers the basics. */
static bool probe_offer(struct ibpma_sampler *sampler)
{
	int err = ibpma_pma_probe(&sampler->pma, &sampler->class_port_info);

	if (err == -EOPNOTSUPP)
		memset(sampler->pma.data, 0, sizeof(sampler->pma.data));
	else if (err)
		return false;

	sampler->offer = ibpma_decode_offer(sampler->pma.data, sampler->quirk->unadvertised);
	sampler->narrow.unprobed &= sampler->offer.narrow;
	sampler->wide.unprobed &= sampler->offer.wide;
	sampler->has_offer = true;
	return true;
}

static void probe_sources(struct ibpma_sampler *sampler)
{
	if (!sampler->has_offer && !probe_offer(sampler))
		return;
	/* Firmware that answered nothing before has refused nothing. */
	if (probe_source(sampler, &sampler->wide))
		sampler->narrow.attr.refusals.count = 0;
	sampler->narrow.unprobed &= ~sampler->wide.counters;
	probe_source(sampler, &sampler->narrow);
	if (sampler->wide.counters & IBPMA_ERRORS)
		sampler->crosscheck.source = IBPMA_SOURCE_PMA;
}

/*
 * Finds the port's counters and takes their first values. The sampler must be
 * zeroed but for its pma, has_group and crosscheck.source. Returns the counters
 * found; those whose query failed are left to ibpma_sampler_reprobe().
 */
u32 ibpma_sampler_probe(struct ibpma_sampler *sampler, const struct ibpma_quirk *quirk,
			enum ibpma_clear_policy policy)
{
	sampler->quirk = quirk;
	sampler->class_port_info.name = "ClassPortInfo";
	sampler->class_port_info.id = IBPMA_ATTR_CLASS_PORT_INFO;
	sampler->narrow.attr.name = "PortCounters";
	sampler->narrow.attr.id = IBPMA_ATTR_COUNTERS;
	sampler->narrow.attr.is_register = quirk->narrow_is_register;
	sampler->narrow.fall = quirk->narrow_fall;
	sampler->narrow.unprobed = quirk->narrow;
	sampler->wide.attr.name = "PortCountersExtended";
	sampler->wide.attr.id = IBPMA_ATTR_COUNTERS_EXT;
	sampler->wide.attr.is_register = quirk->wide_is_register;
	sampler->wide.fall = quirk->wide_fall;
	sampler->wide.unprobed = quirk->wide;
	if (quirk->can_clear && policy != IBPMA_CLEAR_NEVER)
		sampler->may_clear = policy == IBPMA_CLEAR_ALL ? IBPMA_ALL : IBPMA_TRAFFIC;

	probe_sources(sampler);
	record_findings(sampler);
	return ibpma_sampler_counters(sampler);
}

/* Gives a new start to the registers that were refused or distrusted. */
void ibpma_sampler_forgive(struct ibpma_sampler *sampler)
{
	sampler->narrow.attr.refusals.count = 0;
	sampler->wide.attr.refusals.count = 0;
	ibpma_crosscheck_forgive(&sampler->crosscheck);
}

/* Asks again for whatever failed before. Returns whether someone else has reset a counter. */
bool ibpma_sampler_reprobe(struct ibpma_sampler *sampler)
{
	/* A total must be up to date before it changes its source. */
	if (sampler->wide.unprobed & sampler->narrow.counters)
		read_source(sampler, &sampler->narrow);
	probe_sources(sampler);
	return record_findings(sampler);
}
