/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every difference between kernels. Kbuild sets the IBPMA_HAVE_* macros from
 * the headers, not from the version, because vendors backport.
 */
#ifndef IBPMA_COMPAT_H
#define IBPMA_COMPAT_H

#include <linux/delay.h>
#include <linux/module.h>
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

static inline bool ibpma_sub_devices_are_in_place(const struct ib_device *ibdev)
{
#ifdef IBPMA_HAVE_SUB_DEVICES
	return list_empty(&ibdev->subdev_list);
#else
	return true;
#endif
}

/* The kernel has no call for this without lockdep. An owner's low three bits are flags. */
static inline bool ibpma_holds_mutex(struct mutex *lock)
{
#ifdef CONFIG_PREEMPT_RT
	unsigned long owner = (unsigned long)READ_ONCE(lock->rtmutex.owner);
#else
	unsigned long owner = atomic_long_read(&lock->owner);
#endif

	return (owner & ~7UL) == (unsigned long)current;
}

struct mlx5_core_dev;

/* A recent mlx5_core can be told not to log that firmware refused a register. */
#ifdef IBPMA_HAVE_QUIET_ACCESS_REG
int mlx5_access_reg(struct mlx5_core_dev *dev, void *data_in, int size_in, void *data_out,
		    int size_out, u16 reg_id, int arg, int write, bool verbose);
#define IBPMA_ACCESS_REG	mlx5_access_reg
#define IBPMA_QUIET_READ	0, 0, false
#else
int mlx5_core_access_reg(struct mlx5_core_dev *dev, void *data_in, int size_in, void *data_out,
			 int size_out, u16 reg_id, int arg, int write);
#define IBPMA_ACCESS_REG	mlx5_core_access_reg
#define IBPMA_QUIET_READ	0, 0
#endif

/*
 * The symbol is looked up for each call: to link to it would load mlx5_core on
 * every RDMA host, and to keep it would hold up the unloading of mlx5_core.
 */
static inline int ibpma_mlx5_read_reg(struct mlx5_core_dev *mdev, void *request, void *reply,
				      int size, u16 id)
{
	typeof(IBPMA_ACCESS_REG) *access_reg = symbol_get(IBPMA_ACCESS_REG);
	int err;

	if (!access_reg)
		return -ENODEV;
	err = access_reg(mdev, request, size, reply, size, id, IBPMA_QUIET_READ);
	symbol_put(IBPMA_ACCESS_REG);
	return err;
}

#endif /* IBPMA_COMPAT_H */
