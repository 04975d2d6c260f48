// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Several drivers build PMA replies themselves, and leave fields at 0 while
 * they advertise them. No query can tell that from an idle counter, so the
 * facts come from each driver's process_mad.
 */
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

#include "compat.h"
#include "quirks.h"
#include "wire.h"

enum port_trait {
	ETHERNET	= BIT(0),
	NOT_FIRST_PORT	= BIT(1),
	NO_MAD		= BIT(2),
	NOT_PHYSICAL	= BIT(3),	/* a virtual function or a sub-function */
	PLANE		= BIT(4),
};

#define CONSTRAINT_ERRORS (IBPMA_BIT(XMIT_CONSTRAINT_ERRORS) | IBPMA_BIT(RCV_CONSTRAINT_ERRORS))

/* For firmware and for unknown drivers, the capability bits are believed. */
static const struct ibpma_quirk standard = {
	.narrow = IBPMA_ALL,
	.wide = IBPMA_ALL,
	.can_clear = true,
	.may_have_lanes = true,
};

/* mlx5 answers any attribute that it does not know with PortCounters, so it gets no lanes. */
static const struct ibpma_quirk mlx5 = {
	.narrow = IBPMA_ERRORS | IBPMA_BIT(XMIT_WAIT),
	.wide = IBPMA_ALL,
	.unadvertised = IBPMA_BIT(XMIT_WAIT),
	.narrow_is_register = true,
	.can_clear = true,
	.may_have_wide_group = true,
};

/* A plane has traffic of its own, but may repeat the whole port's errors and wait. */
static const struct ibpma_quirk mlx5_plane = {
	.wide = IBPMA_TRAFFIC | IBPMA_UNICAST | IBPMA_MULTICAST,
	.wide_is_register = true,
};

/* mlx4 adds up flow counters here, and some of those go away with their QP. */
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

/* Its errors are the low 8 or 16 bits of packet counts, which its own counters have in full. */
static const struct ibpma_quirk bnxt_re = {
	.wide = IBPMA_TRAFFIC | IBPMA_UNICAST,
};

static const struct ibpma_quirk rxe = {
	.narrow = IBPMA_BIT(LINK_DOWNED),
	.wide = IBPMA_TRAFFIC,
};

/* A port gets the first row of its driver that needs no trait that it lacks. */
static const struct {
	enum rdma_driver_id driver;
	unsigned int traits;
	const struct ibpma_quirk *quirk;
} quirks[] = {
	/* A representor gets the numbers of the function that owns the switch. */
	{ RDMA_DRIVER_MLX5, ETHERNET | NO_MAD, NULL },
	/* A second RoCE port gets those of the first while it is unaffiliated. */
	{ RDMA_DRIVER_MLX5, ETHERNET | NOT_FIRST_PORT, NULL },
	{ RDMA_DRIVER_MLX5, PLANE, &mlx5_plane },
	{ RDMA_DRIVER_MLX5, 0, &mlx5 },
	{ RDMA_DRIVER_MLX4, ETHERNET, &mlx4_flow_counters },
	{ RDMA_DRIVER_MLX4, NOT_PHYSICAL, &mlx4_flow_counters },
	{ RDMA_DRIVER_MLX4, 0, &standard },
	{ RDMA_DRIVER_MTHCA, 0, &standard },
	{ RDMA_DRIVER_QIB, 0, &qib },
	{ RDMA_DRIVER_HFI1, 0, &hfi1 },
	{ RDMA_DRIVER_OCRDMA, 0, &ocrdma },
	{ RDMA_DRIVER_BNXT_RE, 0, &bnxt_re },
	{ RDMA_DRIVER_RXE, 0, &rxe },
	/* qedr never replies. */
	{ RDMA_DRIVER_QEDR, 0, NULL },
};

static bool is_physical_function(struct ib_device *ibdev)
{
	static const u16 connectx_vfs[] = { IBPMA_CONNECTX_VF_IDS };
	enum rdma_driver_id driver = ibdev->ops.driver_id;
	struct device *parent = ibdev->dev.parent;
	unsigned int i;

	/* A sub-function has its PF's PCI id, but is on the auxiliary bus. */
	if (parent && parent->bus && (!dev_is_pci(parent) || to_pci_dev(parent)->is_virtfn))
		return false;
	if (driver != RDMA_DRIVER_MLX4 && driver != RDMA_DRIVER_MLX5)
		return true;
	for (i = 0; i < ARRAY_SIZE(connectx_vfs); i++)
		if (ibdev->attrs.vendor_part_id == connectx_vfs[i])
			return false;
	return true;
}

static unsigned int port_traits(struct ib_device *ibdev, u32 port_num)
{
	unsigned int traits = 0;

	if (rdma_port_get_link_layer(ibdev, port_num) == IB_LINK_LAYER_ETHERNET)
		traits |= ETHERNET;
	if (port_num > 1)
		traits |= NOT_FIRST_PORT;
	if (!rdma_cap_ib_mad(ibdev, port_num))
		traits |= NO_MAD;
	if (!is_physical_function(ibdev))
		traits |= NOT_PHYSICAL;
	if (ibpma_is_plane(ibdev))
		traits |= PLANE;
	return traits;
}

/* Whether this is an InfiniBand physical function, of which a port normally has one. */
bool ibpma_owns_port(struct ib_device *ibdev, u32 port_num)
{
	return !(port_traits(ibdev, port_num) & (ETHERNET | NOT_PHYSICAL | PLANE));
}

/* Whether the device stands for a whole physical port, of either link layer. */
bool ibpma_has_cable(struct ib_device *ibdev)
{
	return is_physical_function(ibdev) && !ibpma_is_plane(ibdev);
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
