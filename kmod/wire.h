/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The layout of PMA attributes, and sets of counters as masks by id. */
#ifndef IBPMA_WIRE_H
#define IBPMA_WIRE_H

#include "ibpma_counters.h"
#include "portable.h"

#define IBPMA_ATTR_SIZE			192

#define IBPMA_ATTR_CLASS_PORT_INFO	0x01
#define IBPMA_ATTR_SAMPLES_CONTROL	0x10
#define IBPMA_ATTR_COUNTERS		0x12
#define IBPMA_ATTR_COUNTERS_EXT		0x1d

#define IBPMA_BIT(id)	(1U << IBPMA_##id)
#define IBPMA_ALL	((1U << IBPMA_NUM_COUNTERS) - 1)
#define IBPMA_TRAFFIC	(IBPMA_BIT(XMIT_DATA) | IBPMA_BIT(RCV_DATA) | \
			 IBPMA_BIT(XMIT_PACKETS) | IBPMA_BIT(RCV_PACKETS))
#define IBPMA_UNICAST	(IBPMA_BIT(UNICAST_XMIT_PACKETS) | IBPMA_BIT(UNICAST_RCV_PACKETS))
#define IBPMA_MULTICAST	(IBPMA_BIT(MULTICAST_XMIT_PACKETS) | IBPMA_BIT(MULTICAST_RCV_PACKETS))
/* The twelve that every PortCounters has. */
#define IBPMA_ERRORS	(IBPMA_BIT(XMIT_WAIT) - 1)
/* The counters of mlx5's 64-bit group, which are the first ids. */
#define IBPMA_GROUP		(IBPMA_ERRORS | IBPMA_BIT(XMIT_WAIT))
#define IBPMA_GROUP_FIELDS	(IBPMA_XMIT_WAIT + 1)

#define ibpma_for_each_counter(id, mask)				\
	for ((id) = 0; (id) < IBPMA_NUM_COUNTERS; (id)++)		\
		if ((mask) & (1U << (id)))

/* In bits, from the top bit of the attribute's first byte. */
struct ibpma_field {
	u16 offset;
	u8 width;
};

/* What ClassPortInfo advertises: the counters of PortCounters and of PortCountersExtended. */
struct ibpma_offer {
	u32 narrow;
	u32 wide;
	bool samples_only;	/* PortSamplesControl has a SamplesOnlyOptionMask */
};

static inline u64 ibpma_field_max(struct ibpma_field field)
{
	return U64_MAX >> (64 - field.width);
}

u64 ibpma_field_get(const u8 *data, struct ibpma_field field);
struct ibpma_field ibpma_counter_field(unsigned int id, bool wide);
void ibpma_decode_counters(const u8 *data, bool wide, u32 counters, u64 *readings);
struct ibpma_offer ibpma_decode_offer(const u8 *class_port_info, u32 unadvertised);
void ibpma_encode_clear(u8 *port_counters, u32 counters);

#endif /* IBPMA_WIRE_H */
