/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The one function of mlx5_core that the module calls. Its device is opaque here. */
#ifndef IBPMA_MLX5_H
#define IBPMA_MLX5_H

#include <linux/types.h>

struct mlx5_core_dev;

int mlx5_core_access_reg(struct mlx5_core_dev *dev, void *data_in, int size_in, void *data_out,
			 int size_out, u16 reg_num, int arg, int write);

#endif /* IBPMA_MLX5_H */
