// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The firmware behind the stand-in for mlx5_core. It answers the commands that lead
 * to a port's state and counters, and acknowledges the rest.
 */
#include <linux/mlx5/fs.h>
#include <linux/mlx5/port.h>
#include <linux/mlx5/vport.h>
#include <rdma/ib_mad.h>

#include "mlx5.h"

/* Not from the kernel's headers, of which the older ones lack some. */
#define GROUP_IB		0x20
#define GROUP_IB_EXTENDED	0x21
#define PPCNT_PLANE_BYTE	6
#define PPCNT_HEADER_SIZE	8
#define PCAM_GROUP_BYTE		0x36
#define PCAM_GROUP_BIT		0x08

#define SET_CAP(function, type, layout, name, value) \
	MLX5_SET(layout, (function)->caps[MLX5_CAP_##type].cur, name, value)
#define SET_GENERAL_CAP(function, name, value)	SET_CAP(function, GENERAL, cmd_hca_cap, name, value)
#define SET_FLOW_CAP(function, name, value) \
	SET_CAP(function, FLOW_TABLE, flow_table_nic_cap, name, value)

static struct sim_device *sim_of(struct mlx5_core_dev *mdev)
{
	return to_function(mdev)->sim;
}

/* Limits that let ib_mad have its QPs, and all the driver's own counters of a ConnectX-7. */
void sim_set_mlx5_caps(struct sim_function *function)
{
	bool has_cnp_counters = function->sim->set.optional_types != 5;

	SET_GENERAL_CAP(function, num_ports, 1);
	SET_GENERAL_CAP(function, ib_virt, 1);
	SET_GENERAL_CAP(function, vport_counters, 1);
	SET_GENERAL_CAP(function, pcam_reg, 1);

	SET_GENERAL_CAP(function, xrc, 1);
	SET_GENERAL_CAP(function, log_max_cq_sz, 22);
	SET_GENERAL_CAP(function, log_max_qp, 18);
	SET_GENERAL_CAP(function, log_max_qp_sz, 15);
	SET_GENERAL_CAP(function, log_max_srq, 15);
	SET_GENERAL_CAP(function, log_max_srq_sz, 15);
	SET_GENERAL_CAP(function, log_max_msg, 30);
	SET_GENERAL_CAP(function, log_pg_sz, 12);
	SET_GENERAL_CAP(function, log_bf_reg_size, 9);
	SET_GENERAL_CAP(function, max_wqe_sz_rq, 512);
	SET_GENERAL_CAP(function, max_wqe_sz_sq, 1024);

	SET_GENERAL_CAP(function, max_qp_cnt, 64);
	SET_GENERAL_CAP(function, rts2rts_qp_counters_set_id, 1);
	SET_GENERAL_CAP(function, out_of_seq_cnt, 1);
	SET_GENERAL_CAP(function, retransmission_q_counters, 1);
	SET_GENERAL_CAP(function, enhanced_error_q_counters, 1);
	SET_GENERAL_CAP(function, roce_accl, 1);
	SET_GENERAL_CAP(function, cc_query_allowed, 1);
	MLX5_SET(pcam_reg, function->mdev.caps.pcam,
		 feature_cap_mask.enhanced_features.rx_icrc_encapsulated_counter, 1);
	SET_FLOW_CAP(function, ft_field_support_2_nic_receive_rdma.bth_opcode, has_cnp_counters);
	SET_FLOW_CAP(function, ft_field_support_2_nic_transmit_rdma.bth_opcode, has_cnp_counters);

	sim_set_plane_caps(function->caps[MLX5_CAP_GENERAL_2].cur, function->sim->set.planes);
}

/* Every command that reads a counter begins here. */
static int command(struct sim_device *sim)
{
	atomic_inc(&sim->commands);
	return READ_ONCE(sim->set.dead) ? -ENXIO : 0;
}

/* For what the driver turns into a PMA's reply. A fault of @request is a refusal. */
static int query(struct sim_port *port, enum sim_request request)
{
	struct sim_device *sim = port->sim;

	atomic_inc(&port->gets);
	sim_wait(sim, &sim->set.pma_block, READ_ONCE(sim->set.pma_delay_us));
	if (command(sim))
		return -ENXIO;
	return request < SIM_NUM_REQUESTS && READ_ONCE(port->faults[request]) ? -EREMOTEIO : 0;
}

static u64 count_of(struct sim_port *port, unsigned int id, bool wide)
{
	u64 value;

	spin_lock(&port->lock);
	value = id < SIM_FIRST_LANE ? sim_reading(port, id, wide, ktime_get_ns()) :
				      sim_count(port, id, ktime_get_ns());
	spin_unlock(&port->lock);
	return value;
}

static int query_q_counter(struct sim_function *function, void *in, void *out)
{
	u32 set_id = MLX5_GET(query_q_counter_in, in, counter_set_id);
	bool of_port = set_id == function->port_counter_set;
	struct sim_device *sim = function->sim;
	bool may_block = set_id == (READ_ONCE(sim->set.block_set) ?: set_id);
	struct sim_port *port = &sim->ports[0];
	u32 of_qp = READ_ONCE(sim->set.qp_count);

	atomic_inc(&port->refreshes);
	sim_wait(sim, may_block ? &sim->set.driver_block : NULL,
		 READ_ONCE(sim->set.driver_delay_us));
	/* In the order of the profile's names. */
	MLX5_SET(query_q_counter_out, out, rx_write_requests,
		 of_port ? count_of(port, SIM_FIRST_DRIVER, true) : of_qp);
	MLX5_SET(query_q_counter_out, out, out_of_buffer,
		 of_port ? count_of(port, SIM_FIRST_DRIVER + 1, true) : of_qp);
	return command(sim);
}

int mlx5_cmd_exec(struct mlx5_core_dev *dev, void *in, int in_size, void *out, int out_size)
{
	struct sim_function *function = to_function(dev);
	u32 number = atomic_inc_return(&function->last_object) + 1;
	__be32 *words = out;

	memset(out, 0, out_size);
	switch (MLX5_GET(query_q_counter_in, in, opcode)) {
	case MLX5_CMD_OP_QUERY_Q_COUNTER:
		return query_q_counter(function, in, out);
	case MLX5_CMD_OP_ALLOC_Q_COUNTER:
		MLX5_SET(alloc_q_counter_out, out, counter_set_id, number % 255 + 1);
		function->port_counter_set = function->port_counter_set ?: number % 255 + 1;
		break;
	case MLX5_CMD_OP_MAD_IFC:
		sim_answer_pma(&function->sim->ports[0], (void *)MLX5_ADDR_OF(mad_ifc_in, in, mad),
			       (void *)MLX5_ADDR_OF(mad_ifc_out, out, response_mad_packet), true);
		break;
	case MLX5_CMD_OP_CREATE_QP:
	case MLX5_CMD_OP_CREATE_RMP:
	case MLX5_CMD_OP_CREATE_SRQ:
	case MLX5_CMD_OP_CREATE_XRC_SRQ:
		/* Each of these replies has the new object's number here. */
		words[2] = cpu_to_be32(number);
	}
	return 0;
}

int mlx5_lag_query_cong_counters(struct mlx5_core_dev *dev, u64 *values, int num_counters,
				 size_t *offsets)
{
	memset(values, 0, num_counters * sizeof(*values));
	return command(sim_of(dev));
}

/* Behind every optional counter, the port's and a QP's alike. */
int mlx5_fc_query(struct mlx5_core_dev *dev, struct mlx5_fc *counter, u64 *packets, u64 *bytes)
{
	*packets = READ_ONCE(sim_of(dev)->set.qp_count) + 1;
	*bytes = *packets + 1;
	return command(sim_of(dev));
}

/* Firmware has no sums, so the packets are only the unicast and multicast ones. */
int mlx5_core_query_vport_counter(struct mlx5_core_dev *dev, u8 other_vport, int vf, u8 port_num,
				  void *out)
{
	struct sim_port *port = &sim_of(dev)->ports[0];
	int err = query(port, SIM_EXTENDED);

#define PUT(field, id, scale) \
	MLX5_SET64(query_vport_counter_out, out, field, count_of(port, IBPMA_##id, true) * (scale))
	PUT(transmitted_ib_unicast.octets, XMIT_DATA, 4);
	PUT(received_ib_unicast.octets, RCV_DATA, 4);
	PUT(transmitted_ib_unicast.packets, UNICAST_XMIT_PACKETS, 1);
	PUT(received_ib_unicast.packets, UNICAST_RCV_PACKETS, 1);
	PUT(transmitted_ib_multicast.packets, MULTICAST_XMIT_PACKETS, 1);
	PUT(received_ib_multicast.packets, MULTICAST_RCV_PACKETS, 1);
#undef PUT
	return err;
}

static void fill_narrow_group(struct sim_port *port, void *set)
{
#define PUT(field, id) \
	MLX5_SET(ib_port_cntrs_grp_data_layout, set, field, count_of(port, IBPMA_##id, false))
	PUT(symbol_error_counter, SYMBOL_ERROR);
	PUT(link_error_recovery_counter, LINK_ERROR_RECOVERY);
	PUT(link_downed_counter, LINK_DOWNED);
	PUT(port_rcv_errors, RCV_ERRORS);
	PUT(port_rcv_remote_physical_errors, RCV_REMOTE_PHYSICAL_ERRORS);
	PUT(port_rcv_switch_relay_errors, RCV_SWITCH_RELAY_ERRORS);
	PUT(port_xmit_discards, XMIT_DISCARDS);
	PUT(port_xmit_constraint_errors, XMIT_CONSTRAINT_ERRORS);
	PUT(port_rcv_constraint_errors, RCV_CONSTRAINT_ERRORS);
	PUT(vl_15_dropped, VL15_DROPPED);
	PUT(port_xmit_wait, XMIT_WAIT);
#undef PUT
	MLX5_SET(ib_port_cntrs_grp_data_layout, set, link_overrun_errors,
		 count_of(port, IBPMA_LOCAL_LINK_INTEGRITY_ERRORS, false) << 4 |
		 count_of(port, IBPMA_EXCESSIVE_BUFFER_OVERRUNS, false));
}

/* What firmware puts in the 64-bit field of counter @id. */
static u64 wide_value(struct sim_port *port, unsigned int id)
{
	if (READ_ONCE(port->sim->set.dead_fields) & BIT(id))
		return 0;

	switch (READ_ONCE(port->sim->set.firmware)) {
	case SIM_FIRMWARE_NARROW:
		return count_of(port, id, false);
	case SIM_FIRMWARE_ZEROS:
		return 0;
	case SIM_FIRMWARE_NOISE:
		return (atomic_read(&port->gets) * 31 + id + 1) * 0x9e3779b97f4a7c15ULL;
	case SIM_FIRMWARE_MISPLACED:
		return count_of(port, IBPMA_RCV_PACKETS, true);
	default:
		return count_of(port, id, true);
	}
}

static void fill_wide_group(struct sim_port *port, __be64 *fields)
{
	static const u8 from_0x90[] = {
		IBPMA_UNICAST_XMIT_PACKETS, IBPMA_MULTICAST_XMIT_PACKETS,
		IBPMA_UNICAST_RCV_PACKETS, IBPMA_MULTICAST_RCV_PACKETS,
	};
	unsigned int i;

	for (i = 0; i <= IBPMA_VL15_DROPPED; i++)
		fields[i] = cpu_to_be64(wide_value(port, i));
	fields[0x80 / 8] = cpu_to_be64(wide_value(port, IBPMA_XMIT_WAIT));
	for (i = 0; i < 4; i++) {
		/* The driver takes data to be in octets. */
		u64 traffic = count_of(port, IBPMA_XMIT_DATA + i, true) * (i < 2 ? 4 : 1);

		fields[0x60 / 8 + i] = cpu_to_be64(traffic);
		fields[0x90 / 8 + i] = cpu_to_be64(count_of(port, from_0x90[i], true));
	}
}

static int read_pcam(struct sim_device *sim, u8 *out)
{
	enum sim_firmware firmware = READ_ONCE(sim->set.firmware);
	int err = query(&sim->ports[0], SIM_NUM_REQUESTS);

	atomic_inc(&sim->ports[0].register_reads);
	memset(MLX5_ADDR_OF(pcam_reg, out, feature_cap_mask), 0xff,
	       MLX5_FLD_SZ_BYTES(pcam_reg, feature_cap_mask));
	if (firmware == SIM_FIRMWARE_ABSENT)
		out[PCAM_GROUP_BYTE] &= ~PCAM_GROUP_BIT;
	return err ?: (firmware == SIM_FIRMWARE_NO_PCAM ? -EREMOTEIO : 0);
}

/* Plane N keeps its counts in the port after the Nth. */
static int read_ppcnt(struct sim_device *sim, const u8 *in, u8 *out)
{
	unsigned int index = MLX5_GET(ppcnt_reg, in, local_port) - 1 + in[PPCNT_PLANE_BYTE];
	enum sim_firmware firmware = READ_ONCE(sim->set.firmware);
	struct sim_port *port = &sim->ports[index];
	int err;

	if (WARN_ON(index >= sim->set.ports || MLX5_GET(ppcnt_reg, in, clr)))
		return -EREMOTEIO;

	switch (MLX5_GET(ppcnt_reg, in, grp)) {
	case GROUP_IB:
		err = query(port, SIM_BASIC);
		fill_narrow_group(port, out + PPCNT_HEADER_SIZE);
		return err;
	case GROUP_IB_EXTENDED:
		WARN_ON(firmware == SIM_FIRMWARE_ABSENT);
		atomic_inc(&port->register_reads);
		err = query(port, SIM_NUM_REQUESTS);
		fill_wide_group(port, (void *)out + PPCNT_HEADER_SIZE);
		return err ?: (firmware == SIM_FIRMWARE_REFUSING ? -EREMOTEIO : 0);
	default:
		return command(sim);
	}
}

static int access_register(struct sim_device *sim, void *in, void *out, int size, u16 id,
			   bool verbose)
{
	int err = 0;

	/* The driver may pass one buffer for both. */
	if (in != out)
		memset(out, 0, size);
	if (id == MLX5_REG_PCAM)
		err = read_pcam(sim, out);
	else if (id == MLX5_REG_PPCNT)
		err = read_ppcnt(sim, in, out);

	if (!verbose || !err)
		return err;
	if (err == -ENXIO)
		return -ENOLINK;
	atomic_inc(&sim->logged_refusals);
	return -EINVAL;
}

int mlx5_core_access_reg(struct mlx5_core_dev *dev, void *data_in, int size_in, void *data_out,
			 int size_out, u16 reg_num, int arg, int write)
{
	return access_register(sim_of(dev), data_in, data_out, size_out, reg_num, true);
}

/* Only ibpma calls this, so it warns of anything but a plain read. */
int mlx5_access_reg(struct mlx5_core_dev *dev, void *data_in, int size_in, void *data_out,
		    int size_out, u16 reg_id, int arg, int write, bool verbose)
{
	bool is_pcam = reg_id == MLX5_REG_PCAM;
	int size = is_pcam ? MLX5_ST_SZ_BYTES(pcam_reg) : MLX5_ST_SZ_BYTES(ppcnt_reg);
	struct sim_device *sim = sim_of(dev);
	const u8 *in = data_in;
	bool is_group = reg_id == MLX5_REG_PPCNT && in[3] == GROUP_IB_EXTENDED;

	if (WARN_ON(write || arg || size_in != size_out || size_in > size ||
		    memchr_inv(in + SIM_REQUEST_SIZE, 0, size_in - SIM_REQUEST_SIZE)))
		return -EINVAL;
	if (!is_group && (!is_pcam || READ_ONCE(sim->set.link_registers)))
		return sim_read_link_register(sim, reg_id, in, data_out, size_in);
	if (WARN_ON(size_in != size || memchr_inv(in + 4, 0, 4) || in[0] || in[2] ||
		    (is_pcam && (in[1] || in[3]))))
		return -EINVAL;
	return access_register(sim, data_in, data_out, size, reg_id, verbose);
}

int mlx5_query_hca_vport_context(struct mlx5_core_dev *dev, u8 other_vport, u8 port_num,
				 u16 vf_num, struct mlx5_hca_vport_context *rep)
{
	struct sim_device *sim = sim_of(dev);
	bool down = READ_ONCE(sim->set.down);

	memset(rep, 0, sizeof(*rep));
	rep->lid = sim_lid(sim, 1);
	rep->sm_lid = rep->lid;
	/* Firmware's numbers are the wire's, whatever the kernel calls these types. */
	rep->vport_state = (__force int)(down ? IB_PORT_DOWN : IB_PORT_ACTIVE);
	rep->port_physical_state = (__force int)(down ? IB_PORT_PHYS_STATE_POLLING :
							IB_PORT_PHYS_STATE_LINK_UP);
	rep->has_smi = true;
	sim_set_num_planes(rep, sim->set.planes);
	return 0;
}

int mlx5_query_ib_port_oper(struct mlx5_core_dev *dev, u16 *link_width_oper, u16 *proto_oper,
			    SIM_PORT_OPER_ARGS(local_port))
{
	*link_width_oper = MLX5_PTYS_WIDTH_4X;
	*proto_oper = sim_speed(sim_of(dev));
	return 0;
}

void mlx5_query_port_max_mtu(struct mlx5_core_dev *dev, u16 *max_mtu, u8 port)
{
	*max_mtu = 4096;
}

void mlx5_query_port_oper_mtu(struct mlx5_core_dev *dev, u16 *oper_mtu, u8 port)
{
	*oper_mtu = 4096;
}

int mlx5_query_port_vl_hw_cap(struct mlx5_core_dev *dev, u8 *vl_hw_cap, u8 local_port)
{
	*vl_hw_cap = 4;
	return 0;
}

int mlx5_query_hca_vport_pkey(struct mlx5_core_dev *dev, u8 other_vport, u8 port_num, u16 vf_num,
			      u16 pkey_index, u16 *pkey)
{
	*pkey = pkey_index ? 0 : IB_DEFAULT_PKEY_FULL;
	return 0;
}

int mlx5_query_hca_vport_gid(struct mlx5_core_dev *dev, u8 other_vport, u8 port_num, u16 vf_num,
			     u16 gid_index, union ib_gid *gid)
{
	gid->global.subnet_prefix = gid_index ? 0 : cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = gid_index ? 0 : sim_guid(sim_of(dev), 1);
	return 0;
}

int mlx5_query_hca_vport_node_guid(struct mlx5_core_dev *dev, u64 *node_guid)
{
	*node_guid = be64_to_cpu(sim_guid(sim_of(dev), 0));
	return 0;
}

int mlx5_query_hca_vport_system_image_guid(struct mlx5_core_dev *dev, u64 *sys_image_guid)
{
	return mlx5_query_hca_vport_node_guid(dev, sys_image_guid);
}
