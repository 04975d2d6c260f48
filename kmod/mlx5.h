/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The registers of an mlx5 function. They are only ever read. */
#ifndef IBPMA_MLX5_H
#define IBPMA_MLX5_H

#include "ibpma_registers.h"

struct ib_device;
struct mlx5_core_dev;

/* The caller serializes all calls. */
struct ibpma_mlx5 {
	struct mlx5_core_dev *mdev;	/* opaque, since its layout differs between kernels */
	u8 port_num;
	bool has_group;
	u8 request[IBPMA_REGISTER_SIZE];
	u8 reply[IBPMA_REGISTER_SIZE];
};

struct mlx5_core_dev *ibpma_mlx5_core_of(struct ib_device *ibdev);
bool ibpma_mlx5_init(struct ibpma_mlx5 *mlx5, struct ib_device *ibdev, u32 port_num);
int ibpma_mlx5_read_group(struct ibpma_mlx5 *mlx5, u64 *readings);

#endif /* IBPMA_MLX5_H */
