// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sampler.h"

#define MAX_FAILED_CLEARS	3

/* 2^31 four-byte words, in kilobits: divided by Mb/s, it gives milliseconds. */
#define HALF_RANGE_KBITS	68719476
#define DEFAULT_LINK_MBPS	100000
#define POLLS_PER_HALF_RANGE	4
#define MAX_POLL_PERIOD_MS	1000

static u64 now_ms(struct ibpma_sampler *sampler)
{
	return sampler->pma.ops->now_ms(&sampler->pma);
}

/* The counters that lose counts unless they are read in time. */
static u32 watched(const struct ibpma_sampler *sampler)
{
	if (sampler->narrow.fall == IBPMA_FALL_WRAP)
		return sampler->narrow.counters;
	return sampler->clearable;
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

/* 0 if the port needs no polling. */
u32 ibpma_sampler_poll_period_ms(const struct ibpma_sampler *sampler)
{
	if (!watched(sampler))
		return 0;
	return clamp_t(u32, half_range_ms(sampler) / POLLS_PER_HALF_RANGE, 1, MAX_POLL_PERIOD_MS);
}

/* Takes the reply into the totals. Returns the counters that fell. */
static u32 accumulate(struct ibpma_sampler *sampler, const struct ibpma_source *source)
{
	unsigned int id;
	u32 fell = 0;

	sampler->stale &= ~source->counters;
	sampler->saturated &= ~source->counters;
	ibpma_for_each_counter(id, source->counters) {
		struct ibpma_field field = ibpma_counter_field(id, source == &sampler->wide);
		u64 reading = ibpma_field_get(sampler->pma.data, field);
		struct ibpma_total *total = &sampler->totals[id];
		u64 max = ibpma_field_max(field);

		if (ibpma_total_advance(total, reading, max, source->fall))
			fell |= BIT(id);
		if ((reading == max && source->fall != IBPMA_FALL_WRAP) || total->value == U64_MAX)
			sampler->saturated |= BIT(id);
	}
	sampler->lossy |= sampler->saturated;
	return fell;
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
		counters |= sampler->clearable & IBPMA_TRAFFIC;
	return counters;
}

/*
 * Judges a Set by the reading after it, in which the counters of @fell fell.
 * The others were taken as not cleared, which never counts twice. Unless the
 * reading was @prompt, they may instead have been cleared and have grown back.
 */
static void judge_clear(struct ibpma_sampler *sampler, u32 fell, bool prompt)
{
	u32 unmoved = sampler->clearing & ~fell;
	u32 refused = past_half_range(sampler, unmoved);
	u32 hopeless = 0;
	unsigned int id;

	ibpma_for_each_counter(id, sampler->clearing) {
		if (!prompt && (unmoved & BIT(id)) && sampler->totals[id].reading)
			sampler->lossy |= BIT(id);
		if (!(refused & BIT(id)))
			sampler->failed_clears[id] = 0;
		else if (++sampler->failed_clears[id] == MAX_FAILED_CLEARS)
			hopeless |= BIT(id);
	}
	sampler->clearing = 0;

	if (refused)
		sampler->clear_again_at_ms = now_ms(sampler) +
					     ibpma_sampler_poll_period_ms(sampler);
	if (hopeless) {
		sampler->clearable &= ~with_companions(sampler, hopeless);
		sampler->pma.ops->warn(&sampler->pma, sampler->narrow.attr.name,
				       "ignores a clear, so counters will stick; see pma_saturated");
	}
}

/* Returns whether someone else has reset a counter. */
static bool read_source(struct ibpma_sampler *sampler, struct ibpma_source *source)
{
	u64 asked_at_ms = now_ms(sampler);
	u32 fell, cleared;
	bool missed, late;

	if (!source->counters)
		return false;
	if (!ibpma_pma_get(&sampler->pma, &source->attr)) {
		sampler->stale |= source->counters;
		return false;
	}

	missed = sampler->stale & source->counters;
	late = now_ms(sampler) - source->asked_at_ms > half_range_ms(sampler);
	source->asked_at_ms = asked_at_ms;
	fell = accumulate(sampler, source);

	switch (source->fall) {
	case IBPMA_FALL_WRAP:
		if (late)
			sampler->lossy |= source->counters;
		return false;
	case IBPMA_FALL_REBASE:
		sampler->lossy |= fell;
		return false;
	case IBPMA_FALL_RESET:
		break;
	}

	cleared = sampler->clearing & source->counters;
	if (cleared)
		judge_clear(sampler, fell, !missed && !late);
	return fell & ~cleared;
}

/* Reads what is narrow, and clears it if need be. Returns as read_source(). */
bool ibpma_sampler_poll(struct ibpma_sampler *sampler)
{
	bool reset = read_source(sampler, &sampler->narrow);
	u32 due = past_half_range(sampler, sampler->clearable & ~sampler->stale);

	if (!due || now_ms(sampler) < sampler->clear_again_at_ms)
		return reset;

	/* What arrives between the Get above and this Set is lost. */
	sampler->clearing = with_companions(sampler, due);
	ibpma_pma_clear(&sampler->pma, sampler->clearing);
	return read_source(sampler, &sampler->narrow) || reset;
}

/* Reads every counter. Returns as read_source(). */
bool ibpma_sampler_read(struct ibpma_sampler *sampler)
{
	bool reset = read_source(sampler, &sampler->wide);

	return ibpma_sampler_poll(sampler) || reset;
}

static int probe_source(struct ibpma_sampler *sampler, struct ibpma_source *source, u32 counters)
{
	int err;

	if (!counters)
		return 0;
	source->asked_at_ms = now_ms(sampler);
	err = ibpma_pma_probe(&sampler->pma, &source->attr);
	if (err)
		return err;
	source->counters = counters;
	accumulate(sampler, source);
	return 0;
}

/*
 * Finds the port's counters and takes their first values, in a sampler that is
 * zeroed but for its pma. A counter that gave no first value is left out.
 * Returns the counters found.
 */
u32 ibpma_sampler_probe(struct ibpma_sampler *sampler, const struct ibpma_quirk *quirk,
			enum ibpma_clear_policy policy)
{
	static const struct ibpma_attr class_port_info = {
		.name = "ClassPortInfo",
		.id = IBPMA_ATTR_CLASS_PORT_INFO,
	};
	struct ibpma_offer offer;
	u32 may_clear = 0;
	int err;

	sampler->narrow.attr.name = "PortCounters";
	sampler->narrow.attr.id = IBPMA_ATTR_COUNTERS;
	sampler->narrow.fall = quirk->narrow_fall;
	sampler->wide.attr.name = "PortCountersExtended";
	sampler->wide.attr.id = IBPMA_ATTR_COUNTERS_EXT;
	sampler->wide.fall = quirk->wide_fall;

	err = ibpma_pma_probe(&sampler->pma, &class_port_info);
	if (err == -EOPNOTSUPP)
		memset(sampler->pma.data, 0, sizeof(sampler->pma.data));
	else if (err)
		return 0;
	offer = ibpma_decode_offer(sampler->pma.data, quirk->unadvertised);

	if (quirk->can_clear && policy != IBPMA_CLEAR_NEVER)
		may_clear = policy == IBPMA_CLEAR_ALL ? IBPMA_ALL : IBPMA_TRAFFIC;

	/* Where both widths may exist, one counter can be behind the two. */
	err = probe_source(sampler, &sampler->wide, offer.wide & quirk->wide);
	if (err && err != -EOPNOTSUPP)
		may_clear &= ~offer.wide;

	probe_source(sampler, &sampler->narrow,
		     offer.narrow & quirk->narrow & ~sampler->wide.counters);
	sampler->clearable = sampler->narrow.counters & may_clear;
	return sampler->narrow.counters | sampler->wide.counters;
}
