// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Firmware may lack the group, refuse it, leave a field dead, or fill one with
 * something else. So the narrow counters make the totals, and a field only adds
 * what its narrow counter missed by sticking or being reset. Growth is compared
 * rather than values, because a reset may clear one width and not the other.
 */
#include "crosscheck.h"

#define CHECK_PERIOD_MS		60000
/* Wait grows fastest: this much on a stalled 800 Gb/s link, and for ten years to reach the next. */
#define MAX_TICKS_PER_MS	14000000
/* To refuse true growth loses counts, and no tick is published for an adapter. */
#define TICK_MARGIN		1024
#define MAX_PLAUSIBLE		BIT_ULL(62)

/* One counter's new readings. */
struct step {
	bool is_error;
	u64 narrow;
	bool narrow_fell;
	u64 counted;	/* the least that the narrow counter has grown */
	bool stuck;
	bool has_wide;
	u64 wide;
	bool wide_fell;
	u64 growth;	/* of the wide counter, unless it fell */
	u64 max_unseen;	/* the most that can have come and been cleared since the last reading */
};

static u64 narrow_max(unsigned int id)
{
	return ibpma_field_max(ibpma_counter_field(id, false));
}

static bool is_believed(enum ibpma_trust trust)
{
	return trust == IBPMA_UNTESTED || trust == IBPMA_TRUSTED;
}

static u32 fields_that_are(const struct ibpma_crosscheck *check, enum ibpma_trust trust)
{
	unsigned int id;
	u32 fields = 0;

	ibpma_for_each_counter(id, check->comparable ? IBPMA_GROUP : 0)
		if (check->fields[id].trust == trust)
			fields |= BIT(id);
	return fields;
}

/* The counters that the group can be expected to carry past their narrow maximum. */
u32 ibpma_crosscheck_in_use(const struct ibpma_crosscheck *check)
{
	return (fields_that_are(check, IBPMA_UNTESTED) | fields_that_are(check, IBPMA_TRUSTED)) &
	       ~check->stopped;
}

/* Those that it has carried past it. */
u32 ibpma_crosscheck_proven(const struct ibpma_crosscheck *check)
{
	u32 proven = fields_that_are(check, IBPMA_TRUSTED);
	unsigned int id;

	ibpma_for_each_counter(id, proven)
		if (check->fields[id].wide <= narrow_max(id))
			proven &= ~BIT(id);
	return proven;
}

/* Whether an error's total has counts that its narrow counter may be about to show. */
bool ibpma_crosscheck_is_ahead(const struct ibpma_crosscheck *check)
{
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_ERRORS)
		if (check->fields[id].lead_counted && check->fields[id].narrow < narrow_max(id))
			return true;
	return false;
}

/* Judges a field whose growth says nothing. @vouched: nothing speaks against its value. */
static enum ibpma_trust judge_value(enum ibpma_trust trust, const struct step *now, bool vouched)
{
	if (now->wide >= MAX_PLAUSIBLE)
		return IBPMA_WRONG;
	if (now->wide && now->wide == now->narrow && !now->stuck)
		return IBPMA_TRUSTED;
	if (trust == IBPMA_WRONG)
		return IBPMA_WRONG;
	if (now->wide < now->narrow)
		return IBPMA_DEAD;
	if (now->wide > now->narrow && now->stuck)
		return vouched ? IBPMA_TRUSTED : IBPMA_DOUBTED;
	return trust == IBPMA_DEAD ? IBPMA_DOUBTED : trust;
}

/* For a field that has grown by more than its narrow counter. Returns whether to believe it. */
static bool judge_excess(struct ibpma_checked *field, const struct step *now, bool port_cleared)
{
	enum ibpma_trust was = field->trust;

	if (was == IBPMA_WRONG)
		return false;
	/* A field that comes back to life jumps by what was counted long ago. */
	if (was == IBPMA_DEAD) {
		field->trust = judge_value(was, now, true);
		return false;
	}
	/* Errors may come in any number, but a link can only wait so long. */
	if (is_believed(was) && (now->stuck || now->narrow_fell) &&
	    (now->is_error || now->growth / TICK_MARGIN <= now->max_unseen)) {
		field->trust = IBPMA_TRUSTED;
		return true;
	}
	if (now->growth - now->counted > now->max_unseen) {
		bool may_be_true = port_cleared || now->stuck ||
				   (now->is_error && field->has_agreed);

		field->trust = may_be_true ? IBPMA_DOUBTED : IBPMA_WRONG;
		return false;
	}
	/* A doubted field only shows that it is alive. Wait may never get a chance to agree. */
	if (was == IBPMA_DOUBTED) {
		if (now->stuck || (now->narrow_fell && !now->is_error))
			field->trust = IBPMA_TRUSTED;
		return false;
	}
	/* The narrow counter shows no reason, so it would have been cleared and have grown back. */
	if (was == IBPMA_UNTESTED && !port_cleared)
		field->trust = IBPMA_DOUBTED;
	return is_believed(field->trust);
}

/* Judges a field by its growth, and returns whether to believe that growth. */
static bool judge_growth(struct ibpma_checked *field, const struct step *now, bool port_cleared)
{
	enum ibpma_trust was = field->trust;

	/* A reset of both widths gives a field a new start. */
	if (now->wide_fell && now->narrow_fell && !now->wide && !now->narrow && is_believed(was)) {
		field->trust = IBPMA_UNTESTED;
		return false;
	}
	if (now->wide_fell || now->wide >= MAX_PLAUSIBLE) {
		field->trust = judge_value(was == IBPMA_WRONG ? was : IBPMA_DOUBTED, now, false);
		return false;
	}
	if (now->growth + field->lead < now->counted) {
		field->trust = now->growth || was == IBPMA_WRONG ? IBPMA_WRONG : IBPMA_DEAD;
		return false;
	}
	/* Either it had these counts already, along with some that were cleared, or it has died. */
	if (now->counted && !now->growth && (now->counted != field->lead || !is_believed(was))) {
		field->trust = is_believed(was) ? IBPMA_DOUBTED : was;
		return false;
	}
	/* A running counter is a little further on at the second of two queries. */
	if (now->counted && !now->stuck && now->growth <= now->counted + now->counted / 8)
		field->trust = IBPMA_TRUSTED;
	else if (now->growth > now->counted)
		return judge_excess(field, now, port_cleared);
	return is_believed(was);
}

/*
 * Makes a total grow by the larger of what the two widths counted. Returns false
 * if it cannot be told whether the narrow counter's counts are in it already.
 */
static bool add_growth(struct ibpma_checked *field, const struct step *now, bool believed)
{
	/* After a fall of the wide counter too, what the narrow one shows is new. */
	bool restarted = now->wide_fell && (now->narrow_fell || now->is_error);
	u64 repeated = restarted ? 0 : min_t(u64, field->lead_counted, now->counted);
	u64 fresh = now->counted - repeated;

	field->lead_counted = believed && now->growth > fresh ? now->growth - fresh : 0;
	field->extra += field->lead_counted - repeated;
	return believed || !repeated;
}

/* Wait soon grows back after a clear, but its field then has all that the narrow counter had. */
static bool shows_a_clear(const struct ibpma_crosscheck *check, const struct step *steps)
{
	const struct ibpma_checked *field = &check->fields[IBPMA_XMIT_WAIT];
	const struct step *wait = &steps[IBPMA_XMIT_WAIT];
	u64 least = narrow_max(IBPMA_XMIT_WAIT) / 2 + 1;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP)
		if (steps[id].narrow_fell)
			return true;
	if (field->trust == IBPMA_TRUSTED && field->narrow)
		least = min_t(u64, least, field->narrow);
	return wait->growth >= wait->counted + least &&
	       wait->growth <= wait->counted + wait->max_unseen;
}

/* Returns the fields whose growth is believed. */
static u32 compare(struct ibpma_crosscheck *check, const struct step *steps, u32 own_clears,
		   struct ibpma_findings *found)
{
	u32 believed = 0, suspects = 0, fell = 0;
	bool cleared = shows_a_clear(check, steps);
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP)
		if (steps[id].narrow_fell)
			fell |= BIT(id);

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		struct ibpma_checked *field = &check->fields[id];
		const struct step *now = &steps[id];
		bool was_wrong = field->trust == IBPMA_WRONG;
		u64 reach = now->growth + min_t(u64, field->lead, now->counted);

		if (judge_growth(field, now, cleared))
			believed |= BIT(id);
		else if (now->growth > now->counted &&
			 (!was_wrong || now->growth - now->counted <= now->max_unseen))
			found->lost |= BIT(id);

		if (now->wide_fell && !was_wrong && !(own_clears & BIT(id)))
			found->reset = true;
		/* One that equals its narrow counter may be a copy of it. */
		if (now->wide > now->narrow && field->trust == IBPMA_TRUSTED)
			found->complete |= believed & BIT(id);
		if (!now->wide || now->wide != field->wide)
			suspects |= BIT(id);
		field->lead = reach - min_t(u64, reach, now->counted);
	}

	/* Unless a field shows that a reset spared the group, the others may have grown back. */
	if (found->reset || ((fell & ~own_clears) && !(fell & found->complete))) {
		found->complete = 0;
		found->lost |= suspects;
	}
	return believed;
}

/* For a reading with none before it. Only the first may raise a total, since nobody has seen it. */
static void start(struct ibpma_crosscheck *check, const struct step *steps, bool vouched)
{
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		struct ibpma_checked *field = &check->fields[id];
		const struct step *now = &steps[id];

		if (is_believed(field->trust) || now->wide != field->wide)
			field->trust = judge_value(field->trust, now,
						   vouched && field->trust != IBPMA_DOUBTED);
		field->lead = now->wide - min_t(u64, now->wide, now->narrow);
		if (!check->started && field->trust == IBPMA_TRUSTED)
			field->extra = field->lead;
	}
	check->comparable = true;
}

/* Whether most fields hold counts of which their narrow counters show no trace. */
static bool is_mostly_ahead(const struct step *steps, bool *implausible)
{
	unsigned int id, ahead = 0;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		*implausible |= steps[id].wide >= MAX_PLAUSIBLE;
		ahead += steps[id].wide >= MAX_PLAUSIBLE ||
			 (steps[id].wide > steps[id].narrow && !steps[id].stuck);
	}
	return ahead > IBPMA_GROUP_FIELDS / 2;
}

/* Whether most fields have grown alone, and no clear explains that. */
static bool mostly_grew_alone(const struct ibpma_crosscheck *check, const struct step *steps)
{
	bool cleared = shows_a_clear(check, steps);
	unsigned int id, alone = 0;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		const struct step *now = &steps[id];
		bool counted = now->counted || now->stuck || check->fields[id].counted_alone;

		alone += now->wide >= MAX_PLAUSIBLE ||
			 (!counted && now->growth > (cleared ? now->max_unseen : 0));
	}
	return alone > IBPMA_GROUP_FIELDS / 2;
}

/* For growth that cannot be taken in. After the first, only what a clear could hide is a loss. */
static u32 unused_growth(const struct ibpma_crosscheck *check, const struct step *steps)
{
	unsigned int id;
	u32 fields = 0;

	ibpma_for_each_counter(id, check->has_read ? IBPMA_GROUP : 0) {
		u64 counted = check->fields[id].counted_alone + steps[id].counted;

		if (steps[id].growth > counted &&
		    (!check->senseless || steps[id].growth - counted <= steps[id].max_unseen))
			fields |= BIT(id);
	}
	return fields;
}

/* Takes in a reading of the group. Returns the fields whose growth is believed. */
static u32 judge(struct ibpma_crosscheck *check, struct step *steps, const u64 *wide,
		 u32 own_clears, struct ibpma_findings *found)
{
	bool ahead, senseless, implausible = false;
	u32 believed = 0;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		steps[id].wide = wide[id];
		steps[id].wide_fell = wide[id] < check->fields[id].wide;
		steps[id].growth = steps[id].wide_fell ? 0 : wide[id] - check->fields[id].wide;
	}
	/* Those may be counts from before a reset of the narrow counters. */
	ahead = is_mostly_ahead(steps, &implausible);
	senseless = check->has_read ? mostly_grew_alone(check, steps) : ahead && implausible;
	if (senseless || !check->comparable)
		found->lost |= unused_growth(check, steps);

	if (senseless)
		check->comparable = false;
	else if (check->comparable)
		believed = compare(check, steps, own_clears, found);
	else
		start(check, steps, !ahead);
	check->senseless = senseless;
	check->has_read = true;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		struct ibpma_checked *field = &check->fields[id];

		field->wide = wide[id];
		field->counted_alone = 0;
		field->has_agreed |= field->trust == IBPMA_TRUSTED;
		steps[id].has_wide = true;
		if (!senseless && wide[id] > narrow_max(id))
			check->stopped &= ~BIT(id);
		else if (!senseless && wide[id] == narrow_max(id))
			check->stopped |= BIT(id);
	}
	return believed;
}

static enum ibpma_error_source summary(const struct ibpma_crosscheck *check)
{
	if (check->senseless || fields_that_are(check, IBPMA_DEAD) ||
	    fields_that_are(check, IBPMA_WRONG))
		return IBPMA_SOURCE_DISAGREES;
	if (check->stopped)
		return IBPMA_SOURCE_STICKS;
	if (ibpma_crosscheck_proven(check))
		return IBPMA_SOURCE_PROVEN;
	return fields_that_are(check, IBPMA_TRUSTED) ? IBPMA_SOURCE_AGREES : IBPMA_SOURCE_UNTESTED;
}

static void set_source(struct ibpma_crosscheck *check, struct ibpma_pma *pma,
		       enum ibpma_error_source source)
{
	static const char * const problems[IBPMA_SOURCE_DISAGREES + 1] = {
		[IBPMA_SOURCE_ABSENT] = "is not in this firmware, so wait and errors are narrow",
		[IBPMA_SOURCE_REFUSED] = "is refused by firmware, so wait and errors are narrow",
		[IBPMA_SOURCE_STICKS] = "stops where the narrow counters do; see pma_saturated",
		[IBPMA_SOURCE_DISAGREES] = "disagrees with some narrow counters, which stay narrow",
	};

	check->source = source;
	if (problems[source] && !check->warned) {
		pma->ops->warn(pma, "the 64-bit error group", problems[source]);
		check->warned = true;
	}
}

/* A narrow counter that has moved at all may have been cleared and have grown back. */
static bool is_due(const struct ibpma_crosscheck *check, const struct step *steps, u64 now_ms)
{
	unsigned int id;

	if (check->source == IBPMA_SOURCE_ABSENT || !ibpma_may_ask(&check->refusals, now_ms))
		return false;
	ibpma_for_each_counter(id, IBPMA_GROUP)
		if (steps[id].stuck || steps[id].narrow != check->fields[id].narrow)
			return true;
	return check->source == IBPMA_SOURCE_REFUSED || now_ms >= check->due_at_ms;
}

/* Returns the fields whose growth is believed. */
static u32 read_group(struct ibpma_crosscheck *check, struct ibpma_pma *pma, struct step *steps,
		      u32 own_clears, struct ibpma_findings *found)
{
	u64 wide[IBPMA_GROUP_FIELDS];
	int err = ibpma_pma_get_group(pma, &check->refusals, wide);
	u64 now_ms = ibpma_now_ms(pma);
	u32 believed;

	if (err) {
		check->comparable = false;
		set_source(check, pma,
			   err == -EOPNOTSUPP ? IBPMA_SOURCE_ABSENT : IBPMA_SOURCE_REFUSED);
		return 0;
	}
	/* The extra second is for a coarse clock and for slow queries. */
	steps[IBPMA_XMIT_WAIT].max_unseen += (now_ms - check->read_at_ms + 1000) * MAX_TICKS_PER_MS;
	believed = judge(check, steps, wide, own_clears, found);
	check->read_at_ms = now_ms;
	check->due_at_ms = now_ms + CHECK_PERIOD_MS;
	set_source(check, pma, summary(check));
	return believed;
}

/*
 * Call this with each reading of the narrow counters. It makes at most one query,
 * and updates each field's "extra". @own_clears were cleared by the caller.
 */
struct ibpma_findings ibpma_crosscheck(struct ibpma_crosscheck *check, struct ibpma_pma *pma,
				       const u64 *narrow, u32 own_clears)
{
	struct step steps[IBPMA_GROUP_FIELDS] = {};
	struct ibpma_findings found = {};
	u32 believed = 0;
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		u64 last = check->fields[id].narrow;

		steps[id].is_error = id != IBPMA_XMIT_WAIT;
		steps[id].max_unseen = narrow_max(id);
		steps[id].narrow = narrow[id];
		steps[id].narrow_fell = narrow[id] < last;
		steps[id].counted = steps[id].narrow_fell ? narrow[id] : narrow[id] - last;
		steps[id].stuck = narrow[id] == narrow_max(id);
		/* A lead shows in the very next reading, or it came from a reset. */
		if (!steps[id].counted)
			check->fields[id].lead = 0;
	}
	if (is_due(check, steps, ibpma_now_ms(pma)))
		believed = read_group(check, pma, steps, own_clears, &found);
	found.counting = ibpma_crosscheck_proven(check);

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		struct ibpma_checked *field = &check->fields[id];
		bool taken = believed & BIT(id);

		if (!add_growth(field, &steps[id], taken) ||
		    (steps[id].stuck && (found.counting & BIT(id)) && !taken && check->started))
			found.lost |= BIT(id);
		field->narrow = narrow[id];
		if (!steps[id].has_wide)
			field->counted_alone += steps[id].counted;
	}
	check->started = true;
	return found;
}

/* Has the next reading ask for the group, whatever it has done before. */
void ibpma_crosscheck_forgive(struct ibpma_crosscheck *check)
{
	unsigned int id;

	ibpma_for_each_counter(id, IBPMA_GROUP)
		if (check->fields[id].trust == IBPMA_WRONG)
			check->fields[id].trust = IBPMA_DOUBTED;
	check->refusals.count = 0;
	check->due_at_ms = 0;
}
