// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pma.h"

#define PROBE_TRIES	3
#define MIN_BACKOFF_MS	100
#define MAX_BACKOFF_MS	10000

static void start_request(struct ibpma_pma *pma, u16 attr_id, u8 opcode)
{
	memset(pma->data, 0, sizeof(pma->data));
	if (attr_id == IBPMA_ATTR_CLASS_PORT_INFO)
		return;
	pma->data[0] = opcode;
	pma->data[1] = pma->port_num;
}

static int get(struct ibpma_pma *pma, const struct ibpma_attr *attr)
{
	start_request(pma, attr->id, attr->opcode);
	return pma->ops->call(pma, IBPMA_GET, attr->id);
}

/*
 * A first Get, whose outcome decides for good what the port publishes. To be
 * told that the attribute does not exist is an answer, not a failed query.
 */
int ibpma_pma_probe(struct ibpma_pma *pma, const struct ibpma_attr *attr)
{
	int tries = PROBE_TRIES;
	int err;

	do {
		err = get(pma, attr);
		if (!err || err == -EOPNOTSUPP)
			return err;
		pma->errors++;
	} while (--tries);

	pma->ops->warn(pma, attr->name, "cannot be read, so what depends on it is left out");
	return err;
}

/* Returns whether pma->data now holds the attribute. */
bool ibpma_pma_get(struct ibpma_pma *pma, struct ibpma_attr *attr)
{
	if (attr->backoff_ms && pma->ops->now_ms(pma) < attr->retry_at_ms)
		return false;

	if (!get(pma, attr)) {
		attr->backoff_ms = 0;
		return true;
	}

	/* Each failure can put a firmware error in the log. */
	pma->errors++;
	attr->backoff_ms = clamp_t(u32, 2 * attr->backoff_ms, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
	attr->retry_at_ms = pma->ops->now_ms(pma) + attr->backoff_ms;
	if (!attr->warned)
		pma->ops->warn(pma, attr->name, "query failed; see pma_stale and pma_query_errors");
	attr->warned = true;
	return false;
}

/*
 * Only reading back tells whether this worked: some PMAs acknowledge a Set and
 * ignore it, and some report an error and obey.
 */
void ibpma_pma_clear(struct ibpma_pma *pma, u32 counters)
{
	start_request(pma, IBPMA_ATTR_COUNTERS, 0);
	ibpma_encode_clear(pma->data, counters);
	if (pma->ops->call(pma, IBPMA_SET, IBPMA_ATTR_COUNTERS))
		pma->errors++;
}
