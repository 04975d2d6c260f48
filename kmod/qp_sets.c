// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeps our slots from costing firmware commands while QP counters are bound.
 *
 * For each enabled slot of a netlink reply, ib_core has the driver update every
 * QP's set of that port, and on mlx5 each update is a command. One update fills
 * the whole set, so the first in a request goes to the driver and the rest do
 * not. ib_core does not say where a request ends, so an update is left out only
 * while all of this holds:
 *
 * - The caller holds the lock of the port's set, as a listing of QPs or the last
 *   update of a set never does.
 * - The port's timestamp is as it was. A read of the driver's first file looks
 *   like a request, but then ib_core starts a cache period.
 * - The set has had fewer updates than the reply has slots.
 *
 * If ib_core changes its ways, updates reach the driver as they did before.
 */
#include "device.h"

/* ib_core uses neither of these fields in a QP's set. */
#define last_request(stats)	((stats)->timestamp)
#define repeats_left(stats)	((stats)->lifespan)

/* For each refresh of the port's set, under its lock. Netlink always asks for the @whole set. */
void ibpma_qp_sets_note_refresh(struct ibpma_attachment *at, bool whole)
{
	const struct rdma_hw_stats *stats = at->stats;
	unsigned int disabled = bitmap_weight(stats->is_disabled, stats->num_counters);

	WRITE_ONCE(at->request.number, at->request.number + 1);
	at->request.timestamp = stats->timestamp;
	at->request.slots = whole ? stats->num_counters - disabled : 0;
}

/* A new set has no part in a request that began before it. */
void ibpma_qp_sets_init(const struct ibpma_attachment *at, struct rdma_hw_stats *stats)
{
	last_request(stats) = READ_ONCE(at->request.number);
	repeats_left(stats) = 0;
}

static bool is_in_request(const struct ibpma_attachment *at)
{
	return at->stats && ibpma_holds_mutex(&at->stats->lock) && at->request.slots &&
	       at->stats->timestamp == at->request.timestamp;
}

static int wrapped_update_qp_stats(struct rdma_counter *counter)
{
	struct ibpma_device *dev = ibpma_device_find(counter->device);
	const struct ibpma_attachment *at = &dev->ports[counter->port];
	struct rdma_hw_stats *stats = counter->stats;
	int err;

	if (!is_in_request(at))
		return dev->driver.counter_update_stats(counter);

	if (last_request(stats) != at->request.number) {
		err = dev->driver.counter_update_stats(counter);
		last_request(stats) = at->request.number;
		repeats_left(stats) = err ? 0 : at->request.slots - 1;
		return err;
	}
	if (!repeats_left(stats))
		return dev->driver.counter_update_stats(counter);
	repeats_left(stats)--;
	return 0;
}

void ibpma_qp_sets_wrap(struct ibpma_device *dev)
{
	struct ib_device_ops *ops = &dev->ibdev->ops;

	dev->driver.counter_update_stats = ops->counter_update_stats;
	if (ops->counter_update_stats)
		ops->counter_update_stats = wrapped_update_qp_stats;
}

/*
 * Call this from device_del(), when no client or request is left. It cannot wait
 * as the other operations do, since the driver goes on to destroy its own QPs.
 */
void ibpma_qp_sets_unwrap(struct ibpma_device *dev)
{
	dev->ibdev->ops.counter_update_stats = dev->driver.counter_update_stats;
}
