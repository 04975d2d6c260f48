/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Queries to one port's performance management agent (PMA), with back-off after a failure. */
#ifndef IBPMA_PMA_H
#define IBPMA_PMA_H

#include "wire.h"

struct ibpma_pma;

enum ibpma_method {
	IBPMA_GET = 1,
	IBPMA_SET = 2,
};

struct ibpma_pma_ops {
	/*
	 * Sends pma->data and replaces it with the reply. Returns 0,
	 * -EOPNOTSUPP if the PMA does not have the attribute, or another errno.
	 */
	int (*call)(struct ibpma_pma *pma, enum ibpma_method method, u16 attr_id);
	/* Reads the 64-bit group of wait and errors, by counter id. Returns as call(). */
	int (*read_group)(struct ibpma_pma *pma, u64 *readings);
	u64 (*now_ms)(struct ibpma_pma *pma);
	void (*warn)(struct ibpma_pma *pma, const char *attr_name, const char *problem);
};

struct ibpma_pma {
	const struct ibpma_pma_ops *ops;
	u8 port_num;
	bool echoed;	/* the last reply named the attribute that was asked for */
	u64 errors;
	u8 data[IBPMA_ATTR_SIZE];
};

/* Failures in a row to read one register of the adapter. Each can put an error in the log. */
struct ibpma_refusals {
	u8 count;
	u64 retry_at_ms;
};

/* Each attribute fails, and backs off, on its own. */
struct ibpma_attr {
	const char *name;
	u16 id;
	u8 opcode;
	bool warned;
	u32 backoff_ms;
	u64 retry_at_ms;
	bool is_register;		/* the driver answers it from one */
	struct ibpma_refusals refusals;	/* if so, until it first answers */
};

static inline u64 ibpma_now_ms(struct ibpma_pma *pma)
{
	return pma->ops->now_ms(pma);
}

u32 ibpma_next_probe_ms(u32 last_wait_ms);
bool ibpma_may_ask(const struct ibpma_refusals *refusals, u64 now_ms);
int ibpma_pma_probe(struct ibpma_pma *pma, struct ibpma_attr *attr);
bool ibpma_pma_get(struct ibpma_pma *pma, struct ibpma_attr *attr);
int ibpma_pma_get_group(struct ibpma_pma *pma, struct ibpma_refusals *refusals, u64 *readings);
void ibpma_pma_clear(struct ibpma_pma *pma, u32 counters);

#endif /* IBPMA_PMA_H */
