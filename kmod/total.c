// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "total.h"

/*
 * To take a small step back of a 64-bit counter for a reset would double its
 * total. The opposite mistake only hides an eighth of it.
 */
static bool is_step_back(const struct ibpma_total *total, u64 reading, u64 max)
{
	return max == U64_MAX && reading && total->reading - reading <= total->reading / 8 + 1;
}

/*
 * Adds the least that the counter can have counted since its last reading.
 * Returns whether it fell in the way that @fall describes. After a step back
 * the total waits until the reading has caught up.
 */
bool ibpma_total_advance(struct ibpma_total *total, u64 reading, u64 max, enum ibpma_fall fall)
{
	bool fell = reading < total->reading;
	u64 growth = (reading - total->reading) & max;
	u64 caught_up;

	if (fell && fall == IBPMA_FALL_RESET && is_step_back(total, reading, max)) {
		total->behind += total->reading - reading;
		growth = 0;
		fell = false;
	} else if (fell && fall == IBPMA_FALL_RESET) {
		total->behind = 0;
		growth = reading;
	} else if (fell && fall == IBPMA_FALL_REBASE) {
		growth = 0;
	}

	caught_up = min_t(u64, growth, total->behind);
	total->behind -= caught_up;
	total->value += min_t(u64, growth - caught_up, U64_MAX - total->value);
	total->reading = reading;
	return fell;
}
