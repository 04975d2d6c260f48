// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The driver's own hw_counters. It warns when it is called as ib_core would not. */
#include "sim.h"

static const char * const optional_names[] = {
	"cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts",
};

static const struct rdma_stat_desc device_descs[] = { { "device_refreshes" } };

static bool like_mlx5(const struct sim_device *sim)
{
	return sim->profile->behaviour & SIM_MLX5_STATS;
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
	for (i = 0; i < ARRAY_SIZE(optional_names); i++) {
		sim->descs[sim->num_descs].name = optional_names[i];
		sim->descs[sim->num_descs++].flags = IB_STAT_FLAG_OPTIONAL;
	}
}

static struct rdma_hw_stats *sim_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	struct sim_device *sim = to_sim(ibdev);
	u32 regular = sim->set.driver_counters;
	struct rdma_hw_stats *stats;

	if (atomic_inc_return(&sim->allocations) == sim->set.fail_alloc)
		return NULL;
	stats = rdma_alloc_hw_stats_struct(sim->descs, sim->num_descs,
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
	if (stats)
		bitmap_set(stats->is_disabled, regular, sim->num_descs - regular);
	return stats;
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
		if (i < regular || test_bit(i - regular, &port->enabled_optional))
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
	assign_bit(index - sim->set.driver_counters,
		   &to_sim_port(ibdev, port_num)->enabled_optional, enable);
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
};

void sim_set_stats_ops(struct ib_device *ibdev)
{
	struct sim_device *sim = to_sim(ibdev);

	if (sim->set.device_counters)
		ib_set_device_ops(ibdev, &device_ops);
	if (sim->num_descs)
		ib_set_device_ops(ibdev, &port_ops);
	if (sim->num_descs && like_mlx5(sim))
		ib_set_device_ops(ibdev, &mlx5_ops);
}
