// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Wait and errors in 64 bits, from group 0x21 of the adapter's PPCNT register.
 * The layouts are those that NVIDIA publishes with mstflint.
 */
#include <linux/pci.h>

#include "compat.h"
#include "mlx5.h"
#include "wire.h"

#define FEATURE_GROUP		11

#define PPCNT_PORT_BYTE		1
#define PPCNT_GROUP_BYTE	3
#define PPCNT_GROUP		0x21
#define PPCNT_ERRORS		(8 + 0x00)
#define PPCNT_WAIT		(8 + 0x80)

/* Returns NULL for another driver's device. The result outlives @ibdev. */
struct mlx5_core_dev *ibpma_mlx5_core_of(struct ib_device *ibdev)
{
	struct device *parent = ibdev->dev.parent;

	/* A sub-function's parent is no PCI device, and keeps something else as its data. */
	if (!parent || !dev_is_pci(parent) || strcmp(dev_driver_string(parent), "mlx5_core"))
		return NULL;
	return dev_get_drvdata(parent);
}

/* Returns false for a port whose group is out of reach. */
bool ibpma_mlx5_init(struct ibpma_mlx5 *mlx5, struct ib_device *ibdev, u32 port_num)
{
	mlx5->mdev = rdma_protocol_ib(ibdev, port_num) ? ibpma_mlx5_core_of(ibdev) : NULL;
	mlx5->port_num = port_num;
	return mlx5->mdev;
}

static int read_register(struct ibpma_mlx5 *mlx5, u16 id, int size)
{
	return ibpma_mlx5_read_reg(mlx5->mdev, mlx5->request, mlx5->reply, size, id) ? -EIO : 0;
}

static int find_group(struct ibpma_mlx5 *mlx5)
{
	int err;

	memset(mlx5->request, 0, sizeof(mlx5->request));
	err = read_register(mlx5, IBPMA_PCAM, IBPMA_PCAM_SIZE);
	if (err)
		return err;
	mlx5->has_group = ibpma_has_feature(mlx5->reply, FEATURE_GROUP);
	return mlx5->has_group ? 0 : -EOPNOTSUPP;
}

/* Fills @readings by counter id. Returns 0, -EOPNOTSUPP if firmware has no such group, or -EIO. */
int ibpma_mlx5_read_group(struct ibpma_mlx5 *mlx5, u64 *readings)
{
	int err = mlx5->has_group ? 0 : find_group(mlx5);
	unsigned int id;

	if (err)
		return err;

	memset(mlx5->request, 0, sizeof(mlx5->request));
	mlx5->request[PPCNT_PORT_BYTE] = mlx5->port_num;
	mlx5->request[PPCNT_GROUP_BYTE] = PPCNT_GROUP;
	err = read_register(mlx5, IBPMA_PPCNT, IBPMA_REGISTER_SIZE);
	if (err)
		return err;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		size_t byte = id == IBPMA_XMIT_WAIT ? PPCNT_WAIT : PPCNT_ERRORS + id * sizeof(u64);

		readings[id] = ibpma_field_get(mlx5->reply, (struct ibpma_field){ byte * 8, 64 });
	}
	return 0;
}
