// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Firmware may lack the wide group, refuse it, copy the narrow values into it or
 * fill it with something else. So a check reads both widths, and compares how
 * much each counter has grown since the check before. Values alone cannot be
 * compared, because a reset may clear one width and not the other.
 *
 * Between checks a reading costs one query. It reads the narrow counters until
 * the group has been seen to count, since a dead group looks like a healthy port,
 * and the group from then on. A check is made when the group has grown by more
 * than all that checks have confirmed, when it falls, and once a minute.
 */
#include "sampler.h"

#define CHECK_PERIOD_MS		60000
#define MAX_DOUBTS		3
/* Wait grows fastest, and needs over ten years of a stalled 800 Gb/s link to get here. */
#define MAX_PLAUSIBLE		BIT_ULL(62)

/* What a check can find out about one counter. */
enum finding {
	AGREES,			/* both widths grew alike, as far as the narrow one can */
	NARROW_WAS_RESET,
	BOTH_WERE_RESET,
	WIDE_IS_AHEAD,		/* right only if the narrow one was reset unseen */
	WIDE_FELL,
	CONTRADICTS,
	NUM_FINDINGS
};

static u64 narrow_max(unsigned int id)
{
	return ibpma_field_max(ibpma_counter_field(id, false));
}

static int read_wide(struct ibpma_sampler *sampler, u64 *readings)
{
	static const struct ibpma_attr group = { .id = IBPMA_ATTR_WIDE_ERRORS };
	int err = ibpma_pma_try(&sampler->pma, &group);

	if (!err)
		ibpma_decode_counters(sampler->pma.data, true, IBPMA_CHECKED, readings);
	return err;
}

static bool read_narrow(struct ibpma_sampler *sampler, u64 *readings)
{
	if (!ibpma_pma_get(&sampler->pma, &sampler->narrow.attr)) {
		sampler->stale |= IBPMA_CHECKED;
		return false;
	}
	sampler->stale &= ~IBPMA_CHECKED;
	ibpma_decode_counters(sampler->pma.data, false, IBPMA_CHECKED, readings);
	return true;
}

static bool is_plausible(const struct ibpma_bracket *now)
{
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED)
		if (now->after[id] < now->before[id] || now->after[id] >= MAX_PLAUSIBLE)
			return false;
	return true;
}

/*
 * Returns 0, -ENODATA if the narrow counters do not answer, -ERANGE if the wide
 * ones are implausible, or the group's own error. Only -ENODATA leaves
 * now->narrow unfilled.
 */
static int take_bracket(struct ibpma_sampler *sampler, struct ibpma_bracket *now)
{
	/* One reset inside the bracket makes it implausible, so take a second. */
	int tries = 2;
	int err;

	do {
		err = read_wide(sampler, now->before);
		if (!read_narrow(sampler, now->narrow))
			return -ENODATA;
		if (!err)
			err = read_wide(sampler, now->after);
		if (err || is_plausible(now))
			return err;
	} while (--tries);
	return -ERANGE;
}

static bool widths_are_equal(const struct ibpma_bracket *now, unsigned int id)
{
	return now->before[id] <= now->narrow[id] && now->narrow[id] <= now->after[id];
}

static bool has_counted(const struct ibpma_crosscheck *check)
{
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED)
		if (check->confirmed[id])
			return true;
	return false;
}

/* A counter that is stuck in @bracket, and whose wide value nothing has vouched for. */
static bool is_blind(const struct ibpma_crosscheck *check, const struct ibpma_bracket *bracket,
		     unsigned int id)
{
	return !check->confirmed[id] && bracket->narrow[id] == narrow_max(id);
}

static void set_source(struct ibpma_sampler *sampler, enum ibpma_error_source source)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	const char *problem;

	check->source = source;
	switch (source) {
	case IBPMA_SOURCE_ABSENT:
		problem = "is not in this firmware, so wait and errors are narrow";
		break;
	case IBPMA_SOURCE_REFUSED:
		problem = "is refused by firmware, so wait and errors are narrow";
		break;
	case IBPMA_SOURCE_STICKS:
		problem = "stops where the narrow counters do; see pma_saturated";
		break;
	case IBPMA_SOURCE_DISAGREES:
		problem = "disagrees with the narrow counters, so wait and errors are narrow";
		break;
	default:
		return;
	}
	if (!check->warned)
		sampler->pma.ops->warn(&sampler->pma, "the 64-bit error group", problem);
	check->warned = true;
}

/* Notes why the group is not in use. @err is as from take_bracket(). */
static void give_up(struct ibpma_sampler *sampler, int err)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;

	check->active = false;
	check->passed = 0;
	if (err == -ERANGE) {
		set_source(sampler, IBPMA_SOURCE_DISAGREES);
	} else if (err == -EOPNOTSUPP) {
		set_source(sampler, IBPMA_SOURCE_ABSENT);
	} else {
		set_source(sampler, IBPMA_SOURCE_REFUSED);
		check->backoff_ms = ibpma_next_probe_ms(check->backoff_ms);
		check->due_at_ms = ibpma_now_ms(&sampler->pma) + check->backoff_ms;
	}
}

/* The least that the narrow counter has counted since the last check. */
static u64 narrow_growth(const struct ibpma_crosscheck *check, const struct ibpma_bracket *now,
			 unsigned int id)
{
	u64 before = check->last.narrow[id];

	return now->narrow[id] >= before ? now->narrow[id] - before : now->narrow[id];
}

/* Brings a total up to the narrow reading, and goes on from the wide reading after it. */
static void take_narrow_growth(struct ibpma_sampler *sampler, const struct ibpma_bracket *now,
			       unsigned int id)
{
	const struct ibpma_crosscheck *check = &sampler->crosscheck;
	u64 value = check->checked_totals[id] + narrow_growth(check, now, id);
	struct ibpma_total *total = &sampler->totals[id];

	if (value > total->value)
		total->value = value;
	total->reading = now->after[id];
}

/*
 * Gives the totals back to the sampler, which goes on from now->narrow. Returns
 * whether someone has reset a counter since the last reading.
 */
static bool hand_back(struct ibpma_sampler *sampler, const struct ibpma_bracket *now)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	bool was_wide = has_counted(check);
	u32 stuck = 0, fell = 0;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		u64 growth = narrow_growth(check, now, id);
		struct ibpma_total *total = &sampler->totals[id];

		if (was_wide && total->value != check->checked_totals[id] + growth)
			sampler->lost |= BIT(id);
		if (now->narrow[id] < check->last.narrow[id])
			fell |= BIT(id);
		if (now->narrow[id] == narrow_max(id))
			stuck |= BIT(id);
		take_narrow_growth(sampler, now, id);
		total->reading = now->narrow[id];
	}
	if (fell)
		sampler->lost |= IBPMA_CHECKED;
	ibpma_mark_saturated(sampler, IBPMA_CHECKED, stuck);
	return fell && !was_wide;
}

/* Makes @now the last check, and draws the conclusions from all checks so far. */
static void conclude(struct ibpma_sampler *sampler, const struct ibpma_bracket *now)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	u32 stuck = 0, blind = 0;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		u64 reading = sampler->totals[id].reading;

		check->checked_totals[id] = sampler->totals[id].value;
		if (is_blind(check, now, id))
			blind |= BIT(id);
		else if (check->confirmed[id] && reading > narrow_max(id))
			check->passed |= BIT(id);
		else if (reading == narrow_max(id) && !(check->passed & BIT(id)))
			stuck |= BIT(id);
	}
	ibpma_mark_saturated(sampler, IBPMA_CHECKED, stuck | blind);
	check->stopped = (check->stopped | stuck) & ~check->passed;
	check->last = *now;
	check->due_at_ms = ibpma_now_ms(&sampler->pma) + (check->doubts ? 0 : CHECK_PERIOD_MS);

	/*
	 * A true count can rest on the maximum, so the group stays in use and may
	 * yet pass it, unless the narrow counter could be cleared instead.
	 */
	if (stuck & sampler->may_clear) {
		hand_back(sampler, now);
		check->active = false;
		check->passed = 0;
	}

	if (check->stopped)
		set_source(sampler, IBPMA_SOURCE_STICKS);
	else if (check->passed)
		set_source(sampler, IBPMA_SOURCE_PROVEN);
	else
		set_source(sampler,
			   has_counted(check) ? IBPMA_SOURCE_AGREES : IBPMA_SOURCE_UNTESTED);
}

/* Returns the counters whose wide value can be believed as it stands, or sets *@err. */
static u32 believable(const struct ibpma_bracket *now, int *err)
{
	bool ahead = false, witness = false;
	u32 equal = 0, beyond = 0;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		if (now->after[id] < now->narrow[id]) {
			*err = -ERANGE;
		} else if (widths_are_equal(now, id)) {
			equal |= BIT(id);
			witness |= now->narrow[id] != 0;
		} else if (now->narrow[id] == narrow_max(id)) {
			beyond |= BIT(id);
		} else {
			/* An earlier reset of the narrow one, or a wrong value. */
			ahead = true;
		}
	}
	return witness || !ahead ? equal | beyond : equal;
}

/*
 * Takes the counters over from the sampler, which has just read them. Only the
 * @first time has nobody seen the totals, so that a stuck one may start from its
 * wide value.
 */
void ibpma_crosscheck_start(struct ibpma_sampler *sampler, bool first)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	struct ibpma_bracket now = { 0 };
	int err = take_bracket(sampler, &now);
	u32 believed = err ? 0 : believable(&now, &err);
	unsigned int id;

	if (err) {
		give_up(sampler, err);
		return;
	}

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		struct ibpma_total *total = &sampler->totals[id];

		if (ibpma_total_advance(total, now.narrow[id], narrow_max(id), IBPMA_FALL_RESET) ||
		    now.before[id] != now.after[id])
			sampler->lost |= BIT(id);
		check->confirmed[id] = believed & BIT(id) ? now.after[id] : 0;
		total->reading = now.after[id];
		if (first && (believed & BIT(id))) {
			total->value = now.before[id];
			total->reading = now.before[id];
		}
	}
	if (first) {
		sampler->lost &= ~IBPMA_CHECKED;
		sampler->saturated &= ~IBPMA_CHECKED;
	}
	check->active = true;
	check->doubts = 0;
	check->stopped = 0;
	conclude(sampler, &now);
}

/* Starts again after a refusal. Each one puts a firmware error in the log, hence the wait. */
void ibpma_crosscheck_retry(struct ibpma_sampler *sampler)
{
	if (sampler->crosscheck.source == IBPMA_SOURCE_REFUSED &&
	    ibpma_now_ms(&sampler->pma) >= sampler->crosscheck.due_at_ms)
		ibpma_crosscheck_start(sampler, false);
}

static enum finding compare(const struct ibpma_sampler *sampler, const struct ibpma_bracket *now,
			    unsigned int id)
{
	const struct ibpma_crosscheck *check = &sampler->crosscheck;
	const struct ibpma_bracket *last = &check->last;
	bool narrow_fell = now->narrow[id] < last->narrow[id];
	bool stuck = now->narrow[id] == narrow_max(id);
	bool restarted = widths_are_equal(now, id) && !stuck;
	u64 growth = narrow_growth(check, now, id);
	u64 least, most;

	if (now->before[id] < sampler->totals[id].reading)
		return restarted ? BOTH_WERE_RESET : WIDE_FELL;

	/* The bounds of the wide counter's growth between the two narrow readings. */
	least = now->before[id] - min_t(u64, now->before[id], last->after[id]);
	most = now->after[id] - last->before[id];

	if (growth > most)
		return restarted ? BOTH_WERE_RESET : CONTRADICTS;
	if (!narrow_fell && (least <= growth || stuck))
		return AGREES;
	/* After a reset, all that the narrow counter holds would be new. */
	if (now->narrow[id] > most)
		return CONTRADICTS;
	if (narrow_fell || (check->confirmed[id] && least - growth <= narrow_max(id)))
		return NARROW_WAS_RESET;
	return WIDE_IS_AHEAD;
}

/* For a check that left a doubt: takes only what the narrow counters vouch for. */
static void take_narrow(struct ibpma_sampler *sampler, const struct ibpma_bracket *now, u32 agreed)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		if (!(agreed & BIT(id)) || now->before[id] != now->after[id])
			sampler->lost |= BIT(id);
		take_narrow_growth(sampler, now, id);
		check->confirmed[id] = 0;
	}
	check->passed = 0;
}

/* For a check that explained every counter. Those in @reset were reset in both widths. */
static void take_wide(struct ibpma_sampler *sampler, const struct ibpma_bracket *now, u32 reset)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		struct ibpma_total *total = &sampler->totals[id];
		bool blind = is_blind(check, &check->last, id);
		u64 growth = narrow_growth(check, now, id);
		u64 reading = now->before[id];

		if ((reset & BIT(id)) || (reset && ibpma_may_have_been_reset(total, reading)))
			sampler->lost |= BIT(id);

		/* The first step of a blind counter only shows that it is alive. */
		if (blind || ((reset & BIT(id)) && reading >= total->reading)) {
			take_narrow_growth(sampler, now, id);
		} else {
			ibpma_total_advance(total, reading, U64_MAX, IBPMA_FALL_RESET);
			/* A step back in both widths will not be made good. */
			total->behind = 0;
		}

		if (!(reset & BIT(id)))
			check->confirmed[id] += reading - check->last.before[id];
		if (check->confirmed[id] < growth)
			check->confirmed[id] = growth;
	}
}

static bool make_check(struct ibpma_sampler *sampler)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	u32 found[NUM_FINDINGS] = { 0 };
	struct ibpma_bracket now = { 0 };
	int err = take_bracket(sampler, &now);
	unsigned int id;
	bool doubt, reset;

	if (err == -ENODATA)
		return false;
	ibpma_for_each_counter(id, err ? 0 : IBPMA_CHECKED)
		found[compare(sampler, &now, id)] |= BIT(id);

	/* A reset that shows in one counter explains the others. */
	doubt = found[WIDE_FELL] ||
		(found[WIDE_IS_AHEAD] && !found[NARROW_WAS_RESET] && !found[BOTH_WERE_RESET]);
	check->doubts = doubt ? check->doubts + 1 : 0;
	if ((found[CONTRADICTS] && !found[WIDE_FELL]) || check->doubts == MAX_DOUBTS)
		err = -ERANGE;
	if (err) {
		reset = hand_back(sampler, &now);
		give_up(sampler, err);
		return reset;
	}

	if (doubt)
		take_narrow(sampler, &now, found[AGREES]);
	else
		take_wide(sampler, &now, found[BOTH_WERE_RESET]);
	conclude(sampler, &now);
	return found[BOTH_WERE_RESET] || found[WIDE_FELL];
}

/* Takes a wide reading into the totals, unless it needs a check. Returns whether it did. */
static bool follow(struct ibpma_sampler *sampler, const u64 *readings)
{
	const struct ibpma_crosscheck *check = &sampler->crosscheck;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		u64 previous = sampler->totals[id].reading;

		if (readings[id] == previous)
			continue;
		if (readings[id] < previous ||
		    readings[id] - check->last.before[id] > check->confirmed[id] ||
		    (readings[id] >= narrow_max(id) && !(check->passed & BIT(id))))
			return false;
	}
	ibpma_for_each_counter(id, IBPMA_CHECKED)
		ibpma_total_advance(&sampler->totals[id], readings[id], U64_MAX, IBPMA_FALL_RESET);
	return true;
}

/* Reads wait and errors while the group is active. Returns whether someone has reset one. */
bool ibpma_crosscheck_read(struct ibpma_sampler *sampler)
{
	struct ibpma_crosscheck *check = &sampler->crosscheck;
	bool stale = sampler->stale & IBPMA_CHECKED;
	bool due = ibpma_now_ms(&sampler->pma) >= check->due_at_ms;
	u64 readings[IBPMA_NUM_CHECKED];

	if (stale || (!due && !has_counted(check))) {
		/* The narrow query has a back-off, which spares a failing device the wide one. */
		if (!read_narrow(sampler, readings))
			return false;
		if (!stale && !memcmp(readings, check->last.narrow, sizeof(readings)))
			return false;
	} else if (!due) {
		if (!read_wide(sampler, readings) && follow(sampler, readings))
			return false;
	} else if (!check->doubts) {
		/* The group has answered for a whole period, so earlier refusals are forgiven. */
		check->backoff_ms = 0;
	}
	return make_check(sampler);
}
