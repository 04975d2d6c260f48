/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A 64-bit total that follows a hardware counter and never goes down. */
#ifndef IBPMA_TOTAL_H
#define IBPMA_TOTAL_H

#include "portable.h"

/* What it means when a reading is below the one before. */
enum ibpma_fall {
	IBPMA_FALL_RESET,	/* the counter began again at 0 */
	IBPMA_FALL_WRAP,	/* it passed its maximum */
	IBPMA_FALL_REBASE,	/* it is a sum, and lost a term */
};

/* Starts zeroed, so that the first reading becomes the total. */
struct ibpma_total {
	u64 value;
	u64 reading;
	u64 behind;	/* how far a step back has left the reading below what was counted */
};

/*
 * For a counter whose sibling was reset. It may have been reset too and have
 * grown back, unless it stands still at a value other than 0.
 */
static inline bool ibpma_may_have_been_reset(const struct ibpma_total *total, u64 reading)
{
	return !reading || reading != total->reading;
}

bool ibpma_total_advance(struct ibpma_total *total, u64 reading, u64 max, enum ibpma_fall fall);

#endif /* IBPMA_TOTAL_H */
