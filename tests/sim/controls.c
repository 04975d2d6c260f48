// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A device's settings, and its files in debugfs.
 *
 * Devices
 *
 * The controls are in /sys/kernel/debug/ibpma_sim/; from C++, use
 * tests/sim/sim.hpp. The reason for an EINVAL is in dmesg.
 *
 * new                  Takes NAME PROFILE [OPTION=VALUE]...
 * delete               Takes NAME
 * unplug, plug     Take NAME; as a driver unbinds and binds
 *
 * The profiles basic (32 bits), extended (64-bit traffic) and full (all
 * 64 bits) follow the standard, and no_pma has only driver counters. These follow
 * a driver's source: mlx5, mlx5_roce, mlx5_rep, mlx5_plane (from Linux 6.11),
 * mlx4, mlx4_roce, mlx4_vf, mthca, qib, hfi1, ocrdma, qedr,
 * bnxt_re and rxe.
 *
 * A multi-plane adapter is an mlx5_planar, which has no QP0, and an mlx5_plane with the same
 * adapter option. Only planes answer subnet management, and only by directed routes.
 *
 * The copies of mlx5 answer a management datagram (MAD) that comes by umad as firmware does,
 * with CapabilityMask 0x5A00, and a local query as the driver does.
 *
 * The real mlx5_ib
 *
 * The simulator has a PCI driver named mlx5_core, and exports all of that module's symbols
 * with their versions, so it cannot be loaded beside the real one and mlx5_ib.ko loads
 * unchanged. The profile mlx5_ib makes a PCI function for that driver to bind. Registration,
 * process_mad, statistics, QP counters and planes are then the kernel's own code.
 *
 * - The driver names the device, so call it mlx5_0, the next mlx5_1, and so on.
 * - It adds up packets from the unicast and multicast ones. Of its own counters,
 *   rx_write_requests and out_of_buffer count.
 * - With planes, plane N's counts are those of the controls' port N + 1. Add the device of
 *   planes with rdma dev add, from iproute2 6.11.
 * - No queue moves, so a MAD gets no answer. The profile mlx5_core is the simulator's copy of
 *   the driver on the same firmware, for perfquery, ibpma reset and more ports than one.
 * - NAME/commands counts the firmware commands that read counters, and NAME/logged_refusals
 *   those whose refusal the real mlx5_core would log. A fault of basic or extended is a
 *   refusal.
 *
 * The option firmware says what both profiles do with the 64-bit error group:
 *
 * 0 Counts in 64 bits
 * 1 Lacks it
 * 2 Lists it, and refuses to read it
 * 3 Gives the narrow values again
 * 4 Gives zeros
 * 5 Gives noise
 * 6 Gives the packets received in every field
 * 7 Refuses PCAM, the register that lists the groups
 *
 * NAME/registers takes ID REQUEST REPLY in hexadecimal, where the request is its first 8
 * bytes, and firmware refuses any that was not planted. Reading it lists the requests that
 * came. tests/support/link_firmware.hpp makes such registers, and
 * tests/fabric/vendor_agent.cpp serves them by vendor MAD beside ibsim.
 *
 * ip link add NAME type ibpma_sim makes a netdev for rxe. Its sysfs file statistics_text takes
 * NAME=VALUE ... for ethtool -S, which does not return while the simulator's parameter
 * block_statistics is set.
 *
 * Options
 *
 * Those marked * are also files in NAME/, and can change at any time.
 *
 * Option                     Default  Meaning
 * ports                  1        Up to 127
 * bus                    unique   Name of the parent device
 * parent                 profile  It is on no bus (0), a PCI function (1), or on
 *                                     another bus, as a sub-function is (2)
 * part_id                profile  PCI device id; 0x1018 is a virtual function
 * plugged                1        0 waits for plug, so faults can come first
 * verbs                  1        0 leaves out the QPs that MADs need
 * caps, caps2        profile  The capability masks
 * vls                    4        Data VLs
 * lane_options           31       Lane attributes in OptionMask: VL packets, data
 *                                     and wait, SL sent and received, from bit 0
 * samples_only           0        The same bits, in SamplesOnlyOptionMask
 * optional_types         7        5 gives mlx5_ib no counters of CNPs
 * planes                 0        Of an mlx5_ib, up to 4
 * driver_counters        profile  Up to 157; driver_NNN after the real names
 * first_counter          profile  Name of the driver's first counter
 * device_counters        0        1 adds device-level hw_counters
 * fail_alloc             0        Fails the driver's Nth statistics allocation
 * adapter                unique   Devices with one number share their GUIDs and LID
 * pkey_slot, sl      0        Where the default partition is, and the SL; a MAD
 *                                     with another index or SL is lost
 * m_key                  0        The key that a plane demands
 * rate *                 100      Gb/s: 10, 20, 40, 56, 100, 200 or 400
 * down *                 0        1 takes the links down
 * pma_delay_us *         0        Time of a PMA query; spins up to 2000
 * driver_delay_us *      0        Time of a driver refresh; spins up to 1000
 * pma_block *            0        Queries wait until it is 0 again: with 1 like
 *                                     firmware, with 2 or until the task is killed.
 *                                     NAME/blocked counts those waiting.
 * driver_block *         0        The same for driver refreshes
 * block_set *            0        Limits that to one QP counter of an mlx5_ib
 * driver_errno *         0        Fails driver refreshes
 * qp_count *             0        What a bound QP counter reads (mlx5_ib). An
 *                                     optional one reads 1 more, or 2 in bytes.
 * firmware *             0        See above
 * dead_fields *          0        A mask of the group's fields that read 0
 * link_registers *       0        1 takes PCAM too from the planted registers
 * register_block *       0        As pma_block, for those
 * dead *                 0        1 fails the firmware commands that read counters
 * shared_widths *        profile  1 makes a clear of one width clear the other
 *
 * Ports
 *
 * The files of NAME/PORT/. A counter is named as the library names it, be it the
 * PMA's, a lane or the driver's. One write takes effect at one instant.
 *
 * advance                       COUNTER=N ... adds N
 * run                           COUNTER=N ... adds N a second from now on
 * reading                       COUNTER=N ... makes the PMA show N; 0 is a reset
 * narrow                        The same for the narrow counters alone
 * truth                         All that each counter ever counted
 * gets, sets, refreshes Reading queries, PMA Sets and driver refreshes
 * register_reads                Those of gets that read PCAM or the group
 * fault                         REQUEST=FAULT ...
 *
 * A request is info, basic, extended, samples, lanes or set.
 * A fault is none, failure, errno, silent (no reply), busy,
 * unsupported, ignored (a Set is acknowledged and not done) or
 * false_alarm (done, with a bad status).
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "sim.h"

#define SETTING(name, min, max, live) { #name, offsetof(struct sim_settings, name), min, max, live }

static const struct setting {
	const char *name;
	size_t offset;
	u32 min;
	u32 max;
	bool live;
} settings[] = {
	SETTING(ports, 1, 127, false),
	SETTING(plugged, 0, 1, false),
	SETTING(verbs, 0, 1, false),
	SETTING(vls, 1, 15, false),
	SETTING(driver_counters, 0, SIM_MAX_DRIVER_COUNTERS - 3, false),
	SETTING(device_counters, 0, 1, false),
	SETTING(caps, 0, U16_MAX, false),
	SETTING(caps2, 0, GENMASK(26, 0), false),
	SETTING(lane_options, 0, GENMASK(SIM_LANE_SETS - 1, 0), false),
	SETTING(samples_only, 0, GENMASK(SIM_LANE_SETS - 1, 0), false),
	SETTING(optional_types, 5, 7, false),
	SETTING(part_id, 0, U16_MAX, false),
	SETTING(parent, 0, SIM_PARENT_OTHER_BUS, false),
	SETTING(fail_alloc, 0, U32_MAX, false),
	SETTING(adapter, 0, U16_MAX, false),
	SETTING(pkey_slot, 0, 15, false),
	SETTING(sl, 0, 15, false),
	SETTING(m_key, 0, U32_MAX, false),
	SETTING(planes, 0, 4, false),
	SETTING(rate, 10, 400, true),
	SETTING(down, 0, 1, true),
	SETTING(pma_delay_us, 0, U32_MAX, true),
	SETTING(driver_delay_us, 0, U32_MAX, true),
	SETTING(pma_block, 0, SIM_BLOCK_KILLABLE, true),
	SETTING(driver_block, 0, SIM_BLOCK_KILLABLE, true),
	SETTING(block_set, 0, U8_MAX, true),
	SETTING(driver_errno, 0, MAX_ERRNO, true),
	SETTING(qp_count, 0, U32_MAX, true),
	SETTING(firmware, 0, SIM_FIRMWARE_NO_PCAM, true),
	SETTING(dead_fields, 0, GENMASK(IBPMA_XMIT_WAIT, 0), true),
	SETTING(dead, 0, 1, true),
	SETTING(shared_widths, 0, 1, true),
	SETTING(register_block, 0, SIM_BLOCK_KILLABLE, true),
	SETTING(link_registers, 0, 1, true),
};

static const char * const request_names[] = {
	"info", "basic", "extended", "samples", "lanes", "set",
};

static const char * const fault_names[] = {
	"none", "failure", "errno", "silent", "busy", "unsupported", "ignored", "false_alarm",
};

static int refuse(const char *word, const char *why)
{
	pr_err("%s: %s\n", word, why);
	return -EINVAL;
}

static char *next_word(char **text)
{
	if (!*text)
		return NULL;
	*text = skip_spaces(*text);
	return **text ? strsep(text, " \t\n") : NULL;
}

/* Splits off the next KEY=VALUE. Without "=", the value is empty. */
static char *next_pair(char **text, const char **value)
{
	char *word = next_word(text);
	char *key = strsep(&word, "=");

	*value = word ?: "";
	return key;
}

ssize_t sim_write_text(const char __user *buf, size_t size, int (*handle)(void *, char *),
		       void *context)
{
	char *text;
	int err;

	if (size > PAGE_SIZE)
		return -E2BIG;
	text = memdup_user_nul(buf, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	err = handle(context, text);
	kfree(text);
	return err ?: size;
}

static u32 *setting_of(struct sim_device *sim, const struct setting *setting)
{
	return (void *)&sim->set + setting->offset;
}

static int set_name(char *name, const char *value)
{
	return strscpy(name, value, SIM_NAME_SIZE) > 0 ? 0 : refuse(value, "empty or too long");
}

static int set_option(struct sim_device *sim, const char *key, const char *value)
{
	const struct setting *setting;

	if (!strcmp(key, "bus"))
		return set_name(sim->bus, value);
	if (!strcmp(key, "first_counter"))
		return set_name(sim->first_counter, value);

	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		u32 *number = setting_of(sim, setting);

		if (strcmp(key, setting->name))
			continue;
		if (kstrtou32(value, 0, number) || *number < setting->min || *number > setting->max)
			return refuse(key, "not a number in range");
		return 0;
	}
	return refuse(key, "no such option");
}

/* @text: NAME PROFILE [OPTION=VALUE]... */
int sim_configure(struct sim_device *sim, char *text)
{
	const char *name = next_word(&text);
	const char *profile = next_word(&text);
	const char *key, *value;
	int err = 0;

	if (!profile || strscpy(sim->name, name, sizeof(sim->name)) < 0 || strpbrk(name, "%/"))
		return refuse("new", "expected NAME PROFILE [OPTION=VALUE]...");
	sim->profile = sim_find_profile(profile);
	if (!sim->profile)
		return refuse(profile, "no such profile");

	snprintf(sim->bus, sizeof(sim->bus), "%04x:%02x:00.0", 0x5100 + sim->serial / 256,
		 sim->serial % 256);
	sim->set = (struct sim_settings){
		.ports = 1,
		.plugged = 1,
		.verbs = 1,
		.vls = 4,
		.driver_counters = sim->profile->driver_counters,
		.caps = sim->profile->caps,
		.caps2 = sim->profile->caps2,
		.lane_options = GENMASK(SIM_LANE_SETS - 1, 0),
		.optional_types = 7,
		.part_id = sim->profile->part_id,
		.parent = sim->profile->behaviour & SIM_ON_PCI ? SIM_PARENT_PCI : SIM_PARENT_NO_BUS,
		.rate = 100,
		.shared_widths = !!(sim->profile->behaviour & SIM_SHARED_WIDTHS),
	};
	while (!err && (key = next_pair(&text, &value)))
		err = set_option(sim, key, value);
	if (sim->profile->behaviour & SIM_REAL_DRIVER)
		sim->set.ports = 1 + sim->set.planes;
	return err;
}

/* Applies every COUNTER=NUMBER of @text at one instant. */
static int change_counters(struct sim_port *port, char *text,
			   void (*change)(struct sim_counter *, u64))
{
	const char *key, *value;
	int err = 0;

	spin_lock(&port->lock);
	sim_settle(port);
	while (!err && (key = next_pair(&text, &value))) {
		int id = sim_find_counter(port->sim, key);
		u64 number;

		if (id < 0 || kstrtou64(value, 0, &number))
			err = refuse(key, "expected COUNTER=NUMBER");
		else
			change(&port->counters[id], number);
	}
	spin_unlock(&port->lock);
	return err;
}

static void advance_counter(struct sim_counter *counter, u64 number)
{
	counter->count += number;
}

static void run_counter(struct sim_counter *counter, u64 number)
{
	counter->per_second = number;
}

static void show_counter_as(struct sim_counter *counter, u64 number)
{
	counter->zero[0] = counter->count - number;
	counter->zero[1] = counter->count - number;
}

static void show_narrow_counter_as(struct sim_counter *counter, u64 number)
{
	counter->zero[0] = counter->count - number;
}

static int write_advance(void *port, char *text)
{
	return change_counters(port, text, advance_counter);
}

static int write_run(void *port, char *text)
{
	return change_counters(port, text, run_counter);
}

static int write_reading(void *port, char *text)
{
	return change_counters(port, text, show_counter_as);
}

static int write_narrow(void *port, char *text)
{
	return change_counters(port, text, show_narrow_counter_as);
}

static int write_fault(void *context, char *text)
{
	struct sim_port *port = context;
	const char *key, *value;

	while ((key = next_pair(&text, &value))) {
		int request = match_string(request_names, ARRAY_SIZE(request_names), key);
		int fault = match_string(fault_names, ARRAY_SIZE(fault_names), value);

		if (request < 0 || fault < 0)
			return refuse(key, "expected REQUEST=FAULT");
		WRITE_ONCE(port->faults[request], fault);
	}
	return 0;
}

static const struct port_control {
	const char *name;
	int (*write)(void *port, char *text);
} port_controls[] = {
	{ "advance", write_advance },
	{ "run", write_run },
	{ "reading", write_reading },
	{ "narrow", write_narrow },
	{ "fault", write_fault },
};

static ssize_t control_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	const struct port_control *control = port_controls;

	while (strcmp(control->name, file_dentry(file)->d_name.name))
		control++;
	return sim_write_text(buf, size, control->write, file->private_data);
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = control_write,
};

static int truth_show(struct seq_file *file, void *unused)
{
	struct sim_port *port = file->private;
	char name[SIM_NAME_SIZE];
	unsigned int id;
	u64 now;

	spin_lock(&port->lock);
	now = ktime_get_ns();
	for (id = 0; id < SIM_FIRST_DRIVER + port->sim->num_descs; id++) {
		sim_counter_name(port->sim, id, name);
		seq_printf(file, "%s %llu\n", name, sim_count(port, id, now));
	}
	spin_unlock(&port->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(truth);

static void add_port_controls(struct sim_port *port)
{
	struct dentry *dir;
	unsigned int i;
	char name[12];

	snprintf(name, sizeof(name), "%u", port->num);
	dir = debugfs_create_dir(name, port->sim->dir);
	for (i = 0; i < ARRAY_SIZE(port_controls); i++)
		debugfs_create_file(port_controls[i].name, 0200, dir, port, &control_fops);
	debugfs_create_file("truth", 0444, dir, port, &truth_fops);
	debugfs_create_atomic_t("gets", 0444, dir, &port->gets);
	debugfs_create_atomic_t("sets", 0444, dir, &port->sets);
	debugfs_create_atomic_t("register_reads", 0444, dir, &port->register_reads);
	debugfs_create_atomic_t("refreshes", 0444, dir, &port->refreshes);
}

void sim_add_controls(struct sim_device *sim)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].live)
			debugfs_create_u32(settings[i].name, 0644, sim->dir,
					   setting_of(sim, &settings[i]));
	debugfs_create_atomic_t("blocked", 0444, sim->dir, &sim->blocked);
	debugfs_create_atomic_t("commands", 0444, sim->dir, &sim->commands);
	debugfs_create_atomic_t("logged_refusals", 0444, sim->dir, &sim->logged_refusals);
	sim_add_link_registers(sim);
	for (i = 0; i < sim->set.ports; i++)
		add_port_controls(&sim->ports[i]);
}
