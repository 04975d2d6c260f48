// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in for mlx5_core: a PCI driver of that name, and the two registers
 * behind mlx5_core_access_reg(). Each function sits on a root bus of its own,
 * so a guest can have any number of them.
 */
#include <linux/module.h>
#include <linux/pci.h>

#include "sim.h"

#define REG_PPCNT		0x5008
#define REG_PCAM		0x507f
#define PPCNT_SIZE		256
#define PCAM_SIZE		80
#define GROUP_IB_EXTENDED	0x21
#define PCI_CLASS_INFINIBAND	0x0207

struct sim_function {
	struct pci_sysdata sysdata;
	struct pci_bus *bus;
	unsigned int devfn;
	struct sim_device *sim;
};

static struct sim_function *to_function(struct pci_bus *bus)
{
	return container_of(bus->sysdata, struct sim_function, sysdata);
}

/* The function has ids and a class, and no resources or capabilities. */
static int read_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	struct sim_function *function = to_function(bus);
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

static int probe_function(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct sim_device *sim;

	if (pdev->bus->ops != &config_ops)
		return -ENODEV;
	sim = to_function(pdev->bus)->sim;
	pci_set_drvdata(pdev, sim);

	/* The first bind is part of making the device, which its maker plugs. */
	return sim->parent ? sim_plug(sim) : 0;
}

static void remove_function(struct pci_dev *pdev)
{
	sim_unplug(pci_get_drvdata(pdev));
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
	function = kzalloc(sizeof(*function), GFP_KERNEL);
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
		pci_lock_rescan_remove();
		pci_stop_root_bus(sim->function->bus);
		pci_remove_root_bus(sim->function->bus);
		pci_unlock_rescan_remove();
	}
	kfree(sim->function);
}

/* What @firmware puts in the 64-bit field of counter @id. */
static u64 wide_value(struct sim_port *port, enum sim_firmware firmware, unsigned int id, u64 now)
{
	switch (firmware) {
	case SIM_FIRMWARE_NARROW:
		return sim_reading(port, id, false, now);
	case SIM_FIRMWARE_ZEROS:
		return 0;
	case SIM_FIRMWARE_NOISE:
		return (atomic_read(&port->gets) * 31 + id + 1) * 0x9e3779b97f4a7c15ULL;
	case SIM_FIRMWARE_MISPLACED:
		return sim_count(port, IBPMA_RCV_PACKETS, now);
	default:
		return sim_reading(port, id, true, now);
	}
}

static void fill_group(struct sim_port *port, enum sim_firmware firmware, __be64 *fields)
{
	unsigned int id;
	u64 now;

	spin_lock(&port->lock);
	now = ktime_get_ns();
	for (id = 0; id <= IBPMA_VL15_DROPPED; id++)
		fields[id] = cpu_to_be64(wide_value(port, firmware, id, now));
	for (id = 0; id < 4; id++)
		fields[0x60 / 8 + id] = cpu_to_be64(sim_count(port, IBPMA_XMIT_DATA + id, now));
	fields[0x80 / 8] = cpu_to_be64(wide_value(port, firmware, IBPMA_XMIT_WAIT, now));
	spin_unlock(&port->lock);
}

/* Warns of anything but a plain read of PCAM, or of a group that PCAM lists. */
int mlx5_core_access_reg(struct mlx5_core_dev *mdev, void *data_in, int size_in, void *data_out,
			 int size_out, u16 reg_num, int arg, int write)
{
	struct sim_device *sim = (struct sim_device *)mdev;
	enum sim_firmware firmware = READ_ONCE(sim->set.firmware);
	int size = reg_num == REG_PCAM ? PCAM_SIZE : PPCNT_SIZE;
	u8 *in = data_in, *out = data_out;
	struct sim_port *port;

	if (WARN_ON(write || arg || size_in != size || size_out != size))
		return -EINVAL;
	if (reg_num == REG_PCAM) {
		if (WARN_ON(memchr_inv(in, 0, size)))
			return -EINVAL;
		port = &sim->ports[0];
	} else {
		/* The clr bit is in byte 4. */
		if (WARN_ON(reg_num != REG_PPCNT || firmware == SIM_FIRMWARE_ABSENT || in[0] ||
			    !in[1] || in[1] > sim->set.ports || in[2] ||
			    in[3] != GROUP_IB_EXTENDED || memchr_inv(in + 4, 0, size - 4)))
			return -EINVAL;
		port = &sim->ports[in[1] - 1];
	}
	atomic_inc(&port->gets);
	atomic_inc(&port->register_reads);
	sim_wait(sim, &sim->set.pma_block, READ_ONCE(sim->set.pma_delay_us));

	memcpy(out, in, size);
	if (reg_num == REG_PCAM) {
		memset(out + 0x28, 0xff, 16);
		if (firmware == SIM_FIRMWARE_ABSENT)
			out[0x36] &= ~0x08;
		return 0;
	}
	if (firmware == SIM_FIRMWARE_REFUSING)
		return -EINVAL;
	fill_group(port, firmware, data_out + 8);
	return 0;
}
EXPORT_SYMBOL_GPL(mlx5_core_access_reg);
