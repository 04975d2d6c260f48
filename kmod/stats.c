// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Puts a port's entries among the statistics that ib_core serves by netlink, by
 * wrapping operations in the device's own copy of ib_device_ops.
 *
 * The port's set, each QP's set and the history of QPs all have one layout:
 *
 *   the driver's slots, unmoved | guards | our entries
 *
 * The driver's slots cannot move, because mlx5 writes a QP's optional counters at
 * fixed indexes, and ib_core adds each QP's slot to the port's of the same index.
 */
#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>

#include "device.h"

/* An mlx5 adapter that lacks the two CNP counters writes up to two slots past a QP's set. */
#define NUM_GUARDS	2
#define UNUSED_NAME	IBPMA_PREFIX "unused"

static unsigned int num_driver_counters(const struct ibpma_attachment *at)
{
	return at->driver_stats ? at->driver_stats->num_counters : 0;
}

static unsigned int num_all_slots(const struct ibpma_attachment *at)
{
	return at->first_slot + at->num_slots;
}

/* Returns NULL where the driver's statistics pass through unchanged. */
static struct ibpma_attachment *enlarged_port(struct ibpma_device *dev, u32 port_num)
{
	if (!rdma_is_port_valid(dev->ibdev, port_num) || !dev->ports[port_num].num_slots)
		return NULL;
	return &dev->ports[port_num];
}

static bool driver_has_name(const char *name, void *context)
{
	const struct rdma_hw_stats *stats = context;
	int i;

	for (i = 0; stats && i < stats->num_counters; i++)
		if (!strcmp(stats->descs[i].name, name))
			return true;
	return false;
}

/* The larger of a counter's sizes in the replies to STAT_GET and STAT_GET_STATUS. */
static int netlink_size(const char *name, bool optional)
{
	int value = nla_total_size_64bit(sizeof(u64));
	int status = nla_total_size(sizeof(u32)) + (optional ? nla_total_size(sizeof(u8)) : 0);

	return nla_total_size(0) + nla_total_size(strlen(name) + 1) + max(value, status);
}

/*
 * A reply to STAT_GET or STAT_GET_STATUS is one message, and one that overflows
 * loses the driver's counters too. Disabled slots take room in STAT_GET_STATUS.
 */
static unsigned int entries_that_fit(const struct ibpma_attachment *at)
{
	const struct rdma_hw_stats *driver_stats = at->driver_stats;
	const struct ibpma_port *port = at->port;
	/* A reply also holds the device's index and name, the port, and the table's header. */
	int room = NLMSG_DEFAULT_SIZE - 2 * nla_total_size(sizeof(u32)) -
		   nla_total_size(IB_DEVICE_NAME_MAX) - nla_total_size(0);
	unsigned int i;

	for (i = 0; i < num_driver_counters(at); i++)
		room -= netlink_size(driver_stats->descs[i].name,
				     driver_stats->descs[i].flags & IB_STAT_FLAG_OPTIONAL);
	for (; i < at->first_slot; i++)
		room -= netlink_size(UNUSED_NAME, false);

	for (i = 0; i < port->num_entries; i++) {
		room -= netlink_size(port->entries[i].name, false);
		if (room < 0)
			break;
	}
	/* Marks alone would tell a reader that the port has no counters. */
	return i && port->entries[i - 1].kind >= IBPMA_ENTRY_COUNTER ? i : 0;
}

/* A set in ib_core's layout, with the state of @driver_stats, which may be NULL. */
static struct rdma_hw_stats *alloc_enlarged(const struct ibpma_attachment *at,
					    const struct rdma_hw_stats *driver_stats)
{
	struct rdma_hw_stats *stats;
	int i;

	stats = rdma_alloc_hw_stats_struct(at->descs, num_all_slots(at),
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
	if (!stats)
		return NULL;
	/* Only a read of the port's set enables a slot of ours, and nothing enables a guard. */
	bitmap_set(stats->is_disabled, 0, num_all_slots(at));
	if (!driver_stats)
		return stats;

	stats->lifespan = driver_stats->lifespan;
	for (i = 0; i < driver_stats->num_counters; i++) {
		stats->value[i] = driver_stats->value[i];
		assign_bit(i, stats->is_disabled, test_bit(i, driver_stats->is_disabled));
	}
	return stats;
}

/*
 * Our slots are flagged optional until ibpma_stats_publish(). That keeps ib_core
 * from making files for them, which it cannot do for any that follow an optional one.
 */
static struct rdma_stat_desc *alloc_descs(const struct ibpma_attachment *at)
{
	struct rdma_stat_desc *descs = kcalloc(num_all_slots(at), sizeof(*descs), GFP_KERNEL);
	unsigned int i;

	if (!descs)
		return NULL;
	for (i = 0; i < num_driver_counters(at); i++)
		descs[i] = at->driver_stats->descs[i];
	for (; i < num_all_slots(at); i++) {
		descs[i].name = i < at->first_slot ? UNUSED_NAME :
						     at->port->entries[i - at->first_slot].name;
		descs[i].flags = IB_STAT_FLAG_OPTIONAL;
	}
	return descs;
}

/* Makes our slots regular ones, now that ib_core has built the port's sysfs. */
void ibpma_stats_publish(struct ibpma_attachment *at)
{
	unsigned int i;

	for (i = num_driver_counters(at); i < num_all_slots(at); i++)
		WRITE_ONCE(at->descs[i].flags, 0);
}

/* On success @at owns @driver_stats; on failure nothing has changed. */
static struct rdma_hw_stats *enlarge(struct ibpma_attachment *at,
				     struct rdma_hw_stats *driver_stats)
{
	struct ibpma_port *port = at->port;
	struct rdma_hw_stats **history = &port->ibdev->port_data[port->num].port_counter.hstats;
	struct ibpma_attachment new = *at;
	struct rdma_hw_stats *stats;

	new.driver_stats = driver_stats;
	new.first_slot = num_driver_counters(&new);
	if (port->ibdev->ops.counter_alloc_stats)
		new.first_slot += NUM_GUARDS;
	new.num_slots = entries_that_fit(&new);
	if (!new.num_slots)
		return NULL;

	new.descs = alloc_descs(&new);
	if (!new.descs)
		return NULL;
	stats = alloc_enlarged(&new, driver_stats);
	if (!stats)
		goto err_descs;

	/*
	 * ib_core adds the history of QP counters to each slot with no bounds
	 * check, so the history must grow too. It never shrinks again: a counter
	 * on one of the driver's own QPs can join it after the device has gone.
	 */
	if (*history) {
		struct rdma_hw_stats *larger = alloc_enlarged(&new, NULL);

		if (!larger)
			goto err_stats;
		rdma_free_hw_stats_struct(*history);
		*history = larger;
	}
	new.stats = stats;
	*at = new;
	return stats;

err_stats:
	rdma_free_hw_stats_struct(stats);
err_descs:
	kfree(new.descs);
	return NULL;
}

/* ib_core calls this once for each port, while the device is being registered. */
static struct rdma_hw_stats *wrapped_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	struct ibpma_attachment *at = &dev->ports[port_num];
	struct rdma_hw_stats *driver_stats = NULL, *stats = NULL;

	if (dev->driver.alloc_hw_port_stats) {
		driver_stats = dev->driver.alloc_hw_port_stats(ibdev, port_num);
		if (!driver_stats || !driver_stats->descs || driver_stats->num_counters <= 0)
			return driver_stats;
	}

	at->port = ibpma_port_create(ibdev, port_num, driver_has_name, driver_stats);
	if (at->port)
		stats = enlarge(at, driver_stats);
	if (!stats && !driver_stats)
		swap(stats, at->placeholder);
	return stats ?: driver_stats;
}

/* A driver gets only the set that it allocated, since irdma fills as many slots as it is given. */
static int refresh_driver(struct ibpma_device *dev, struct ibpma_attachment *at,
			  struct rdma_hw_stats *stats, int index)
{
	struct rdma_hw_stats *own = at->driver_stats;
	int i, ret;

	ret = dev->driver.get_hw_stats(dev->ibdev, own, at->port->num, index);
	for (i = 0; ret >= 0 && i < own->num_counters; i++)
		stats->value[i] = own->value[i];
	return ret;
}

static void refresh_ours(struct ibpma_attachment *at, struct rdma_hw_stats *stats)
{
	struct ibpma_port *port = at->port;
	unsigned int i;

	mutex_lock(&port->lock);
	ibpma_port_snapshot(port);
	for (i = 0; i < at->num_slots; i++) {
		const struct ibpma_entry *entry = &port->entries[i];
		bool unknown = entry->kind == IBPMA_ENTRY_LANE &&
			       entry->value == IBPMA_LANE_UNKNOWN;

		stats->value[at->first_slot + i] = entry->value;
		/* Netlink leaves out a disabled slot. */
		assign_bit(at->first_slot + i, stats->is_disabled, unknown || !entry->present);
	}
	mutex_unlock(&port->lock);
}

/*
 * ib_core passes the number of slots while it registers the device, 0 for
 * netlink, and a file's own index for one of the driver's files. Only netlink
 * needs our slots. To return the number of slots says that all of the driver's
 * files are fresh.
 */
static int get_enlarged(struct ibpma_device *dev, struct ibpma_attachment *at,
			struct rdma_hw_stats *stats, int index)
{
	int num_own = num_driver_counters(at);
	int ret = num_own ? refresh_driver(dev, at, stats, min(index, num_own)) : 0;
	bool whole = !index && ret >= 0;

	if (whole)
		refresh_ours(at, stats);
	ibpma_qp_sets_note_refresh(at, whole);
	return whole || ret == num_own ? stats->num_counters : ret;
}

static int wrapped_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			     int index)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	struct ibpma_attachment *at = enlarged_port(dev, port_num);

	if (at)
		return get_enlarged(dev, at, stats, index);
	/* For a placeholder set, this answer makes ib_core give the port no hw_counters. */
	if (port_num && !dev->driver.alloc_hw_port_stats)
		return -EOPNOTSUPP;
	return dev->driver.get_hw_stats(ibdev, stats, port_num, index);
}

static int wrapped_modify_stat(struct ib_device *ibdev, u32 port_num, unsigned int index,
			       bool enable)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	struct ibpma_attachment *at = enlarged_port(dev, port_num);
	int err;

	/* A request can reach a slot of ours only before ibpma_stats_publish(). */
	if (at && index >= num_driver_counters(at))
		return enable ? -EINVAL : 0;
	err = dev->driver.modify_hw_stat(ibdev, port_num, index, enable);
	if (at && !err)
		assign_bit(index, at->driver_stats->is_disabled, !enable);
	return err;
}

/* A QP's set must be as large as the port's, since ib_core adds them with no bounds check. */
static struct rdma_hw_stats *wrapped_alloc_qp_stats(struct rdma_counter *counter)
{
	struct ibpma_device *dev = ibpma_device_find(counter->device);
	struct ibpma_attachment *at = enlarged_port(dev, counter->port);
	struct rdma_hw_stats *own = dev->driver.counter_alloc_stats(counter);
	struct rdma_hw_stats *stats = NULL;

	if (!own || !at || !at->driver_stats)
		return own;

	if (own->num_counters == at->driver_stats->num_counters)
		stats = alloc_enlarged(at, own);
	else
		pr_warn_once("%s: its QP counters differ from its port's; exclude it to bind them\n",
			     dev->ibdev->name);
	rdma_free_hw_stats_struct(own);
	if (stats)
		ibpma_qp_sets_init(at, stats);
	return stats;
}

static void free_port_stats(struct ibpma_device *dev)
{
	u32 port_num;

	rdma_for_each_port(dev->ibdev, port_num) {
		struct ibpma_attachment *at = &dev->ports[port_num];

		rdma_free_hw_stats_struct(at->placeholder);
		rdma_free_hw_stats_struct(at->driver_stats);
		kfree(at->descs);
	}
}

/* Wraps a device that is in device_add(). On failure the device is as it was. */
int ibpma_stats_wrap(struct ibpma_device *dev)
{
	static const struct rdma_stat_desc unused = { .name = UNUSED_NAME };
	struct ib_device_ops *ops = &dev->ibdev->ops;
	u32 port_num;

	/*
	 * An allocator that returns NULL fails the registration. So where the
	 * driver has no set to fall back on, have one ready beforehand.
	 */
	rdma_for_each_port(dev->ibdev, port_num) {
		if (ops->alloc_hw_port_stats)
			break;
		dev->ports[port_num].placeholder = rdma_alloc_hw_stats_struct(&unused, 1, 0);
		if (!dev->ports[port_num].placeholder) {
			free_port_stats(dev);
			return -ENOMEM;
		}
	}

	dev->driver.alloc_hw_port_stats = ops->alloc_hw_port_stats;
	dev->driver.get_hw_stats = ops->get_hw_stats;
	dev->driver.modify_hw_stat = ops->modify_hw_stat;
	dev->driver.counter_alloc_stats = ops->counter_alloc_stats;

	/* The device's own hw_counters already exist, so a reader may call this at once. */
	smp_store_release(&ops->get_hw_stats, wrapped_get_stats);
	ops->alloc_hw_port_stats = wrapped_alloc_port_stats;
	if (ops->modify_hw_stat)
		ops->modify_hw_stat = wrapped_modify_stat;
	if (ops->counter_alloc_stats)
		ops->counter_alloc_stats = wrapped_alloc_qp_stats;
	return 0;
}

/* The device must have left sysfs, so that no task is still in a wrapper. */
void ibpma_stats_unwrap(struct ibpma_device *dev)
{
	struct ib_device_ops *ops = &dev->ibdev->ops;

	ops->alloc_hw_port_stats = dev->driver.alloc_hw_port_stats;
	ops->get_hw_stats = dev->driver.get_hw_stats;
	ops->modify_hw_stat = dev->driver.modify_hw_stat;
	ops->counter_alloc_stats = dev->driver.counter_alloc_stats;
	free_port_stats(dev);
}
