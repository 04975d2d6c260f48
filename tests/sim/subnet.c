// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The subnet management agent of a plane. It answers only directed routes,
 * which is all that an XDR fabric promises.
 */
#include <rdma/ib_smi.h>

#include "sim.h"

static void fill_node_info(struct sim_port *port, struct ib_node_info *info)
{
	info->node_type = RDMA_NODE_IB_CA;
	info->num_ports = port->sim->set.ports;
	info->node_guid = sim_guid(port->sim, 0);
	info->port_guid = sim_guid(port->sim, port->num);
	info->local_port_num = port->num;
}

static void fill_port_info(struct sim_port *port, struct ib_port_info *info)
{
	info->lid = cpu_to_be16(sim_lid(port->sim, port->num));
	info->local_port_num = port->num;
	info->linkspeed_portstate = IB_PORT_ACTIVE;
	info->portphysstate_linkdown = IB_PORT_PHYS_STATE_LINK_UP << 4;
}

int sim_answer_smp(struct sim_port *port, const struct ib_mad *in, struct ib_mad *out)
{
	const struct ib_smp *request = (const struct ib_smp *)in;
	struct ib_smp *reply = (struct ib_smp *)out;
	struct sim_device *sim = port->sim;

	if (!(sim->profile->behaviour & SIM_PLANE) || request->method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;
	if (sim->set.m_key && be64_to_cpu(request->mkey) != sim->set.m_key)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	*reply = *request;
	reply->method = IB_MGMT_METHOD_GET_RESP;
	reply->status = IB_SMP_DIRECTION;
	memset(reply->data, 0, sizeof(reply->data));
	if (request->attr_id == IB_SMP_ATTR_NODE_INFO)
		fill_node_info(port, (struct ib_node_info *)reply->data);
	else if (request->attr_id == IB_SMP_ATTR_PORT_INFO)
		fill_port_info(port, (struct ib_port_info *)reply->data);
	else if (request->attr_id == IB_SMP_ATTR_NODE_DESC)
		strscpy((char *)reply->data, sim->name, sizeof(reply->data));
	else
		reply->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
