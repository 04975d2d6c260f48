// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Attributes are decoded by bit position: the structures of <rdma/ib_pma.h>
 * lack the later fields, and one of them is padded differently from the wire.
 */
#include "wire.h"

#define CAP_EXT_WIDTH		BIT(9)
#define CAP_EXT_WIDTH_NOIETF	BIT(10)
#define CAP_SAMPLES_ONLY	BIT(11)
#define CAP_XMIT_WAIT		BIT(12)
#define CAP_QP1_DROPPED		BIT(15)
#define CAP2_EXT_ERRORS		BIT(1)

static const struct ibpma_field capability_mask = { 16, 16 };
static const struct ibpma_field capability_mask2 = { 32, 27 };

#define POSITION(id, name, offset, width, select, wide_offset, wide_select) \
	[IBPMA_##id] = { { offset, width }, { wide_offset, 64 }, select },

static const struct {
	struct ibpma_field narrow;
	struct ibpma_field wide;
	u8 select;
} positions[] = { IBPMA_COUNTERS(POSITION) };

/* A field is either whole bytes at a byte boundary, or at most 56 bits wide. */
u64 ibpma_field_get(const u8 *data, struct ibpma_field field)
{
	unsigned int end = field.offset + field.width;
	unsigned int byte;
	u64 value = 0;

	for (byte = field.offset / 8; byte * 8 < end; byte++)
		value = value << 8 | data[byte];
	return (value >> (byte * 8 - end)) & ibpma_field_max(field);
}

struct ibpma_field ibpma_counter_field(unsigned int id, bool wide)
{
	return wide ? positions[id].wide : positions[id].narrow;
}

/* Fills @readings, by id, from a PortCounters or a PortCountersExtended. */
void ibpma_decode_counters(const u8 *data, bool wide, u32 counters, u64 *readings)
{
	unsigned int id;

	ibpma_for_each_counter(id, counters)
		readings[id] = ibpma_field_get(data, ibpma_counter_field(id, wide));
}

/* @unadvertised: counters that are known to work without their capability bit. */
struct ibpma_offer ibpma_decode_offer(const u8 *class_port_info, u32 unadvertised)
{
	u32 caps = ibpma_field_get(class_port_info, capability_mask);
	u32 caps2 = ibpma_field_get(class_port_info, capability_mask2);
	u32 errors = IBPMA_ERRORS | unadvertised;
	struct ibpma_offer offer = { .samples_only = caps & CAP_SAMPLES_ONLY };

	if (caps & CAP_XMIT_WAIT)
		errors |= IBPMA_BIT(XMIT_WAIT);
	if (caps & CAP_QP1_DROPPED)
		errors |= IBPMA_BIT(QP1_DROPPED);
	offer.narrow = errors | IBPMA_TRAFFIC;

	if (caps & CAP_EXT_WIDTH)
		offer.wide = IBPMA_TRAFFIC | IBPMA_UNICAST | IBPMA_MULTICAST;
	else if (caps & CAP_EXT_WIDTH_NOIETF)
		offer.wide = IBPMA_TRAFFIC;
	if (offer.wide && (caps2 & CAP2_EXT_ERRORS))
		offer.wide |= errors;
	return offer;
}

/* Fills in CounterSelect and CounterSelect2. */
void ibpma_encode_clear(u8 *port_counters, u32 counters)
{
	unsigned int id;
	u32 select = 0;

	ibpma_for_each_counter(id, counters)
		select |= BIT(positions[id].select);
	port_counters[2] = select >> 8;
	port_counters[3] = select;
	port_counters[18] = select >> 16;
}
