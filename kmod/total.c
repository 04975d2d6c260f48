// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "total.h"

/*
 * Adds the least that the counter can have counted since its last reading.
 * Returns whether it fell.
 */
bool ibpma_total_advance(struct ibpma_total *total, u64 reading, u64 max, enum ibpma_fall fall)
{
	bool fell = reading < total->reading;
	u64 growth = (reading - total->reading) & max;

	if (fell && fall == IBPMA_FALL_RESET)
		growth = reading;
	else if (fell && fall == IBPMA_FALL_REBASE)
		growth = 0;

	total->value += min_t(u64, growth, U64_MAX - total->value);
	total->reading = reading;
	return fell;
}
