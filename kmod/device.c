// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The table of devices that the module knows. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "device.h"

/* By ib_device::index. */
static DEFINE_XARRAY(devices);

struct ibpma_device *ibpma_device_find(struct ib_device *ibdev)
{
	return xa_load(&devices, ibdev->index);
}

/* Any one device, or NULL if none is left. */
struct ibpma_device *ibpma_device_any(void)
{
	unsigned long index = 0;

	return xa_find(&devices, &index, ULONG_MAX, XA_PRESENT);
}

/* Adds a zeroed entry, which holds a reference on the struct device. NULL without memory. */
struct ibpma_device *ibpma_device_create(struct ib_device *ibdev)
{
	struct ibpma_device *dev;

	dev = kzalloc(struct_size(dev, ports, rdma_end_port(ibdev) + 1), GFP_KERNEL);
	if (!dev)
		return NULL;
	dev->ibdev = ibdev;
	if (xa_insert(&devices, ibdev->index, dev, GFP_KERNEL)) {
		kfree(dev);
		return NULL;
	}
	get_device(&ibdev->dev);
	return dev;
}

void ibpma_device_destroy(struct ibpma_device *dev)
{
	struct ib_device *ibdev = dev->ibdev;
	u32 port_num;

	xa_erase(&devices, ibdev->index);
	rdma_for_each_port(ibdev, port_num)
		ibpma_port_destroy(dev->ports[port_num].port);
	kfree(dev);
	put_device(&ibdev->dev);
}
