// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The performance management agent. */
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "sim.h"

#define REPLY		(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)
#define UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define INVALID_FIELD	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define EVERY_OPCODE	0xff

#define LAYOUT(id, name, offset, width, select, wide_offset, wide_select) \
	{ { offset, width, select }, { wide_offset, 64, wide_select } },

/* By counter id, then narrow or wide. */
static const struct {
	u16 offset;
	u8 width;
	u8 select;
} layout[][2] = { IBPMA_COUNTERS(LAYOUT) };

/* Into zeroed memory. */
static void put_bits(u8 *data, unsigned int offset, unsigned int width, u64 value)
{
	unsigned int bit = offset + width;

	for (; value && bit-- > offset; value >>= 1)
		data[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static u64 reading(const struct sim_port *port, unsigned int id, bool wide, unsigned int width,
		   u64 now)
{
	u64 value = sim_count(port, id, now) - port->counters[id].zero[wide];
	u64 max = GENMASK_ULL(width - 1, 0);

	return port->sim->profile->behaviour & SIM_WRAPS ? value & max : min(value, max);
}

/* What the PMA shows of one of its standard counters. The caller holds port->lock. */
u64 sim_reading(const struct sim_port *port, unsigned int id, bool wide, u64 now)
{
	return reading(port, id, wide, layout[id][wide].width, now);
}

static void clear(struct sim_port *port, unsigned int id, bool wide, u64 now)
{
	struct sim_counter *counter = &port->counters[id];

	counter->zero[wide] = sim_count(port, id, now);
	if (READ_ONCE(port->sim->set.shared_widths))
		counter->zero[!wide] = counter->zero[wide];
}

static u32 counter_select(const u8 *request)
{
	return request[2] << 8 | request[3];
}

static void answer_counters(struct sim_port *port, const struct sim_profile *profile, bool wide,
			    bool set, const u8 *in, u8 *out)
{
	unsigned long filled = wide ? profile->wide : profile->narrow;
	u32 select = counter_select(in) | (wide ? in[6] << 8 | in[7] : in[18]) << 16;
	u64 now = ktime_get_ns();
	unsigned int id;

	for_each_set_bit(id, &filled, IBPMA_NUM_COUNTERS) {
		if (set && (select & BIT(layout[id][wide].select)))
			clear(port, id, wide, now);
		put_bits(out, layout[id][wide].offset, layout[id][wide].width,
			 sim_reading(port, id, wide, now));
	}
}

static void answer_lanes(struct sim_port *port, unsigned int index, bool set, const u8 *in, u8 *out)
{
	const struct sim_lane_set *lanes = &sim_lane_sets[index];
	bool by_opcode = lanes->attr_id == 0x19 || lanes->attr_id == 0x1a;
	u64 now = ktime_get_ns();
	unsigned int lane;

	for (lane = 0; lane < SIM_LANES; lane++) {
		unsigned int id = SIM_FIRST_LANE + index * SIM_LANES + lane;

		if (set && (counter_select(in) & BIT(lane)))
			clear(port, id, false, now);
		if (!by_opcode || in[0] == EVERY_OPCODE)
			put_bits(out, 32 + lane * lanes->width, lanes->width,
				 reading(port, id, false, lanes->width, now));
	}
}

static int find_lane_set(__be16 attr_id)
{
	int index = SIM_LANE_SETS;

	while (--index >= 0 && sim_lane_sets[index].attr_id != be16_to_cpu(attr_id))
		;
	return index;
}

static u64 option_mask(u32 lane_sets)
{
	unsigned int index;
	u64 mask = 0;

	for (index = 0; index < SIM_LANE_SETS; index++)
		if (lane_sets & BIT(index))
			mask |= BIT_ULL(sim_lane_sets[index].option_bit);
	return mask;
}

static void answer_samples_control(const struct sim_device *sim, u8 *out)
{
	put_bits(out, 96, 64, option_mask(sim->set.lane_options));
	put_bits(out, 576, 64, option_mask(sim->set.samples_only));
}

/* Returns the MAD status. */
static u16 answer(struct sim_port *port, const struct sim_profile *profile,
		  const struct ib_pma_mad *in, bool set, u8 *out)
{
	const struct sim_device *sim = port->sim;
	u32 behaviour = profile->behaviour;
	__be16 attr_id = in->mad_hdr.attr_id;

	if (attr_id == IB_PMA_CLASS_PORT_INFO) {
		put_bits(out, 0, 16, 0x0101);
		put_bits(out, 16, 16, profile == sim->profile ? sim->set.caps : profile->caps);
		put_bits(out, 32, 27, profile == sim->profile ? sim->set.caps2 : profile->caps2);
		put_bits(out, 59, 5, 18);
		return 0;
	}

	if (!(behaviour & SIM_NO_HEADER)) {
		if (in->data[1] != port->num || in->mad_hdr.attr_mod)
			return INVALID_FIELD;
		memcpy(out, in->data, 4);
	}
	if (set && (behaviour & SIM_REFUSES_SET))
		return UNSUPPORTED;
	if (behaviour & SIM_IGNORES_SET)
		set = false;

	if (attr_id == IB_PMA_PORT_COUNTERS_EXT && profile->wide)
		answer_counters(port, profile, true, set, in->data, out);
	else if (attr_id == IB_PMA_PORT_COUNTERS || (behaviour & SIM_ANY_IS_COUNTERS))
		answer_counters(port, profile, false, set, in->data, out);
	else if (attr_id == IB_PMA_PORT_SAMPLES_CONTROL && (behaviour & SIM_HAS_LANES))
		answer_samples_control(sim, out);
	else if (find_lane_set(attr_id) >= 0 && (behaviour & SIM_HAS_LANES))
		answer_lanes(port, find_lane_set(attr_id), set, in->data, out);
	else
		return behaviour & SIM_NO_HEADER ? 0 : UNSUPPORTED;
	return 0;
}

static enum sim_request classify(const struct ib_mad_hdr *header)
{
	if (header->method == IB_MGMT_METHOD_SET)
		return SIM_SET;
	if (header->attr_id == IB_PMA_CLASS_PORT_INFO)
		return SIM_INFO;
	if (header->attr_id == IB_PMA_PORT_COUNTERS)
		return SIM_BASIC;
	if (header->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		return SIM_EXTENDED;
	return header->attr_id == IB_PMA_PORT_SAMPLES_CONTROL ? SIM_SAMPLES : SIM_LANE;
}

static int respond(struct sim_port *port, const struct ib_pma_mad *in, struct ib_pma_mad *out,
		   bool from_wire)
{
	enum sim_request request = classify(&in->mad_hdr);
	enum sim_fault fault = READ_ONCE(port->faults[request]);
	const struct sim_profile *profile = port->sim->profile;
	u16 status;

	if (profile->firmware && (from_wire || request == SIM_SET))
		profile = profile->firmware;

	if (fault == SIM_FAULT_FAILURE)
		return IB_MAD_RESULT_FAILURE;
	if (fault == SIM_FAULT_ERRNO)
		return -EIO;	/* has both result bits set */
	if (fault == SIM_FAULT_SILENT || (profile->behaviour & SIM_NO_REPLY))
		return IB_MAD_RESULT_SUCCESS;

	if (fault == SIM_FAULT_BUSY) {
		status = IB_MGMT_MAD_STATUS_BUSY;
	} else if (fault == SIM_FAULT_UNSUPPORTED) {
		status = UNSUPPORTED;
	} else {
		spin_lock(&port->lock);
		status = answer(port, profile, in, request == SIM_SET && fault != SIM_FAULT_IGNORED,
				out->data);
		spin_unlock(&port->lock);
		if (fault == SIM_FAULT_FALSE_ALARM)
			status = INVALID_FIELD;
	}

	/* On real devices it is firmware that answers the wire, with a header. */
	if (from_wire || status || !(profile->behaviour & SIM_NO_HEADER)) {
		out->mad_hdr = in->mad_hdr;
		out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
		out->mad_hdr.status = cpu_to_be16(status);
	}
	return REPLY;
}

/* Returns as process_mad does. */
int sim_answer_pma(struct sim_port *port, const struct ib_mad *in, struct ib_mad *out,
		   bool from_wire)
{
	struct sim_device *sim = port->sim;
	u32 delay_us = READ_ONCE(sim->set.pma_delay_us);
	u8 method = in->mad_hdr.method;
	int result;

	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    (method != IB_MGMT_METHOD_GET && method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;
	atomic_inc(method == IB_MGMT_METHOD_GET ? &port->gets : &port->sets);

	/* The counters are sampled in the middle of the round trip. */
	sim_wait(sim, &sim->set.pma_block, delay_us / 2);
	result = respond(port, (const struct ib_pma_mad *)in, (struct ib_pma_mad *)out, from_wire);
	sim_wait(sim, NULL, delay_us - delay_us / 2);
	return result;
}

static int sim_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
			   const struct ib_wc *wc, const struct ib_grh *grh,
			   const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			   u16 *out_pkey_index)
{
	struct sim_port *port = to_sim_port(ibdev, port_num);

	if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return sim_answer_smp(port, in, out);
	return sim_answer_pma(port, in, out, wc);
}

const struct ib_device_ops sim_pma_ops = {
	.process_mad = sim_process_mad,
};
