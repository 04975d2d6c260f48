// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An mlx5 port's PMA with one more attribute, IBPMA_ATTR_WIDE_ERRORS, which is
 * answered from group 0x21 of the adapter's PPCNT register. Registers are only
 * ever read. Their layout is the one that NVIDIA publishes with mstflint.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

#include "mlx5.h"
#include "params.h"
#include "port.h"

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

/* The function's mlx5_core_dev, which outlives the ib_device. NULL for a sub-function. */
static struct mlx5_core_dev *find_core_device(struct ib_device *ibdev)
{
	struct device *parent = ibdev->dev.parent;

	if (!parent || !dev_is_pci(parent) || strcmp(dev_driver_string(parent), "mlx5_core"))
		return NULL;
	return dev_get_drvdata(parent);
}

/*
 * Sends port->request and fills port->reply. The symbol is looked up for each
 * call: to link to it would load mlx5_core on every RDMA host, and to keep it
 * would hold up the unloading of mlx5_core.
 */
static int read_register(struct ibpma_port *port, u16 id, int size)
{
	typeof(mlx5_core_access_reg) *access_reg = symbol_get(mlx5_core_access_reg);
	int err;

	if (!access_reg)
		return -EIO;
	err = access_reg(find_core_device(port->ibdev), port->request.bytes, size,
			 port->reply.bytes, size, id, 0, 0);
	symbol_put(mlx5_core_access_reg);
	return err ? -EIO : 0;
}

static int find_group(struct ibpma_port *port)
{
	int err;

	memset(&port->request, 0, sizeof(port->request));
	err = read_register(port, PCAM, PCAM_SIZE);
	if (err)
		return err;
	port->has_wide_group = port->reply.bytes[PCAM_GROUP_BYTE] & PCAM_GROUP_BIT;
	return port->has_wide_group ? 0 : -EOPNOTSUPP;
}

static int read_group(struct ibpma_port *port, u8 *data)
{
	int err = port->has_wide_group ? 0 : find_group(port);
	unsigned int id;

	BUILD_BUG_ON(sizeof(port->request) < PPCNT_SIZE);
	if (err)
		return err;

	memset(&port->request, 0, sizeof(port->request));
	port->request.bytes[PPCNT_PORT_BYTE] = port->num;
	port->request.bytes[PPCNT_GROUP_BYTE] = PPCNT_GROUP;
	err = read_register(port, PPCNT, PPCNT_SIZE);
	if (err)
		return err;

	ibpma_for_each_counter(id, IBPMA_CHECKED) {
		size_t from = id == IBPMA_XMIT_WAIT ? PPCNT_WAIT : PPCNT_ERRORS + id * sizeof(u64);

		memcpy(data + ibpma_counter_field(id, true).offset / 8, port->reply.bytes + from,
		       sizeof(u64));
	}
	return 0;
}

static int mlx5_call(struct ibpma_pma *pma, enum ibpma_method method, u16 attr_id)
{
	if (attr_id == IBPMA_ATTR_WIDE_ERRORS)
		return read_group(ibpma_pma_to_port(pma), pma->data);
	return ibpma_mad_ops.call(pma, method, attr_id);
}

/* Adds the attribute to a port that may have it, before its probe. */
void ibpma_mlx5_attach(struct ibpma_port *port)
{
	enum ibpma_error_source *source = &port->sampler.crosscheck.source;

	if (!rdma_protocol_ib(port->ibdev, port->num) || !find_core_device(port->ibdev)) {
		*source = IBPMA_SOURCE_UNREACHABLE;
	} else if (!ibpma_wide_errors) {
		*source = IBPMA_SOURCE_TURNED_OFF;
	} else {
		*source = IBPMA_SOURCE_UNTESTED;
		port->ops.call = mlx5_call;
	}
}
