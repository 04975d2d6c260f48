/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the module keeps for each RDMA device, from first sight to device_del().
 *
 * A task takes locks from the top down. Only the last three are ours.
 *
 * The class mutex	Held around add_dev and remove_dev, so those never query a device.
 * devices_rwsem,	Held by ib_core around the client's add. At a late load they are
 * clients_rwsem	held for writing, so a work item does the probe.
 * rdma_hw_stats::lock	Held around get_hw_stats and modify_hw_stat. Our files take it to
 *			read the lifespan, and drop it before the next.
 * rdma_counter::lock	Held around counter_update_stats.
 * ibpma_port::lock	Held across firmware queries, but never across ib_query_port(),
 *			which can take the RTNL, nor while files come or go.
 * ibpma_registers::lock  Held across firmware queries, and with no other.
 * attachments_lock	A spinlock, under which work is only queued.
 *
 * A port's files are changed by add or its work item, then by its reprobe work, and
 * then by remove, which ends both first.
 */
#ifndef IBPMA_DEVICE_H
#define IBPMA_DEVICE_H

#include <rdma/ib_verbs.h>

#include "compat.h"
#include "port.h"

struct ibpma_files;
struct ibpma_registers;

/*
 * How a port's entries reach users: by netlink through the statistics that
 * ib_core serves (stats.c), and by sysfs through files of our own (files.c).
 */
struct ibpma_attachment {
	struct ibpma_port *port;	/* NULL: nothing is published */

	/* ib_core's slots are the driver's counters, any guards, and then our entries. */
	unsigned int first_slot;
	unsigned int num_slots;		/* 0: ib_core sees the driver's alone */
	struct rdma_stat_desc *descs;
	struct rdma_hw_stats *stats;	/* the port's set, which ib_core owns */
	struct rdma_hw_stats *driver_stats;
	struct rdma_hw_stats *placeholder;

	/* The last refresh of that set, under stats->lock. See qp_sets.c. */
	struct {
		unsigned long number;
		unsigned long timestamp;
		unsigned int slots;	/* in the reply; 0 if it was for a file */
	} request;

	struct ibpma_files *files;
	struct ibpma_registers *registers;

	struct list_head link;
	struct delayed_work reprobe;
	u32 reprobe_ms;
	atomic_t reprobe_asked;		/* by a user */
};

struct ibpma_device {
	struct ib_device *ibdev;
	struct work_struct late_start;
	struct work_struct release;
	bool wrapped;			/* ibdev->ops points into the module, and pins it */
	bool settled;			/* the client need not create its ports */

	struct {
		typeof_member(struct ib_device_ops, alloc_hw_port_stats) alloc_hw_port_stats;
		typeof_member(struct ib_device_ops, get_hw_stats) get_hw_stats;
		typeof_member(struct ib_device_ops, modify_hw_stat) modify_hw_stat;
		typeof_member(struct ib_device_ops, counter_alloc_stats) counter_alloc_stats;
		typeof_member(struct ib_device_ops, counter_update_stats) counter_update_stats;
	} driver;

	struct ibpma_attachment ports[];	/* by port number; 0 stays empty */
};

/* device.c */
struct ibpma_device *ibpma_device_create(struct ib_device *ibdev);
void ibpma_device_destroy(struct ibpma_device *dev);
struct ibpma_device *ibpma_device_any(void);
struct ibpma_device *ibpma_device_find(struct ib_device *ibdev);

/* stats.c */
int ibpma_stats_wrap(struct ibpma_device *dev);
void ibpma_stats_publish(struct ibpma_attachment *at);
void ibpma_stats_unwrap(struct ibpma_device *dev);

/* qp_sets.c */
void ibpma_qp_sets_wrap(struct ibpma_device *dev);
void ibpma_qp_sets_init(const struct ibpma_attachment *at, struct rdma_hw_stats *stats);
void ibpma_qp_sets_note_refresh(struct ibpma_attachment *at, bool whole);
void ibpma_qp_sets_unwrap(struct ibpma_device *dev);

/* files.c */
struct kobject *ibpma_port_kobject(struct ib_device *ibdev, u32 port_num);
struct ibpma_port *ibpma_files_create_port(struct ib_device *ibdev, u32 port_num);
struct ibpma_files *ibpma_files_add(struct ibpma_port *port);
int ibpma_files_update(struct ibpma_files *files);
void ibpma_files_remove(struct ibpma_files *files);

/* registers.c */
struct ibpma_registers *ibpma_registers_add(struct ib_device *ibdev, u32 port_num);
void ibpma_registers_forgive(struct ibpma_registers *regs);
void ibpma_registers_remove(struct ibpma_registers *regs);

/* reprobe.c */
void ibpma_reprobe_start(struct ibpma_attachment *at);
void ibpma_reprobe_stop(struct ibpma_attachment *at);

#endif /* IBPMA_DEVICE_H */
