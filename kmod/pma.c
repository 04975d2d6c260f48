// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pma.h"

#define PROBE_TRIES	3
#define MIN_BACKOFF_MS	100
#define MAX_BACKOFF_MS	10000
#define MIN_REPROBE_MS	1000
#define MAX_REPROBE_MS	3600000

/* A register is asked for three times, far enough apart for busy firmware to recover. */
static const u32 refusal_waits_ms[] = { 1000, 60000 };

static void start_request(struct ibpma_pma *pma, u16 attr_id, u8 opcode)
{
	memset(pma->data, 0, sizeof(pma->data));
	if (attr_id == IBPMA_ATTR_CLASS_PORT_INFO)
		return;
	pma->data[0] = opcode;
	pma->data[1] = pma->port_num;
}

/* How long to wait before probing again, given the last wait or 0. */
u32 ibpma_next_probe_ms(u32 last_wait_ms)
{
	return clamp_t(u32, 2 * last_wait_ms, MIN_REPROBE_MS, MAX_REPROBE_MS);
}

static int get(struct ibpma_pma *pma, const struct ibpma_attr *attr)
{
	start_request(pma, attr->id, attr->opcode);
	return pma->ops->call(pma, IBPMA_GET, attr->id);
}

bool ibpma_may_ask(const struct ibpma_refusals *refusals, u64 now_ms)
{
	return !refusals->count || now_ms >= refusals->retry_at_ms;
}

static void note_refusal(struct ibpma_pma *pma, struct ibpma_refusals *refusals)
{
	if (refusals->count < ARRAY_SIZE(refusal_waits_ms))
		refusals->retry_at_ms = ibpma_now_ms(pma) + refusal_waits_ms[refusals->count++];
	else
		refusals->retry_at_ms = U64_MAX;
}

/*
 * Finds out whether the PMA has an attribute. Returns 0, -EOPNOTSUPP if it does not,
 * or another errno. Only the first probe that fails is repeated on the spot and logged.
 */
int ibpma_pma_probe(struct ibpma_pma *pma, struct ibpma_attr *attr)
{
	int tries = attr->warned || attr->is_register ? 1 : PROBE_TRIES;
	int err;

	if (!ibpma_may_ask(&attr->refusals, ibpma_now_ms(pma)))
		return -EAGAIN;
	do {
		err = get(pma, attr);
		if (!err || err == -EOPNOTSUPP) {
			attr->warned = false;
			return err;
		}
		pma->errors++;
	} while (--tries);

	if (attr->is_register)
		note_refusal(pma, &attr->refusals);
	if (!attr->warned)
		pma->ops->warn(pma, attr->name,
			       "cannot be read, so what depends on it is left out until it answers");
	attr->warned = true;
	return err;
}

/* Returns whether pma->data now holds the attribute. */
bool ibpma_pma_get(struct ibpma_pma *pma, struct ibpma_attr *attr)
{
	if (attr->backoff_ms && ibpma_now_ms(pma) < attr->retry_at_ms)
		return false;

	if (!get(pma, attr)) {
		attr->backoff_ms = 0;
		return true;
	}

	/* Each failure can put a firmware error in the log. */
	pma->errors++;
	attr->backoff_ms = clamp_t(u32, 2 * attr->backoff_ms, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
	attr->retry_at_ms = ibpma_now_ms(pma) + attr->backoff_ms;
	if (!attr->warned)
		pma->ops->warn(pma, attr->name, "query failed; see pma_stale and pma_query_errors");
	attr->warned = true;
	return false;
}

/* The caller has checked ibpma_may_ask(). Returns as ibpma_pma_probe(). */
int ibpma_pma_get_group(struct ibpma_pma *pma, struct ibpma_refusals *refusals, u64 *readings)
{
	int err = pma->ops->read_group(pma, readings);

	if (!err || err == -EOPNOTSUPP) {
		refusals->count = 0;
	} else {
		pma->errors++;
		note_refusal(pma, refusals);
	}
	return err;
}

/*
 * Sends a Set. Only reading back tells whether it worked: some PMAs
 * acknowledge a Set and ignore it, and some report an error and obey.
 */
void ibpma_pma_clear(struct ibpma_pma *pma, u32 counters)
{
	start_request(pma, IBPMA_ATTR_COUNTERS, 0);
	ibpma_encode_clear(pma->data, counters);
	if (pma->ops->call(pma, IBPMA_SET, IBPMA_ATTR_COUNTERS))
		pma->errors++;
}
