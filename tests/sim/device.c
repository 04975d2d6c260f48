// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Registration with ib_core, and what every device must be able to tell. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <rdma/ib_mad.h>

#include "sim.h"

#define GUID_BASE	0x02005e0000000000ULL
#define MAX_SPIN_US	1000

/* Stands in for firmware: waits while *@block is set, then for @delay_us. */
void sim_wait(struct sim_device *sim, const u32 *block, u32 delay_us)
{
	u64 end;

	might_sleep();
	if (block && READ_ONCE(*block)) {
		atomic_inc(&sim->blocked);
		while (READ_ONCE(*block) == SIM_BLOCK_UNINTERRUPTIBLE ||
		       (READ_ONCE(*block) && !fatal_signal_pending(current)))
			schedule_timeout_idle(1);
		atomic_dec(&sim->blocked);
	}

	if (!delay_us)
		return;
	if (delay_us > MAX_SPIN_US) {
		usleep_range(delay_us, delay_us + 1);
		return;
	}
	/* Not cpu_relax(), for which an emulated CPU gives up its turn. */
	end = ktime_get_ns() + delay_us * NSEC_PER_USEC;
	while (ktime_get_ns() < end)
		barrier();
}

/* Devices with one "adapter" option share their addresses, and so do planes. */
static u32 adapter_of(const struct sim_device *sim)
{
	return sim->set.adapter ?: sim->serial;
}

static u32 whole_port(const struct sim_device *sim, u32 port_num)
{
	return sim->profile->behaviour & SIM_PLANE ? min(port_num, 1U) : port_num;
}

u16 sim_lid(const struct sim_device *sim, u32 port_num)
{
	return (adapter_of(sim) - 1) % 256 * 128 + whole_port(sim, port_num);
}

__be64 sim_guid(const struct sim_device *sim, u32 port_num)
{
	return cpu_to_be64(GUID_BASE | (u64)adapter_of(sim) << 8 | whole_port(sim, port_num));
}

static u32 port_caps(const struct sim_device *sim)
{
	return sim->profile->port_caps ?: RDMA_CORE_PORT_IBA_IB;
}

static enum rdma_link_layer sim_get_link_layer(struct ib_device *ibdev, u32 port_num)
{
	return port_caps(to_sim(ibdev)) & RDMA_CORE_CAP_PROT_IB ? IB_LINK_LAYER_INFINIBAND :
								  IB_LINK_LAYER_ETHERNET;
}

static int sim_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	attr->sys_image_guid = ibdev->node_guid;
	attr->vendor_part_id = to_sim(ibdev)->set.part_id;
	attr->max_pkeys = 1;
	return 0;
}

/* The slowest speed at which four lanes reach the device's rate. */
u16 sim_speed(const struct sim_device *sim)
{
	static const struct {
		u32 gbps;
		u16 speed;
	} speeds[] = {
		{ 10, IB_SPEED_SDR }, { 20, IB_SPEED_DDR }, { 40, IB_SPEED_QDR },
		{ 56, IB_SPEED_FDR }, { 100, IB_SPEED_EDR }, { 200, IB_SPEED_HDR },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(speeds); i++)
		if (READ_ONCE(sim->set.rate) <= speeds[i].gbps)
			return speeds[i].speed;
	return IB_SPEED_NDR;
}

static int sim_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct sim_device *sim = to_sim(ibdev);
	bool down = READ_ONCE(sim->set.down);

	attr->state = down ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	attr->phys_state = down ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = sim->set.pkey_slot + 1;
	if (sim->profile->behaviour & SIM_HAS_PLANES)
		attr->port_cap_flags = IB_PORT_SM_DISABLED;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = sim_speed(sim);
	attr->max_vl_num = fls(sim->set.vls - 1) + 1;
	if (sim_get_link_layer(ibdev, port_num) == IB_LINK_LAYER_INFINIBAND) {
		attr->lid = sim_lid(sim, port_num);
		attr->sm_lid = attr->lid;
	}
	return 0;
}

static int sim_get_port_immutable(struct ib_device *ibdev, u32 port_num,
				  struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = port_caps(to_sim(ibdev));
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = to_sim(ibdev)->set.pkey_slot + 1;
	if (immutable->core_cap_flags & RDMA_CORE_CAP_IB_MAD)
		immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int sim_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = sim_guid(to_sim(ibdev), port_num);
	return 0;
}

static int sim_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	*pkey = index == to_sim(ibdev)->set.pkey_slot ? IB_DEFAULT_PKEY_FULL : 0x8001 + index;
	return 0;
}

static void sim_get_fw_str(struct ib_device *ibdev, char *text)
{
	strscpy(text, "1.0.0", IB_FW_VERSION_NAME_MAX);
}

/* ib_core moves a device between namespaces only if it has this. */
static void sim_disassociate_ucontext(struct ib_ucontext *context)
{
}

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "ibpma_sim\n");
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_sim(rdma_device_to_ibdev(dev))->profile->name);
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *device_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	NULL
};

static const struct attribute_group device_group = { .attrs = device_attrs };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.device_group = &device_group,
	.disassociate_ucontext = sim_disassociate_ucontext,
	.get_dev_fw_str = sim_get_fw_str,
	.get_link_layer = sim_get_link_layer,
	.get_port_immutable = sim_get_port_immutable,
	.query_device = sim_query_device,
	.query_gid = sim_query_gid,
	.query_pkey = sim_query_pkey,
	.query_port = sim_query_port,
};

int sim_plug(struct sim_device *sim)
{
	struct sim_ib_device *dev;
	struct ib_device *ibdev;
	int err;

	if (sim->profile->behaviour & SIM_REAL_DRIVER)
		return sim_plug_mlx5_ib(sim);
	dev = ib_alloc_device(sim_ib_device, ibdev);
	if (!dev)
		return -ENOMEM;
	dev->sim = sim;
	ibdev = &dev->ibdev;
	ibdev->dev.parent = sim->parent;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = sim_guid(sim, 0);
	ibdev->phys_port_cnt = sim->set.ports;
	ibdev->num_comp_vectors = 1;
	memcpy(ibdev->node_desc, sim->name, sizeof(ibdev->node_desc));

	ib_set_device_ops(ibdev, &device_ops);
	if (!(sim->profile->behaviour & SIM_NO_PMA))
		ib_set_device_ops(ibdev, &sim_pma_ops);
	sim_set_stats_ops(ibdev);
	if (sim->set.verbs)
		ib_set_device_ops(ibdev, &sim_loopback_ops);
	ibdev->ops.driver_id = sim->profile->driver_id;

	err = sim->profile->behaviour & SIM_PLANE ? sim_make_plane(ibdev) : 0;
	if (!err)
		err = ib_register_device(ibdev, sim->name, NULL);
	if (err) {
		ib_dealloc_device(ibdev);
		return err;
	}
	sim->ibdev = ibdev;
	return 0;
}

void sim_unplug(struct sim_device *sim)
{
	sim_unplug_mlx5_ib(sim);
	if (!sim->ibdev)
		return;
	ib_unregister_device(sim->ibdev);
	ib_dealloc_device(sim->ibdev);
	sim->ibdev = NULL;
}
