/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One port: its PMA, its background poll, and the entries that it publishes. */
#ifndef IBPMA_PORT_H
#define IBPMA_PORT_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <rdma/ib_mad.h>

#include "lanes.h"
#include "mlx5.h"
#include "sampler.h"

/* In the order of publication. Marks come first, so that netlink never lacks room for them. */
enum ibpma_entry_kind {
	IBPMA_ENTRY_SATURATED,
	IBPMA_ENTRY_LOSSY,
	IBPMA_ENTRY_STALE,
	IBPMA_ENTRY_RESETS,
	IBPMA_ENTRY_QUERY_ERRORS,
	IBPMA_ENTRY_LOSSES,
	IBPMA_ENTRY_UNPROBED,
	IBPMA_ENTRY_ERROR_SOURCE,
	IBPMA_ENTRY_CLEARS,
	IBPMA_ENTRY_COUNTER,
	IBPMA_ENTRY_LANE,
};

struct ibpma_entry {
	char name[40];
	enum ibpma_entry_kind kind;
	unsigned int id;	/* of the counter, or of the lane among all sets */
	u64 value;		/* in the last snapshot */
	bool present;		/* false while the PMA has not answered for it; never reverts */
};

struct ibpma_port {
	struct ib_device *ibdev;
	u32 num;
	struct delayed_work poll;
	unsigned long link_checked_at;

	/* These are fixed once the port exists, but for each entry's value and presence. */
	bool probe_failed;	/* so there are entries for all that the port may have */
	struct ibpma_entry *entries;
	unsigned int num_entries;
	u32 published;		/* the counters that have an entry */

	struct mutex lock;	/* held across queries; guards the values, and all below */
	bool polling;
	unsigned long snapshot_at;
	u64 resets;
	u32 unprobed;		/* as published; see ibpma_port_announce() */
	struct ibpma_sampler sampler;
	struct ibpma_lanes lanes;
	struct ibpma_mlx5 mlx5;
	struct ib_mad request;
	struct ib_mad reply;
};

static inline struct ibpma_port *ibpma_pma_to_port(struct ibpma_pma *pma)
{
	return container_of(pma, struct ibpma_port, sampler.pma);
}

/* Tells whether the driver has a counter of this name. */
typedef bool ibpma_name_taken_fn(const char *name, void *context);

/* port.c */
extern struct workqueue_struct *ibpma_wq;

struct ibpma_port *ibpma_port_create(struct ib_device *ibdev, u32 num,
				     ibpma_name_taken_fn *taken, void *context);
void ibpma_port_destroy(struct ibpma_port *port);
bool ibpma_port_reprobe(struct ibpma_port *port, bool forgive);
void ibpma_port_announce(struct ibpma_port *port);
void ibpma_port_start_polling(struct ibpma_port *port);
void ibpma_port_stop_polling(struct ibpma_port *port);
void ibpma_port_snapshot(struct ibpma_port *port);
void ibpma_port_snapshot_if_older(struct ibpma_port *port, unsigned long lifespan);

/* entries.c */
int ibpma_entries_create(struct ibpma_port *port, u32 counters,
			 ibpma_name_taken_fn *taken, void *context);
void ibpma_entries_update(struct ibpma_port *port);

/* mad.c */
extern const struct ibpma_pma_ops ibpma_mad_ops;

#endif /* IBPMA_PORT_H */
