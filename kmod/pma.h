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

/* Each attribute fails, and backs off, on its own. */
struct ibpma_attr {
	const char *name;
	u16 id;
	u8 opcode;
	bool warned;
	u32 backoff_ms;
	u64 retry_at_ms;
};

static inline u64 ibpma_now_ms(struct ibpma_pma *pma)
{
	return pma->ops->now_ms(pma);
}

u32 ibpma_next_probe_ms(u32 last_wait_ms);
int ibpma_pma_try(struct ibpma_pma *pma, const struct ibpma_attr *attr);
int ibpma_pma_probe(struct ibpma_pma *pma, struct ibpma_attr *attr);
bool ibpma_pma_get(struct ibpma_pma *pma, struct ibpma_attr *attr);
void ibpma_pma_clear(struct ibpma_pma *pma, u32 counters);

#endif /* IBPMA_PMA_H */
