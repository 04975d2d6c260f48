// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in for mlx5_core as a PCI driver of that name. Above a function is either
 * the kernel's own mlx5_ib, or the simulator's copy of it, which can loop MADs back.
 */
#include <linux/module.h>

#include "mlx5.h"

#define PCI_CLASS_INFINIBAND	0x0207

static struct sim_function *function_on(struct pci_bus *bus)
{
	return container_of(bus->sysdata, struct sim_function, sysdata);
}

/* The function has ids and a class, and no resources or capabilities. */
static int read_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	struct sim_function *function = function_on(bus);
	u32 word = 0;

	if (devfn != function->devfn)
		return PCIBIOS_DEVICE_NOT_FOUND;
	if (where / 4 == PCI_VENDOR_ID / 4)
		word = function->sim->set.part_id << 16 | PCI_VENDOR_ID_MELLANOX;
	else if (where / 4 == PCI_CLASS_REVISION / 4)
		word = PCI_CLASS_INFINIBAND << 16;
	*value = (word >> where % 4 * 8) & GENMASK(size * 8 - 1, 0);
	return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops config_ops = {
	.read = read_config,
	.write = write_config,
};

static void init_core_device(struct sim_function *function, struct pci_dev *pdev)
{
	struct mlx5_core_dev *mdev = &function->mdev;
	unsigned int i;

	mdev->device = &pdev->dev;
	mdev->pdev = pdev;
	mdev->state = MLX5_DEVICE_STATE_UP;
	for (i = 0; i < MLX5_CAP_NUM; i++)
		mdev->caps.hca[i] = &function->caps[i];
	mdev->iseg = (void __force __iomem *)&function->init_segment;
	function->uar.map = (void __force __iomem *)function->doorbells;
	sim_set_doorbell_page(mdev, &function->uar);
}

static int probe_function(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct sim_function *function;

	if (pdev->bus->ops != &config_ops)
		return -ENODEV;
	function = function_on(pdev->bus);
	init_core_device(function, pdev);
	pci_set_drvdata(pdev, &function->mdev);

	/* The first bind is part of making the device, which its maker plugs. */
	return function->sim->parent ? sim_plug(function->sim) : 0;
}

static void remove_function(struct pci_dev *pdev)
{
	sim_unplug(function_on(pdev->bus)->sim);
}

static const struct pci_device_id ids[] = { { PCI_VDEVICE(MELLANOX, PCI_ANY_ID) }, {} };

struct pci_driver sim_pci_driver = {
	.name = "mlx5_core",
	.id_table = ids,
	.probe = probe_function,
	.remove = remove_function,
};

/* Returns the PCI device at sim->bus. Call sim_remove_function() after a failure too. */
struct device *sim_add_function(struct sim_device *sim)
{
	unsigned int domain, bus, slot, func;
	struct sim_function *function;
	struct pci_dev *pdev = NULL;
	LIST_HEAD(resources);

	if (sscanf(sim->bus, "%x:%x:%x.%u", &domain, &bus, &slot, &func) != 4)
		return ERR_PTR(-EINVAL);
	function = kvzalloc(sizeof(*function), GFP_KERNEL);
	if (!function)
		return ERR_PTR(-ENOMEM);
	function->sysdata.domain = domain;
	function->sysdata.node = NUMA_NO_NODE;
	function->devfn = PCI_DEVFN(slot, func);
	function->sim = sim;
	sim->function = function;

	pci_lock_rescan_remove();
	function->bus = pci_create_root_bus(NULL, bus, &config_ops, &function->sysdata, &resources);
	if (function->bus)
		pdev = pci_scan_single_device(function->bus, function->devfn);
	if (pdev)
		pci_bus_add_devices(function->bus);
	pci_unlock_rescan_remove();
	return pdev ? &pdev->dev : ERR_PTR(-EEXIST);
}

void sim_remove_function(struct sim_device *sim)
{
	if (sim->function->bus) {
		struct pci_host_bridge *bridge = pci_find_host_bridge(sim->function->bus);

		pci_lock_rescan_remove();
		pci_stop_root_bus(sim->function->bus);
		pci_remove_root_bus(sim->function->bus);
		pci_unlock_rescan_remove();
		pci_free_host_bridge(bridge);
	}
	kvfree(sim->function);
}

static void release_adev(struct device *dev)
{
	kfree(container_of(dev, struct mlx5_adev, adev.dev));
}

/* Offers the function to mlx5_ib, which names the RDMA device itself. */
int sim_plug_mlx5_ib(struct sim_device *sim)
{
	struct sim_function *function = sim->function;
	struct mlx5_adev *adev;
	int err;

	if (!function || function->adev)
		return function ? -EEXIST : -ENODEV;
	adev = kzalloc(sizeof(*adev), GFP_KERNEL);
	if (!adev)
		return -ENOMEM;
	adev->mdev = &function->mdev;
	adev->adev.name = "rdma";
	adev->adev.id = sim->serial;
	adev->adev.dev.parent = function->mdev.device;
	adev->adev.dev.release = release_adev;
	err = auxiliary_device_init(&adev->adev);
	if (err) {
		kfree(adev);
		return err;
	}

	function->port_counter_set = 0;
	sim_set_mlx5_caps(function);
	err = __auxiliary_device_add(&adev->adev, MLX5_ADEV_NAME);
	if (err)
		auxiliary_device_uninit(&adev->adev);
	else
		function->adev = adev;
	return err;
}

void sim_unplug_mlx5_ib(struct sim_device *sim)
{
	struct sim_function *function = sim->function;

	if (!function || !function->adev)
		return;
	auxiliary_device_delete(&function->adev->adev);
	auxiliary_device_uninit(&function->adev->adev);
	function->adev = NULL;
}
