// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Several drivers build PMA replies themselves, and leave fields at 0 while
 * they advertise them. No query can tell that from an idle counter, so the
 * facts come from each driver's process_mad.
 */
#include <rdma/ib_verbs.h>

#include "quirks.h"
#include "wire.h"

enum port_trait {
	ETHERNET	= BIT(0),
	NOT_FIRST_PORT	= BIT(1),
	NO_MAD		= BIT(2),
	CONNECTX_VF	= BIT(3),
};

#define CONSTRAINT_ERRORS (IBPMA_BIT(XMIT_CONSTRAINT_ERRORS) | IBPMA_BIT(RCV_CONSTRAINT_ERRORS))

/* Firmware, or a driver that is not known: believe the capability bits. */
static const struct ibpma_quirk standard = {
	.narrow = IBPMA_ALL,
	.wide = IBPMA_ALL,
	.can_clear = true,
	.may_have_lanes = true,
};

/* Answers any attribute that it does not know with PortCounters. */
static const struct ibpma_quirk mlx5 = {
	.narrow = IBPMA_ERRORS | IBPMA_BIT(XMIT_WAIT),
	.wide = IBPMA_ALL,
	.unadvertised = IBPMA_BIT(XMIT_WAIT),
	.can_clear = true,
};

/* A sum of flow counters, some of which go away with their QP. */
static const struct ibpma_quirk mlx4_flow_counters = {
	.wide = IBPMA_TRAFFIC,
	.wide_fall = IBPMA_FALL_REBASE,
};

static const struct ibpma_quirk qib = {
	.narrow = (IBPMA_ERRORS | IBPMA_TRAFFIC) &
		  ~(IBPMA_BIT(RCV_SWITCH_RELAY_ERRORS) | CONSTRAINT_ERRORS),
	.wide = IBPMA_TRAFFIC | IBPMA_UNICAST | IBPMA_MULTICAST,
	.can_clear = true,
};

static const struct ibpma_quirk hfi1 = {
	.narrow = IBPMA_ERRORS & ~(IBPMA_BIT(SYMBOL_ERROR) | IBPMA_BIT(VL15_DROPPED) |
				   IBPMA_BIT(RCV_SWITCH_RELAY_ERRORS)),
	.wide = IBPMA_TRAFFIC | IBPMA_MULTICAST,
};

static const struct ibpma_quirk ocrdma = {
	.narrow = IBPMA_TRAFFIC,
	.narrow_fall = IBPMA_FALL_WRAP,
};

static const struct ibpma_quirk bnxt_re = {
	.narrow = IBPMA_BIT(RCV_ERRORS) | IBPMA_BIT(XMIT_DISCARDS) | CONSTRAINT_ERRORS,
	.wide = IBPMA_TRAFFIC | IBPMA_UNICAST,
	.narrow_fall = IBPMA_FALL_WRAP,
};

/* The first row whose traits the port all has applies. */
static const struct {
	enum rdma_driver_id driver;
	unsigned int traits;
	const struct ibpma_quirk *quirk;
} quirks[] = {
	/* A representor gets the numbers of the function that owns the switch. */
	{ RDMA_DRIVER_MLX5, ETHERNET | NO_MAD, NULL },
	/* A second RoCE port gets those of the first while it is unaffiliated. */
	{ RDMA_DRIVER_MLX5, ETHERNET | NOT_FIRST_PORT, NULL },
	{ RDMA_DRIVER_MLX5, 0, &mlx5 },
	{ RDMA_DRIVER_MLX4, ETHERNET, &mlx4_flow_counters },
	{ RDMA_DRIVER_MLX4, CONNECTX_VF, &mlx4_flow_counters },
	{ RDMA_DRIVER_MLX4, 0, &standard },
	{ RDMA_DRIVER_MTHCA, 0, &standard },
	{ RDMA_DRIVER_QIB, 0, &qib },
	{ RDMA_DRIVER_HFI1, 0, &hfi1 },
	{ RDMA_DRIVER_OCRDMA, 0, &ocrdma },
	{ RDMA_DRIVER_BNXT_RE, 0, &bnxt_re },
	/* It never replies. */
	{ RDMA_DRIVER_QEDR, 0, NULL },
};

static unsigned int port_traits(struct ib_device *ibdev, u32 port_num)
{
	u32 part = ibdev->attrs.vendor_part_id;
	unsigned int traits = 0;

	if (rdma_port_get_link_layer(ibdev, port_num) == IB_LINK_LAYER_ETHERNET)
		traits |= ETHERNET;
	if (port_num > 1)
		traits |= NOT_FIRST_PORT;
	if (!rdma_cap_ib_mad(ibdev, port_num))
		traits |= NO_MAD;
	/* By PCI id, since a VF passed to a virtual machine is no VF to its PCI core. */
	if (part == 0x1002 || part == 0x1004)
		traits |= CONNECTX_VF;
	return traits;
}

const struct ibpma_quirk *ibpma_find_quirk(struct ib_device *ibdev, u32 port_num)
{
	unsigned int traits = port_traits(ibdev, port_num);
	unsigned int i;

	/* Port 0 is a switch's, and PortSelect has 8 bits of which 255 means all. */
	if (!ibdev->ops.process_mad || port_num < 1 || port_num > 254)
		return NULL;

	for (i = 0; i < ARRAY_SIZE(quirks); i++)
		if (quirks[i].driver == ibdev->ops.driver_id && !(quirks[i].traits & ~traits))
			return quirks[i].quirk;
	return &standard;
}
