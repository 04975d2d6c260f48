// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Exports all that this kernel's mlx5_core does, so that its mlx5_ib loads. A function
 * that no other file defines does nothing and returns 0. Kbuild writes those.
 */
#include <linux/module.h>

#include "mlx5_exports.inc"

/* The only variable. While it is NULL, mlx5_ib makes no files in debugfs. */
extern struct dentry *mlx5_debugfs_root;
struct dentry *mlx5_debugfs_root;
EXPORT_SYMBOL_GPL(mlx5_debugfs_root);
