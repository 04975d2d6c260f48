/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The totals of one port and their marks. The caller serializes all calls. */
#ifndef IBPMA_SAMPLER_H
#define IBPMA_SAMPLER_H

#include "crosscheck.h"
#include "pma.h"
#include "quirks.h"

enum ibpma_clear_policy {
	IBPMA_CLEAR_NEVER,
	IBPMA_CLEAR_TRAFFIC,
	IBPMA_CLEAR_ALL,
};

/* An attribute, and the counters that are taken from it. */
struct ibpma_source {
	struct ibpma_attr attr;
	u32 counters;
	u32 unprobed;		/* the counters that it may have, until it answers */
	enum ibpma_fall fall;
	u64 asked_at_ms;	/* for the last reading that arrived */
};

struct ibpma_sampler {
	struct ibpma_pma pma;
	const struct ibpma_quirk *quirk;
	struct ibpma_attr class_port_info;
	bool has_offer;
	struct ibpma_offer offer;
	struct ibpma_source narrow;
	struct ibpma_source wide;
	bool has_group;		/* pma.ops->read_group() may be called */
	struct ibpma_crosscheck crosscheck;
	u32 link_mbps;		/* kept up to date by the caller; 0 if unknown */

	u32 may_clear;		/* by the policy; the caller may take counters out */
	u32 clearing;		/* named in a Set, and not yet read back */
	u64 clear_again_at_ms;
	u8 failed_clears[IBPMA_NUM_COUNTERS];

	struct ibpma_total totals[IBPMA_NUM_COUNTERS];
	u32 saturated;
	u32 lossy;
	u32 stale;
	u32 lost;		/* found by the call in progress; then added to lossy and losses */
	u64 losses;
	bool reset;		/* by someone else, found by the call in progress */
	u64 clears;
};

static inline u32 ibpma_sampler_counters(const struct ibpma_sampler *sampler)
{
	return sampler->narrow.counters | sampler->wide.counters;
}

static inline u32 ibpma_sampler_unprobed(const struct ibpma_sampler *sampler)
{
	return sampler->narrow.unprobed | sampler->wide.unprobed;
}

u64 ibpma_sampler_total(const struct ibpma_sampler *sampler, unsigned int id);
bool ibpma_sampler_could_clear(const struct ibpma_sampler *sampler);
u32 ibpma_sampler_probe(struct ibpma_sampler *sampler, const struct ibpma_quirk *quirk,
			enum ibpma_clear_policy policy);
void ibpma_sampler_forgive(struct ibpma_sampler *sampler);
bool ibpma_sampler_reprobe(struct ibpma_sampler *sampler);
bool ibpma_sampler_read(struct ibpma_sampler *sampler);
bool ibpma_sampler_poll(struct ibpma_sampler *sampler);
u32 ibpma_sampler_poll_period_ms(const struct ibpma_sampler *sampler);

#endif /* IBPMA_SAMPLER_H */
