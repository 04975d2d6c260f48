/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the narrow counters of wait and errors have missed, from a 64-bit group
 * that the PMA does not advertise. Each field of it is trusted on its own.
 */
#ifndef IBPMA_CROSSCHECK_H
#define IBPMA_CROSSCHECK_H

#include "pma.h"

enum ibpma_trust {
	IBPMA_UNTESTED,		/* has not been seen to count */
	IBPMA_TRUSTED,
	IBPMA_DOUBTED,		/* fell, or grew for no known reason */
	IBPMA_DEAD,		/* left out what the narrow counter showed */
	IBPMA_WRONG,		/* counts something else */
};

/* One counter, as of its last narrow reading. */
struct ibpma_checked {
	enum ibpma_trust trust;
	bool has_agreed;	/* at any time */
	u64 narrow;
	u64 wide;
	u64 counted_alone;	/* by the narrow counter, since "wide" was read */
	u64 extra;		/* to be added to the narrow counter's total */
	/* The group is read second, so it can have counts that the narrow one shows next. */
	u64 lead;		/* at most this many */
	u64 lead_counted;	/* of which "extra" has at most this many */
};

struct ibpma_crosscheck {
	enum ibpma_error_source source;
	bool started;
	bool has_read;		/* the fields hold some reading of the group */
	bool comparable;	/* it is a sound one, and no query has failed since */
	bool senseless;		/* most of that reading was implausible */
	bool warned;
	u32 stopped;		/* fields seen at their narrow maximum, and not beyond it */
	u64 read_at_ms;
	u64 due_at_ms;
	struct ibpma_refusals refusals;
	struct ibpma_checked fields[IBPMA_GROUP_FIELDS];
};

/* What one reading showed, as masks by counter id. */
struct ibpma_findings {
	u32 counting;		/* the total grows though the narrow counter is stuck */
	u32 complete;		/* the total is whole though the narrow counter was reset */
	u32 lost;
	bool reset;		/* of the group itself */
};

struct ibpma_findings ibpma_crosscheck(struct ibpma_crosscheck *check, struct ibpma_pma *pma,
				       const u64 *narrow, u32 own_clears);
void ibpma_crosscheck_forgive(struct ibpma_crosscheck *check);
bool ibpma_crosscheck_is_ahead(const struct ibpma_crosscheck *check);
u32 ibpma_crosscheck_in_use(const struct ibpma_crosscheck *check);
u32 ibpma_crosscheck_proven(const struct ibpma_crosscheck *check);

#endif /* IBPMA_CROSSCHECK_H */
