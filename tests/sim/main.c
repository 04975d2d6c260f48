// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list of devices, and the files that make, plug and delete them. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <net/rtnetlink.h>

#include "sim.h"

static struct dentry *root;
static LIST_HEAD(devices);
/* Not held while a device comes or goes, so that several can at once. */
static DEFINE_MUTEX(devices_lock);

static struct device *add_parent(struct sim_device *sim)
{
	struct platform_device *pdev;

	switch (sim->set.parent) {
	case SIM_PARENT_PCI:
		return sim_add_function(sim);
	case SIM_PARENT_OTHER_BUS:
		pdev = platform_device_register_simple(sim->bus, PLATFORM_DEVID_NONE, NULL, 0);
		return IS_ERR(pdev) ? ERR_CAST(pdev) : &pdev->dev;
	default:
		return root_device_register(sim->bus);
	}
}

static void remove_parent(struct sim_device *sim)
{
	if (sim->function)
		sim_remove_function(sim);
	else if (IS_ERR_OR_NULL(sim->parent))
		return;
	else if (sim->set.parent == SIM_PARENT_OTHER_BUS)
		platform_device_unregister(to_platform_device(sim->parent));
	else
		root_device_unregister(sim->parent);
}

static void destroy(struct sim_device *sim)
{
	/* The controls stay until now, so that a blocked query can be released. */
	sim_unplug(sim);
	debugfs_remove(sim->dir);
	remove_parent(sim);
	kvfree(sim->ports);
	kfree(sim);
}

static int create(struct sim_device *sim)
{
	unsigned int i;

	sim->ports = kvcalloc(sim->set.ports, sizeof(*sim->ports), GFP_KERNEL);
	if (!sim->ports)
		return -ENOMEM;
	for (i = 0; i < sim->set.ports; i++) {
		sim->ports[i].sim = sim;
		sim->ports[i].num = i + 1;
		spin_lock_init(&sim->ports[i].lock);
	}
	sim_name_driver_counters(sim);

	sim->dir = debugfs_create_dir(sim->name, root);
	if (IS_ERR(sim->dir))
		return PTR_ERR(sim->dir);
	sim_add_controls(sim);

	sim->parent = add_parent(sim);
	if (IS_ERR(sim->parent))
		return PTR_ERR(sim->parent);
	return sim->set.plugged ? sim_plug(sim) : 0;
}

static void put_on_list(struct sim_device *sim)
{
	mutex_lock(&devices_lock);
	list_add(&sim->list, &devices);
	mutex_unlock(&devices_lock);
}

/* The caller has the device to itself until it puts it back. */
static struct sim_device *take_off_list(const char *name)
{
	struct sim_device *sim, *found = NULL;

	mutex_lock(&devices_lock);
	list_for_each_entry(sim, &devices, list)
		if (!strcmp(sim->name, name))
			found = sim;
	if (found)
		list_del(&found->list);
	mutex_unlock(&devices_lock);
	return found;
}

static int write_new(void *unused, char *text)
{
	static atomic_t last_serial;
	struct sim_device *sim;
	int err;

	sim = kzalloc(sizeof(*sim), GFP_KERNEL);
	if (!sim)
		return -ENOMEM;
	sim->serial = atomic_inc_return(&last_serial);
	err = sim_configure(sim, text) ?: create(sim);
	if (err)
		destroy(sim);
	else
		put_on_list(sim);
	return err;
}

static int write_plug(void *unused, char *text)
{
	struct sim_device *sim = take_off_list(strim(text));
	int err;

	if (!sim)
		return -ENODEV;
	err = sim->ibdev ? -EEXIST : sim_plug(sim);
	put_on_list(sim);
	return err;
}

static int write_unplug(void *unused, char *text)
{
	struct sim_device *sim = take_off_list(strim(text));

	if (!sim)
		return -ENODEV;
	sim_unplug(sim);
	put_on_list(sim);
	return 0;
}

static int write_delete(void *unused, char *text)
{
	struct sim_device *sim = take_off_list(strim(text));

	if (!sim)
		return -ENODEV;
	destroy(sim);
	return 0;
}

static struct command {
	const char *name;
	int (*write)(void *unused, char *text);
} commands[] = {
	{ "new", write_new },
	{ "plug", write_plug },
	{ "unplug", write_unplug },
	{ "delete", write_delete },
};

static ssize_t command_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	const struct command *command = file->private_data;

	return sim_write_text(buf, size, command->write, NULL);
}

static const struct file_operations command_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = command_write,
};

static int __init sim_init(void)
{
	int err = pci_register_driver(&sim_pci_driver);
	unsigned int i;

	if (err)
		return err;
	err = rtnl_link_register(&sim_link_ops);
	if (err) {
		pci_unregister_driver(&sim_pci_driver);
		return err;
	}
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		debugfs_create_file(commands[i].name, 0200, root, &commands[i], &command_fops);
	return 0;
}

static void __exit sim_exit(void)
{
	struct sim_device *sim, *next;

	list_for_each_entry_safe(sim, next, &devices, list)
		destroy(sim);
	debugfs_remove(root);
	rtnl_link_unregister(&sim_link_ops);
	pci_unregister_driver(&sim_pci_driver);
}

module_init(sim_init);
module_exit(sim_exit);

MODULE_DESCRIPTION("Simulated RDMA devices with a scripted PMA, for testing ibpma");
MODULE_LICENSE("Dual BSD/GPL");
