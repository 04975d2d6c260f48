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

#include "compat.h"
#include "device.h"
#include "exclude.h"
#include "ib_core.h"

/* The task that is adding or removing our callbacks, which calls them for every old device. */
static struct task_struct *replaying_task;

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
	bool wrapped = dev->wrapped;

	if (wrapped)
		ibpma_stats_unwrap(dev);
	ibpma_device_destroy(dev);

	/* A work item may drop the last reference, since the module's exit waits for the queue. */
	if (wrapped)
		module_put(THIS_MODULE);
}

/*
 * A device's own hw_counters files, as opposed to its ports', call our wrapper of
 * get_hw_stats too, and ib_core removes them after the last callback that we get.
 * A managed resource would not help: once a second network namespace has existed,
 * the files outlive those as well. So wait for the end of device_del().
 */
static void forget_deleted_device(struct work_struct *work)
{
	struct ibpma_device *dev = container_of(work, struct ibpma_device, release);

	while (device_is_registered(&dev->ibdev->dev))
		fsleep(USEC_PER_MSEC);
	forget_device(dev);
}

static void probe_registered_device(struct ibpma_device *dev)
{
	bool found = false;
	u32 port_num;

	rdma_for_each_port(dev->ibdev, port_num) {
		dev->ports[port_num].port = ibpma_files_create_port(dev->ibdev, port_num);
		found |= !!dev->ports[port_num].port;
	}
	dev->settled = true;

	if (found)
		pr_info("%s: counters are in sysfs only; they join \"rdma statistic\" when its driver next binds\n",
			dev->ibdev->name);
}

static void start_device(struct ibpma_device *dev)
{
	u32 port_num;

	if (!dev->settled)
		probe_registered_device(dev);

	rdma_for_each_port(dev->ibdev, port_num) {
		struct ibpma_attachment *at = &dev->ports[port_num];

		if (!at->port)
			continue;
		ibpma_stats_publish(at);
		at->files = ibpma_files_add(at->port);
		if (at->files || at->num_slots)
			ibpma_port_start_polling(at->port);
		at->registers = ibpma_registers_add(dev->ibdev, port_num);
		ibpma_reprobe_start(at);
	}
}

static void start_old_device(struct work_struct *work)
{
	start_device(container_of(work, struct ibpma_device, late_start));
}

static struct ibpma_device *track_device(struct ib_device *ibdev)
{
	struct ibpma_device *dev = ibpma_device_create(ibdev);

	if (!dev)
		return NULL;
	INIT_WORK(&dev->late_start, start_old_device);
	INIT_WORK(&dev->release, forget_deleted_device);

	/* Exclusion is decided only here, since the device may be renamed later. */
	if (ibpma_is_excluded(ibdev)) {
		pr_info("%s: excluded\n", ibdev->name);
		dev->settled = true;
	}
	return dev;
}

/* Returns NULL unless @device is really coming or going, and is no namespace's copy. */
static struct ib_device *changing_device(struct device *device)
{
	struct ib_device *ibdev = rdma_device_to_ibdev(device);

	return device == &ibdev->dev && current != READ_ONCE(replaying_task) ? ibdev : NULL;
}

/* This must not query the device: it runs under the class mutex, which a new namespace needs. */
static int class_add_dev(IBPMA_CLASS_INTERFACE_ARGS(device))
{
	struct ib_device *ibdev = changing_device(device);
	struct ibpma_device *dev;

	if (!ibdev || !has_pma(ibdev))
		return 0;
	if (!try_module_get(THIS_MODULE))
		return 0;

	dev = track_device(ibdev);
	if (dev && !dev->settled && !ibpma_stats_wrap(dev)) {
		ibpma_qp_sets_wrap(dev);
		dev->wrapped = true;
		dev->settled = true;
		return 0;
	}
	/* This may be the last reference, since the module's exit waits for the class mutex. */
	module_put(THIS_MODULE);
	return 0;
}

static void class_remove_dev(IBPMA_CLASS_INTERFACE_ARGS(device))
{
	struct ib_device *ibdev = changing_device(device);
	struct ibpma_device *dev = ibdev ? ibpma_device_find(ibdev) : NULL;

	if (!dev)
		return;
	if (dev->wrapped)
		ibpma_qp_sets_unwrap(dev);
	queue_work(ibpma_wq, &dev->release);
}

static struct class_interface class_interface = {
	.add_dev = class_add_dev,
	.remove_dev = class_remove_dev,
};

static int client_add(struct ib_device *ibdev)
{
	struct ibpma_device *dev;

	ibpma_exclude_note_device(ibdev);
	if (!has_pma(ibdev))
		return -EOPNOTSUPP;
	dev = ibpma_device_find(ibdev) ?: track_device(ibdev);
	if (!dev)
		return -ENOMEM;

	/* ib_register_client() holds a lock that netlink and every new namespace need. */
	if (current == READ_ONCE(replaying_task))
		queue_work(ibpma_wq, &dev->late_start);
	else
		start_device(dev);
	return 0;
}

static void client_remove(struct ib_device *ibdev, void *client_data)
{
	struct ibpma_device *dev = ibpma_device_find(ibdev);
	u32 port_num;

	flush_work(&dev->late_start);
	rdma_for_each_port(ibdev, port_num) {
		struct ibpma_attachment *at = &dev->ports[port_num];

		if (!at->port)
			continue;
		ibpma_reprobe_stop(at);
		ibpma_port_stop_polling(at->port);
		ibpma_files_remove(at->files);
		at->files = NULL;
		ibpma_registers_remove(at->registers);
		at->registers = NULL;
	}
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
	.no_kverbs_req = true,
};

/* None of the remaining devices is wrapped, since a wrapped one pins the module. */
static void free_devices_and_queue(void)
{
	struct ibpma_device *dev;

	destroy_workqueue(ibpma_wq);
	while ((dev = ibpma_device_any()))
		forget_device(dev);
}

static int __init ibpma_init(void)
{
	int err = ibpma_meet_ib_core(&class_interface);

	if (err)
		return err;
	/* A late poll loses counts, and a blocked one must not delay the others. */
	ibpma_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI | WQ_FREEZABLE, 0);
	if (!ibpma_wq)
		return -ENOMEM;

	WRITE_ONCE(replaying_task, current);
	err = ib_register_client(&client);
	if (err)
		goto err_free;

	/* The interface comes last, since the load must not fail once a device is wrapped. */
	err = class_interface_register(&class_interface);
	WRITE_ONCE(replaying_task, NULL);
	if (err)
		goto err_client;

	ibpma_exclude_start();
	/* With no lock held, so that old devices have their files when modprobe returns. */
	flush_workqueue(ibpma_wq);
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
	ibpma_exclude_stop();
	WRITE_ONCE(replaying_task, current);
	class_interface_unregister(&class_interface);
	free_devices_and_queue();
}

module_init(ibpma_init);
module_exit(ibpma_exit);

MODULE_DESCRIPTION("64-bit InfiniBand PMA counters in hw_counters and rdma statistic");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(IBPMA_VERSION);
