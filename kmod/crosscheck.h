/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Wait and errors from a 64-bit group that the PMA does not advertise, for as
 * long as that group agrees with the narrow counters.
 */
#ifndef IBPMA_CROSSCHECK_H
#define IBPMA_CROSSCHECK_H

#include "wire.h"

/* The group has the twelve errors and wait, which are the first ids. */
#define IBPMA_NUM_CHECKED	(IBPMA_XMIT_WAIT + 1)
#define IBPMA_CHECKED		(IBPMA_ERRORS | IBPMA_BIT(XMIT_WAIT))

struct ibpma_sampler;

/* A narrow reading between two wide ones, so that running counters can be compared. */
struct ibpma_bracket {
	u64 before[IBPMA_NUM_CHECKED];
	u64 narrow[IBPMA_NUM_CHECKED];
	u64 after[IBPMA_NUM_CHECKED];
};

struct ibpma_crosscheck {
	/* Set before the probe: IBPMA_SOURCE_UNTESTED asks for the group to be tried. */
	enum ibpma_error_source source;
	bool active;		/* the group, and not the sampler, keeps these counters' totals */
	bool warned;
	u8 doubts;		/* checks in a row that could not be explained */
	u32 passed;		/* counters seen counting beyond their narrow maximum */
	u32 stopped;		/* counters seen at that maximum, and never beyond it */
	u32 backoff_ms;
	u64 due_at_ms;		/* of the next check, or of the next try after a refusal */

	struct ibpma_bracket last;
	u64 checked_totals[IBPMA_NUM_CHECKED];	/* the totals at the last check */
	u64 confirmed[IBPMA_NUM_CHECKED];	/* how much growth the two widths agreed on */
};

void ibpma_crosscheck_start(struct ibpma_sampler *sampler, bool first);
void ibpma_crosscheck_retry(struct ibpma_sampler *sampler);
bool ibpma_crosscheck_read(struct ibpma_sampler *sampler);

#endif /* IBPMA_CROSSCHECK_H */
