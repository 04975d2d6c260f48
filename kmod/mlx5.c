// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Wait and errors in 64 bits, from group 0x21 of the adapter's PPCNT register.
 * The layouts are those that NVIDIA publishes with mstflint.
 */
#include <linux/pci.h>

#include "compat.h"
#include "mlx5.h"
#include "wire.h"

#define PCAM			0x507f
#define PCAM_SIZE		80
#define PCAM_GROUP_BYTE		0x36
#define PCAM_GROUP_BIT		0x08

#define PPCNT			0x5008
#define PPCNT_SIZE		256
#define PPCNT_PORT_BYTE		1
#define PPCNT_GROUP_BYTE	3
#define PPCNT_GROUP		0x21
#define PPCNT_ERRORS		(8 + 0x00)
#define PPCNT_WAIT		(8 + 0x80)

/* Returns false for a port whose registers are out of reach. */
bool ibpma_mlx5_init(struct ibpma_mlx5 *mlx5, struct ib_device *ibdev, u32 port_num)
{
	struct device *parent = ibdev->dev.parent;

	/* A sub-function's parent is no PCI device, and keeps something else as its data. */
	if (!rdma_protocol_ib(ibdev, port_num) || !parent || !dev_is_pci(parent) ||
	    strcmp(dev_driver_string(parent), "mlx5_core"))
		return false;
	/* It outlives the ib_device. */
	mlx5->mdev = dev_get_drvdata(parent);
	mlx5->port_num = port_num;
	return true;
}

static int read_register(struct ibpma_mlx5 *mlx5, u16 id, int size)
{
	return ibpma_mlx5_read_reg(mlx5->mdev, mlx5->request, mlx5->reply, size, id) ? -EIO : 0;
}

static int find_group(struct ibpma_mlx5 *mlx5)
{
	int err;

	memset(mlx5->request, 0, sizeof(mlx5->request));
	err = read_register(mlx5, PCAM, PCAM_SIZE);
	if (err)
		return err;
	mlx5->has_group = mlx5->reply[PCAM_GROUP_BYTE] & PCAM_GROUP_BIT;
	return mlx5->has_group ? 0 : -EOPNOTSUPP;
}

/* Fills @readings by counter id. Returns 0, -EOPNOTSUPP if firmware has no such group, or -EIO. */
int ibpma_mlx5_read_group(struct ibpma_mlx5 *mlx5, u64 *readings)
{
	int err = mlx5->has_group ? 0 : find_group(mlx5);
	unsigned int id;

	BUILD_BUG_ON(sizeof(mlx5->request) < PPCNT_SIZE);
	if (err)
		return err;

	memset(mlx5->request, 0, sizeof(mlx5->request));
	mlx5->request[PPCNT_PORT_BYTE] = mlx5->port_num;
	mlx5->request[PPCNT_GROUP_BYTE] = PPCNT_GROUP;
	err = read_register(mlx5, PPCNT, PPCNT_SIZE);
	if (err)
		return err;

	ibpma_for_each_counter(id, IBPMA_GROUP) {
		size_t byte = id == IBPMA_XMIT_WAIT ? PPCNT_WAIT : PPCNT_ERRORS + id * sizeof(u64);

		readings[id] = ibpma_field_get(mlx5->reply, (struct ibpma_field){ byte * 8, 64 });
	}
	return 0;
}
