// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Puts a port's entries among the statistics that ib_core serves by sysfs and
 * netlink, by wrapping operations in the device's own copy of ib_device_ops.
 * The driver only ever fills a port's set that it allocated itself.
 */
#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>

#include "device.h"

static unsigned int num_driver_counters(const struct ibpma_attachment *at)
{
	return at->driver_stats ? at->driver_stats->num_counters : 0;
}

static unsigned int to_core_index(const struct ibpma_attachment *at, unsigned int index)
{
	return index < at->first_slot ? index : index + at->num_slots;
}

static unsigned int to_driver_index(const struct ibpma_attachment *at, unsigned int index)
{
	return index < at->first_slot ? index : index - at->num_slots;
}

/* NULL where the driver's statistics pass through unchanged. */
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
 * Each of those replies is one message, and overflow loses the driver's counters
 * too. Disabled slots are no way out, since STAT_GET_STATUS lists them.
 */
static unsigned int entries_that_fit(const struct ibpma_port *port,
				     const struct rdma_hw_stats *driver_stats)
{
	/* Less the device's index, its longest name, the port, and the table. */
	int room = NLMSG_DEFAULT_SIZE - 2 * nla_total_size(sizeof(u32)) -
		   nla_total_size(IB_DEVICE_NAME_MAX) - nla_total_size(0);
	unsigned int i;

	for (i = 0; driver_stats && i < driver_stats->num_counters; i++)
		room -= netlink_size(driver_stats->descs[i].name,
				     driver_stats->descs[i].flags & IB_STAT_FLAG_OPTIONAL);

	for (i = 0; i < port->num_entries; i++) {
		room -= netlink_size(port->entries[i].name, false);
		if (room < 0)
			break;
	}
	/* Marks alone would tell a reader that the port has no counters. */
	return i > IBPMA_NUM_MARKS ? i : 0;
}

/* A set in ib_core's layout, with the state of @driver_stats, which may be NULL. */
static struct rdma_hw_stats *alloc_enlarged(const struct ibpma_attachment *at,
					    const struct rdma_hw_stats *driver_stats)
{
	struct rdma_hw_stats *stats;
	int i;

	stats = rdma_alloc_hw_stats_struct(at->descs, num_driver_counters(at) + at->num_slots,
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
	if (!stats || !driver_stats)
		return stats;

	stats->lifespan = driver_stats->lifespan;
	for (i = 0; i < driver_stats->num_counters; i++) {
		stats->value[to_core_index(at, i)] = driver_stats->value[i];
		if (test_bit(i, driver_stats->is_disabled))
			set_bit(to_core_index(at, i), stats->is_disabled);
	}
	return stats;
}

/* On success @at owns @driver_stats; on failure nothing has changed. */
static struct rdma_hw_stats *enlarge(struct ibpma_attachment *at,
				     struct rdma_hw_stats *driver_stats)
{
	struct ibpma_port *port = at->port;
	struct rdma_hw_stats **history = &port->ibdev->port_data[port->num].port_counter.hstats;
	struct ibpma_attachment new = *at;
	struct rdma_hw_stats *stats;
	unsigned int i;

	new.driver_stats = driver_stats;
	new.num_slots = entries_that_fit(port, driver_stats);
	if (!new.num_slots)
		return NULL;
	/* ib_core requires optional counters to come last. */
	while (new.first_slot < num_driver_counters(&new) &&
	       !(driver_stats->descs[new.first_slot].flags & IB_STAT_FLAG_OPTIONAL))
		new.first_slot++;

	new.descs = kcalloc(num_driver_counters(&new) + new.num_slots, sizeof(*new.descs),
			    GFP_KERNEL);
	if (!new.descs)
		return NULL;
	for (i = 0; i < num_driver_counters(&new); i++)
		new.descs[to_core_index(&new, i)] = driver_stats->descs[i];
	for (i = 0; i < new.num_slots; i++)
		new.descs[new.first_slot + i].name = port->entries[i].name;

	stats = alloc_enlarged(&new, driver_stats);
	if (!stats)
		goto err_descs;

	/*
	 * ib_core adds the history of QP counters to each slot with no bounds
	 * check. The larger set stays for good: a counter bound to one of the
	 * driver's own QPs can be added to it after the device is unregistered.
	 */
	if (*history) {
		struct rdma_hw_stats *larger = alloc_enlarged(&new, NULL);

		if (!larger)
			goto err_stats;
		rdma_free_hw_stats_struct(*history);
		*history = larger;
	}
	*at = new;
	return stats;

err_stats:
	rdma_free_hw_stats_struct(stats);
err_descs:
	kfree(new.descs);
	return NULL;
}

/* Called once for each port, while the device is being registered. */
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

static int refresh_driver(struct ibpma_attachment *at, struct rdma_hw_stats *stats, int index)
{
	struct ib_device *ibdev = at->port->ibdev;
	struct rdma_hw_stats *own = at->driver_stats;
	int i, ret;

	ret = ibpma_device_find(ibdev)->driver.get_hw_stats(ibdev, own, at->port->num, index);
	if (ret < 0)
		return ret;
	for (i = 0; i < own->num_counters; i++)
		stats->value[to_core_index(at, i)] = own->value[i];
	return ret;
}

static void refresh_ours(struct ibpma_attachment *at, struct rdma_hw_stats *stats, bool cached)
{
	struct ibpma_port *port = at->port;
	unsigned int i;

	mutex_lock(&port->lock);
	if (cached)
		ibpma_port_snapshot_if_older(port, stats->lifespan);
	else
		ibpma_port_snapshot(port);

	for (i = 0; i < at->num_slots; i++) {
		const struct ibpma_entry *entry = &port->entries[i];

		stats->value[at->first_slot + i] = entry->value;
		/* Netlink can leave out a lane that has no value. */
		assign_bit(at->first_slot + i, stats->is_disabled,
			   entry->kind == IBPMA_ENTRY_LANE && entry->value == IBPMA_LANE_UNKNOWN);
	}
	mutex_unlock(&port->lock);
}

/*
 * To return the number of counters tells ib_core that all are fresh, and starts
 * its cache period. A read of one half must not do that to the other, so each
 * half has a timestamp of its own.
 */
static int get_enlarged(struct ibpma_attachment *at, struct rdma_hw_stats *stats, int index)
{
	bool registering = index == stats->num_counters;
	struct rdma_hw_stats *own = at->driver_stats;
	int ret;

	/* Netlink asks for index 0, and needs everything. */
	if (index == 0 || registering) {
		ret = own ? refresh_driver(at, stats, own->num_counters) : 0;
		if (ret < 0)
			return ret;
		if (own && registering)
			own->timestamp = jiffies;
		refresh_ours(at, stats, registering);
		return stats->num_counters;
	}

	if (index >= at->first_slot && index < at->first_slot + at->num_slots) {
		refresh_ours(at, stats, own);
		return own ? index : stats->num_counters;
	}

	if (time_in_range(jiffies, own->timestamp, own->timestamp + stats->lifespan))
		return index;
	ret = refresh_driver(at, stats, to_driver_index(at, index));
	if (ret == own->num_counters)
		own->timestamp = jiffies;
	return ret < 0 ? ret : index;
}

static int wrapped_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			     int index)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	struct ibpma_attachment *at = enlarged_port(dev, port_num);

	if (at)
		return get_enlarged(at, stats, index);
	/* The placeholder: this answer makes ib_core give the port no hw_counters. */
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

	if (at)
		index = to_driver_index(at, index);
	err = dev->driver.modify_hw_stat(ibdev, port_num, index, enable);
	if (at && !err)
		assign_bit(index, at->driver_stats->is_disabled, !enable);
	return err;
}

/* ib_core adds every bound QP counter to each of the port's slots, unchecked too. */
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
	if (stats)
		bitmap_set(stats->is_disabled, at->first_slot, at->num_slots);
	rdma_free_hw_stats_struct(own);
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

/* For a device in device_add(). On failure the device is as it was. */
int ibpma_stats_wrap(struct ibpma_device *dev)
{
	static const struct rdma_stat_desc unused = { .name = "unused" };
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

	/* Device-level files already exist, so a reader may be on its way. */
	smp_store_release(&ops->get_hw_stats, wrapped_get_stats);
	ops->alloc_hw_port_stats = wrapped_alloc_port_stats;
	if (ops->modify_hw_stat)
		ops->modify_hw_stat = wrapped_modify_stat;
	if (ops->counter_alloc_stats)
		ops->counter_alloc_stats = wrapped_alloc_qp_stats;
	return 0;
}

/* For a device that has left sysfs, so that nothing is in the wrappers. */
void ibpma_stats_unwrap(struct ibpma_device *dev)
{
	struct ib_device_ops *ops = &dev->ibdev->ops;

	ops->alloc_hw_port_stats = dev->driver.alloc_hw_port_stats;
	ops->get_hw_stats = dev->driver.get_hw_stats;
	ops->modify_hw_stat = dev->driver.modify_hw_stat;
	ops->counter_alloc_stats = dev->driver.counter_alloc_stats;
	free_port_stats(dev);
}
