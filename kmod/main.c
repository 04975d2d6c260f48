// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Follows RDMA devices through two sets of callbacks:
 *
 *   ib_register_device()            ib_unregister_device()
 *     class interface: add_dev        client: remove
 *     ib_core builds hw_counters      ib_core removes the ports' files
 *     client: add                     class interface: remove_dev
 *
 * Only add_dev is early enough to enlarge a port's statistics. The client starts
 * and stops what needs a working device. It also runs for devices that are older
 * than the module, and twice in a move between namespaces, so it frees no totals.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/xarray.h>

#include "compat.h"
#include "device.h"
#include "params.h"

struct workqueue_struct *ibpma_wq;

/* By ib_device::index. An entry holds a reference on its struct device. */
static DEFINE_XARRAY(devices);

/* Registering or unregistering the interface runs its callbacks for every device. */
static struct task_struct *replaying_task;

struct ibpma_device *ibpma_device_find(struct ib_device *ibdev)
{
	return xa_load(&devices, ibdev->index);
}

static bool has_pma(struct ib_device *ibdev)
{
	u32 port_num;

	rdma_for_each_port(ibdev, port_num)
		if (ibpma_find_quirk(ibdev, port_num))
			return true;
	return false;
}

static void forget_device(struct ibpma_device *dev)
{
	struct ib_device *ibdev = dev->ibdev;
	bool wrapped = dev->wrapped;
	u32 port_num;

	if (wrapped)
		ibpma_stats_unwrap(dev);
	xa_erase(&devices, ibdev->index);
	rdma_for_each_port(ibdev, port_num)
		ibpma_port_destroy(dev->ports[port_num].port);
	kfree(dev);
	put_device(&ibdev->dev);

	/* Safe in a work item: the module's exit waits for the queue. */
	if (wrapped)
		module_put(THIS_MODULE);
}

/*
 * Device-level hw_counters files call get_hw_stats too, and no callback comes
 * after them. They outlive remove_dev, and once a second network namespace has
 * existed even the device's managed resources, for ib_core then drops their
 * group from dev->groups. Only the end of device_del() has drained them.
 */
static void forget_deleted_device(struct work_struct *work)
{
	struct ibpma_device *dev = container_of(work, struct ibpma_device, release);

	while (device_is_registered(&dev->ibdev->dev))
		fsleep(USEC_PER_MSEC);
	forget_device(dev);
}

static struct ibpma_device *track_device(struct ib_device *ibdev)
{
	struct ibpma_device *dev;

	dev = kzalloc(struct_size(dev, ports, rdma_end_port(ibdev) + 1), GFP_KERNEL);
	if (!dev)
		return NULL;
	dev->ibdev = ibdev;
	INIT_WORK(&dev->release, forget_deleted_device);
	if (xa_insert(&devices, ibdev->index, dev, GFP_KERNEL)) {
		kfree(dev);
		return NULL;
	}
	get_device(&ibdev->dev);

	/* Decided once, since the device may be renamed. */
	if (ibpma_is_excluded(ibdev)) {
		pr_info("%s: excluded\n", ibdev->name);
		dev->settled = true;
	}
	return dev;
}

/* NULL unless @device itself is coming or going, and is not a namespace's copy. */
static struct ib_device *changing_device(struct device *device)
{
	struct ib_device *ibdev = rdma_device_to_ibdev(device);

	return device == &ibdev->dev && current != READ_ONCE(replaying_task) ? ibdev : NULL;
}

/* Holds the class mutex, which creating a namespace needs: no queries here. */
static int class_add_dev(IBPMA_CLASS_INTERFACE_ARGS(device))
{
	struct ib_device *ibdev = changing_device(device);
	struct ibpma_device *dev;

	if (!ibdev || !has_pma(ibdev) || !ibpma_can_insert_counters(ibdev))
		return 0;
	if (!try_module_get(THIS_MODULE))
		return 0;

	dev = track_device(ibdev);
	if (dev && !dev->settled && !ibpma_stats_wrap(dev)) {
		dev->wrapped = true;
		dev->settled = true;
		return 0;
	}
	/* The module's exit waits for the class mutex. */
	module_put(THIS_MODULE);
	return 0;
}

static void class_remove_dev(IBPMA_CLASS_INTERFACE_ARGS(device))
{
	struct ib_device *ibdev = changing_device(device);
	struct ibpma_device *dev = ibdev ? ibpma_device_find(ibdev) : NULL;

	if (dev)
		queue_work(ibpma_wq, &dev->release);
}

static struct class_interface class_interface = {
	.add_dev = class_add_dev,
	.remove_dev = class_remove_dev,
};

static void probe_registered_device(struct ibpma_device *dev)
{
	bool found = false;
	u32 port_num;

	rdma_for_each_port(dev->ibdev, port_num) {
		dev->ports[port_num].port = ibpma_files_create_port(dev->ibdev, port_num);
		found |= !!dev->ports[port_num].port;
	}
	dev->settled = true;

	if (found && ibpma_can_insert_counters(dev->ibdev))
		pr_info("%s: counters are in sysfs only; they join \"rdma statistic\" when its driver next binds\n",
			dev->ibdev->name);
	else if (found)
		pr_info("%s: counters are in sysfs only on this kernel\n", dev->ibdev->name);
}

static int client_add(struct ib_device *ibdev)
{
	struct ibpma_device *dev;
	u32 port_num;

	if (!has_pma(ibdev))
		return -EOPNOTSUPP;
	dev = ibpma_device_find(ibdev) ?: track_device(ibdev);
	if (!dev)
		return -ENOMEM;
	if (!dev->settled)
		probe_registered_device(dev);

	rdma_for_each_port(ibdev, port_num) {
		struct ibpma_attachment *at = &dev->ports[port_num];

		if (!at->port)
			continue;
		at->files = ibpma_files_add(at->port, at->num_slots);
		if (at->files || at->num_slots)
			ibpma_port_start_polling(at->port);
	}
	return 0;
}

static void client_remove(struct ib_device *ibdev, void *client_data)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	u32 port_num;

	rdma_for_each_port(ibdev, port_num) {
		struct ibpma_attachment *at = &dev->ports[port_num];

		if (!at->port)
			continue;
		ibpma_port_stop_polling(at->port);
		ibpma_files_remove(at->files);
		at->files = NULL;
	}
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
	.no_kverbs_req = true,
};

/* ib_core does not export its class, but every new ib_device points to it. */
static int __init find_class(void)
{
	struct scratch {
		struct ib_device ibdev;
	} *scratch = ib_alloc_device(scratch, ibdev);

	if (!scratch)
		return -ENOMEM;
	class_interface.class = scratch->ibdev.dev.class;
	ib_dealloc_device(&scratch->ibdev);
	return 0;
}

/* No device that is left is wrapped, or the module would be pinned. */
static void free_devices_and_queue(void)
{
	struct ibpma_device *dev;
	unsigned long index;

	destroy_workqueue(ibpma_wq);
	xa_for_each(&devices, index, dev)
		forget_device(dev);
}

static int __init ibpma_init(void)
{
	int err = find_class();

	if (err)
		return err;
	/* A late poll loses counts, and a blocked one must not delay the others. */
	ibpma_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI | WQ_FREEZABLE, 0);
	if (!ibpma_wq)
		return -ENOMEM;

	err = ib_register_client(&client);
	if (err)
		goto err_free;

	/* Last: once a device is wrapped, the load must not fail. */
	WRITE_ONCE(replaying_task, current);
	err = class_interface_register(&class_interface);
	WRITE_ONCE(replaying_task, NULL);
	if (err)
		goto err_client;
	return 0;

err_client:
	ib_unregister_client(&client);
err_free:
	free_devices_and_queue();
	return err;
}

static void __exit ibpma_exit(void)
{
	ib_unregister_client(&client);
	WRITE_ONCE(replaying_task, current);
	class_interface_unregister(&class_interface);
	free_devices_and_queue();
}

module_init(ibpma_init);
module_exit(ibpma_exit);

MODULE_DESCRIPTION("64-bit InfiniBand PMA counters in hw_counters and rdma statistic");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(IBPMA_VERSION);
