/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stand-in for mlx5_core. */
#ifndef IBPMA_SIM_MLX5_H
#define IBPMA_SIM_MLX5_H

#include <linux/mlx5/driver.h>
#include <linux/pci.h>

#include "sim.h"

/* A PCI function, on a root bus of its own so that a guest can have any number. */
struct sim_function {
	struct pci_sysdata sysdata;
	struct pci_bus *bus;
	unsigned int devfn;
	struct sim_device *sim;

	struct mlx5_core_dev mdev;
	struct mlx5_adev *adev;		/* what mlx5_ib binds to */
	atomic_t last_object;
	u32 port_counter_set;		/* any other belongs to a QP */

	/* Memory in place of the adapter's. */
	struct mlx5_hca_cap caps[MLX5_CAP_NUM];
	struct mlx5_init_seg init_segment;
	struct mlx5_uars_page uar;
	u8 doorbells[PAGE_SIZE] __aligned(8);
};

static inline struct sim_function *to_function(struct mlx5_core_dev *mdev)
{
	return container_of(mdev, struct sim_function, mdev);
}

/* mlx5_firmware.c */
void sim_set_mlx5_caps(struct sim_function *function);

#endif /* IBPMA_SIM_MLX5_H */
