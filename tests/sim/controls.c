// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A device's settings, and its files in debugfs. */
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
