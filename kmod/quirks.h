/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a driver's PMA differs from what it advertises. */
#ifndef IBPMA_QUIRKS_H
#define IBPMA_QUIRKS_H

#include "total.h"

struct ib_device;

struct ibpma_quirk {
	u32 narrow;		/* the fields of PortCounters that it fills */
	u32 wide;		/* those of PortCountersExtended */
	u32 unadvertised;	/* filled, though their capability bit is clear */
	enum ibpma_fall narrow_fall;
	enum ibpma_fall wide_fall;
	bool narrow_is_register;	/* the driver reads one of the adapter's for it */
	bool wide_is_register;
	bool can_clear;
	bool may_have_lanes;
	bool may_have_wide_group;	/* see mlx5.c */
};

/* NULL for a port that must not be queried. */
const struct ibpma_quirk *ibpma_find_quirk(struct ib_device *ibdev, u32 port_num);
bool ibpma_owns_port(struct ib_device *ibdev, u32 port_num);
bool ibpma_has_cable(struct ib_device *ibdev);

#endif /* IBPMA_QUIRKS_H */
