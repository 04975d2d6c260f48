/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every difference between kernels. Kbuild sets the IBPMA_HAVE_* macros from
 * the headers, not from the version, because vendors backport.
 */
#ifndef IBPMA_COMPAT_H
#define IBPMA_COMPAT_H

#include <linux/delay.h>
#include <rdma/ib_verbs.h>

/* OFED brings a current ib_core to kernels as old as 4.18, which lack these two. */
#ifndef IBPMA_HAVE_FSLEEP
#define fsleep(usecs) usleep_range(usecs, 2 * (usecs))
#endif

#ifndef typeof_member
#define typeof_member(type, member) typeof(((type *)0)->member)
#endif

#ifdef IBPMA_HAVE_CLASS_INTERFACE_ARG
#define IBPMA_CLASS_INTERFACE_ARGS(dev) struct device *dev, struct class_interface *interface
#else
#define IBPMA_CLASS_INTERFACE_ARGS(dev) struct device *dev
#endif

/* From Linux 6.11, the planes of a multi-plane port are the ports of a sub-device. */
static inline bool ibpma_is_plane(const struct ib_device *ibdev)
{
#ifdef IBPMA_HAVE_SUB_DEVICES
	return ibdev->type == RDMA_DEVICE_TYPE_SMI;
#else
	return false;
#endif
}

#endif /* IBPMA_COMPAT_H */
