// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The driver's own hw_counters. It warns when it is called as ib_core would not. */
#include "sim.h"

/* By mlx5's type of optional counter. */
static const char * const optional_names[SIM_OPTIONAL_TYPES] = {
	"cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts",
	"rdma_tx_packets", "rdma_tx_bytes", "rdma_rx_packets", "rdma_rx_bytes",
};

static const struct rdma_stat_desc device_descs[] = { { "device_refreshes" } };

static bool like_mlx5(const struct sim_device *sim)
{
	return sim->profile->behaviour & SIM_MLX5_STATS;
}

/* The type of the optional counter at @place. An adapter with five lacks the two for CNPs. */
static unsigned int optional_type(const struct sim_device *sim, unsigned int place)
{
	return sim->set.optional_types == 5 && place ? place + 2 : place;
}

void sim_name_driver_counters(struct sim_device *sim)
{
	const char * const *name = sim->profile->driver_names;
	unsigned int i;

	for (i = 0; i < sim->set.driver_counters; i++) {
		snprintf(sim->numbered_names[i], sizeof(sim->numbered_names[i]), "driver_%03u",
			 i % 1000);
		sim->descs[i].name = name && *name ? *name++ : sim->numbered_names[i];
	}
	if (sim->first_counter[0])
		sim->descs[0].name = sim->first_counter;
	sim->num_descs = i;

	if (!sim->num_descs || !like_mlx5(sim))
		return;
	for (i = 0; i < sim->set.optional_types; i++) {
		sim->descs[sim->num_descs].name = optional_names[optional_type(sim, i)];
		sim->descs[sim->num_descs++].flags = IB_STAT_FLAG_OPTIONAL;
	}
}

static struct rdma_hw_stats *alloc_stats(struct sim_device *sim)
{
	u32 regular = sim->set.driver_counters;
	struct rdma_hw_stats *stats;

	stats = rdma_alloc_hw_stats_struct(sim->descs, sim->num_descs,
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
	if (stats)
		bitmap_set(stats->is_disabled, regular, sim->num_descs - regular);
	return stats;
}

static struct rdma_hw_stats *sim_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	struct sim_device *sim = to_sim(ibdev);

	if (atomic_inc_return(&sim->allocations) == sim->set.fail_alloc)
		return NULL;
	return alloc_stats(sim);
}

static struct rdma_hw_stats *sim_alloc_device_stats(struct ib_device *ibdev)
{
	return rdma_alloc_hw_stats_struct(device_descs, ARRAY_SIZE(device_descs), 0);
}

static void fill(struct sim_port *port, struct rdma_hw_stats *stats, int first, int end)
{
	int regular = port->sim->set.driver_counters;
	u64 now;
	int i;

	spin_lock(&port->lock);
	now = ktime_get_ns();
	for (i = first; i < end; i++)
		if (i < regular ||
		    test_bit(optional_type(port->sim, i - regular), &port->enabled_optional))
			stats->value[i] = sim_count(port, SIM_FIRST_DRIVER + i, now);
	spin_unlock(&port->lock);
}

static int sim_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			 int index)
{
	struct sim_device *sim = to_sim(ibdev);
	int regular = sim->set.driver_counters;
	int total = sim->num_descs;
	struct sim_port *port;

	sim_wait(sim, &sim->set.driver_block, READ_ONCE(sim->set.driver_delay_us));
	if (!port_num) {
		if (WARN_ON(stats->descs != device_descs))
			return -EINVAL;
		stats->value[0]++;
		return ARRAY_SIZE(device_descs);
	}

	if (WARN_ON(stats->num_counters != total || index < 0 || index > total))
		return -EINVAL;
	port = to_sim_port(ibdev, port_num);
	atomic_inc(&port->refreshes);
	if (READ_ONCE(sim->set.driver_errno))
		return -READ_ONCE(sim->set.driver_errno);

	if (!like_mlx5(sim) || index == 0 || index == total) {
		fill(port, stats, 0, total);
		return total;
	}
	/* These results are not the total, so they start no cache period. */
	if (index < regular) {
		fill(port, stats, 0, regular);
		return regular;
	}
	fill(port, stats, index, index + 1);
	return index;
}

static int sim_modify_stat(struct ib_device *ibdev, u32 port_num, unsigned int index, bool enable)
{
	struct sim_device *sim = to_sim(ibdev);

	if (WARN_ON(index < sim->set.driver_counters || index >= sim->num_descs))
		return -EINVAL;
	assign_bit(optional_type(sim, index - sim->set.driver_counters),
		   &to_sim_port(ibdev, port_num)->enabled_optional, enable);
	return 0;
}

/* The low bits of a counter's id are the optional types that were on when it was bound. */
static int sim_bind_qp(struct rdma_counter *counter, SIM_COUNTER_ARGS(qp))
{
	static atomic_t last_id;

	if (!counter->id)
		counter->id = atomic_inc_return(&last_id) << SIM_OPTIONAL_TYPES |
			      to_sim_port(counter->device, counter->port)->enabled_optional;
	qp->counter = counter;
	return 0;
}

static int sim_unbind_qp(SIM_COUNTER_ARGS(qp))
{
	qp->counter = NULL;
	return 0;
}

static int sim_dealloc_counter(struct rdma_counter *counter)
{
	return 0;
}

static struct rdma_hw_stats *sim_alloc_qp_stats(struct rdma_counter *counter)
{
	return alloc_stats(to_sim(counter->device));
}

/*
 * As mlx5 does from Linux 6.15, this writes an optional counter at its type and
 * not at its place, which with five types is up to two slots past the driver's
 * own. Unlike mlx5 it stops at the end of the set, to spare the guest's heap.
 */
static int sim_update_qp_stats(struct rdma_counter *counter)
{
	struct sim_device *sim = to_sim(counter->device);
	struct rdma_hw_stats *stats = counter->stats;
	unsigned int regular = sim->set.driver_counters;
	unsigned int i;

	for (i = 0; i < regular; i++)
		stats->value[i] = READ_ONCE(sim->set.qp_count);
	for (i = 0; i < SIM_OPTIONAL_TYPES && regular + i < stats->num_counters; i++) {
		if (counter->id & BIT(i)) {
			stats->value[regular + i] = READ_ONCE(sim->set.qp_count) + 1 + i;
			clear_bit(regular + i, stats->is_disabled);
		}
	}
	return 0;
}

static const struct ib_device_ops port_ops = {
	.alloc_hw_port_stats = sim_alloc_port_stats,
	.get_hw_stats = sim_get_stats,
};

static const struct ib_device_ops device_ops = {
	.alloc_hw_device_stats = sim_alloc_device_stats,
	.get_hw_stats = sim_get_stats,
};

static const struct ib_device_ops mlx5_ops = {
	.modify_hw_stat = sim_modify_stat,
	.counter_bind_qp = sim_bind_qp,
	.counter_unbind_qp = sim_unbind_qp,
	.counter_dealloc = sim_dealloc_counter,
	.counter_alloc_stats = sim_alloc_qp_stats,
	.counter_update_stats = sim_update_qp_stats,
};

void sim_set_stats_ops(struct ib_device *ibdev)
{
	struct sim_device *sim = to_sim(ibdev);

	if (sim->set.device_counters)
		ib_set_device_ops(ibdev, &device_ops);
	if (sim->num_descs)
		ib_set_device_ops(ibdev, &port_ops);
	if (sim->num_descs && like_mlx5(sim)) {
		ib_set_device_ops(ibdev, &mlx5_ops);
		sim_set_counter_init(ibdev);
	}
}
