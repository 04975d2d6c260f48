// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#include "params.h"
#include "port.h"

#define LINK_CHECK_PERIOD	HZ

/* All of the module's background work runs here. */
struct workqueue_struct *ibpma_wq;

/* An upper bound on the data rate; 0 if the link is down or of an unknown kind. */
static u32 link_mbps(const struct ib_port_attr *attr)
{
	/* By bit of enum ib_port_speed: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR. */
	static const u32 lane_mbps[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000,
	};
	int width = ib_width_enum_to_int(attr->active_width);
	unsigned int speed = fls(attr->active_speed);

	if (attr->state != IB_PORT_ACTIVE || width < 0 || !speed || speed > ARRAY_SIZE(lane_mbps))
		return 0;
	return width * lane_mbps[speed - 1];
}

/* Decodes PortInfo:VLCap. Every port has VL 0. */
static u8 data_vls(const struct ib_port_attr *attr)
{
	static const u8 by_capability[] = { 1, 1, 2, 4, 8, 15 };

	return attr->max_vl_num < ARRAY_SIZE(by_capability) ? by_capability[attr->max_vl_num] : 1;
}

/* The caller must not hold port->lock: on Ethernet, ib_query_port() can wait for the RTNL. */
static void query_link(struct ibpma_port *port, struct ib_port_attr *attr)
{
	if (ib_query_port(port->ibdev, port->num, attr))
		memset(attr, 0, sizeof(*attr));
	port->link_checked_at = jiffies;

	mutex_lock(&port->lock);
	port->sampler.link_mbps = link_mbps(attr);
	mutex_unlock(&port->lock);
}

/* Does nothing if a poll is already on its way, or if the port needs none. */
static void schedule_poll(struct ibpma_port *port)
{
	u32 period_ms = ibpma_sampler_poll_period_ms(&port->sampler);

	lockdep_assert_held(&port->lock);
	if (period_ms && port->polling)
		queue_delayed_work(ibpma_wq, &port->poll, msecs_to_jiffies(period_ms));
}

static void poll_port(struct work_struct *work)
{
	struct ibpma_port *port = container_of(to_delayed_work(work), struct ibpma_port, poll);
	struct ib_port_attr attr;

	if (time_is_before_jiffies(port->link_checked_at + LINK_CHECK_PERIOD))
		query_link(port, &attr);

	mutex_lock(&port->lock);
	port->resets += ibpma_sampler_poll(&port->sampler);
	schedule_poll(port);
	mutex_unlock(&port->lock);
}

void ibpma_port_start_polling(struct ibpma_port *port)
{
	mutex_lock(&port->lock);
	port->polling = true;
	schedule_poll(port);
	mutex_unlock(&port->lock);
}

void ibpma_port_stop_polling(struct ibpma_port *port)
{
	mutex_lock(&port->lock);
	port->polling = false;
	mutex_unlock(&port->lock);
	cancel_delayed_work_sync(&port->poll);
}

/* A snapshot cannot fail: what could not be read keeps its value and is marked. */
void ibpma_port_snapshot(struct ibpma_port *port)
{
	bool reset;

	lockdep_assert_held(&port->lock);
	reset = ibpma_sampler_read(&port->sampler);
	if (ibpma_lanes_read(&port->lanes, &port->sampler.pma)) {
		port->sampler.losses += !reset;
		reset = true;
	}
	port->resets += reset;
	ibpma_entries_update(port);
	port->snapshot_at = jiffies;
	/* A port that has just lost its wide group may need polling from now on. */
	schedule_poll(port);
}

void ibpma_port_snapshot_if_older(struct ibpma_port *port, unsigned long lifespan)
{
	if (!time_in_range(jiffies, port->snapshot_at, port->snapshot_at + lifespan))
		ibpma_port_snapshot(port);
}

/* Returns whether the port is left with anything unprobed. */
static bool probe_lanes(struct ibpma_port *port)
{
	struct ibpma_sampler *sampler = &port->sampler;

	if (sampler->has_offer)
		ibpma_lanes_probe(&port->lanes, &sampler->pma, sampler->offer.samples_only);
	return ibpma_sampler_unprobed(sampler) || ibpma_lanes_unprobed(&port->lanes);
}

/*
 * Asks again for whatever failed before; with @forgive, even for what firmware has
 * refused too often. Returns whether something still fails.
 */
bool ibpma_port_reprobe(struct ibpma_port *port, bool forgive)
{
	bool unprobed;

	mutex_lock(&port->lock);
	if (forgive)
		ibpma_sampler_forgive(&port->sampler);
	port->resets += ibpma_sampler_reprobe(&port->sampler);
	unprobed = probe_lanes(port);
	ibpma_entries_update(port);
	schedule_poll(port);
	mutex_unlock(&port->lock);
	return unprobed;
}

/* Updates pma_unprobed. Readers look for new files when it changes, so those must exist by now. */
void ibpma_port_announce(struct ibpma_port *port)
{
	mutex_lock(&port->lock);
	port->unprobed = ibpma_sampler_unprobed(&port->sampler);
	ibpma_entries_update(port);
	mutex_unlock(&port->lock);
}

/* Every function of a port sees the same wait and errors, so only one may clear them. */
static enum ibpma_clear_policy clear_policy(struct ibpma_port *port)
{
	if (ibpma_clear == IBPMA_CLEAR_ALL && !ibpma_owns_port(port->ibdev, port->num))
		return IBPMA_CLEAR_TRAFFIC;
	return ibpma_clear;
}

static void find_wide_group(struct ibpma_port *port)
{
	enum ibpma_error_source source = IBPMA_SOURCE_UNREACHABLE;

	if (ibpma_mlx5_init(&port->mlx5, port->ibdev, port->num))
		source = ibpma_wide_errors ? IBPMA_SOURCE_UNTESTED : IBPMA_SOURCE_TURNED_OFF;
	port->sampler.crosscheck.source = source;
	port->sampler.has_group = source == IBPMA_SOURCE_UNTESTED;
}

/* Probes the PMA and takes a first snapshot. Returns NULL if there is nothing to publish. */
struct ibpma_port *ibpma_port_create(struct ib_device *ibdev, u32 num,
				     ibpma_name_taken_fn *taken, void *context)
{
	const struct ibpma_quirk *quirk = ibpma_find_quirk(ibdev, num);
	struct ibpma_port *port;
	struct ib_port_attr attr;
	u32 counters;
	int err;

	if (!quirk)
		return NULL;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return NULL;

	port->ibdev = ibdev;
	port->num = num;
	port->sampler.pma.ops = &ibpma_mad_ops;
	port->sampler.pma.port_num = num;
	mutex_init(&port->lock);
	INIT_DELAYED_WORK(&port->poll, poll_port);

	query_link(port, &attr);
	if (quirk->may_have_wide_group)
		find_wide_group(port);
	if (ibpma_with_lanes && quirk->may_have_lanes)
		ibpma_lanes_init(&port->lanes, data_vls(&attr));

	counters = ibpma_sampler_probe(&port->sampler, quirk, clear_policy(port));
	port->unprobed = ibpma_sampler_unprobed(&port->sampler);
	counters |= port->unprobed;
	if (!counters)
		goto err_destroy;
	port->probe_failed = probe_lanes(port);

	err = ibpma_entries_create(port, counters, taken, context);
	if (err) {
		pr_warn("%s/%u: cannot name its counters: %pe\n", ibdev->name, num, ERR_PTR(err));
		goto err_destroy;
	}
	/* There is no point in clearing what nobody can see. */
	port->sampler.may_clear &= port->published;
	ibpma_entries_update(port);
	port->snapshot_at = jiffies;
	return port;

err_destroy:
	ibpma_port_destroy(port);
	return NULL;
}

void ibpma_port_destroy(struct ibpma_port *port)
{
	if (!port)
		return;
	mutex_destroy(&port->lock);
	kfree(port->entries);
	kfree(port);
}
