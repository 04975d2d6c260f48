// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The devices that must never be queried, and a warning for each item that names none. */
#include <linux/ctype.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "exclude.h"

#define SEPARATORS	", "
/* param_set_charp() takes 1024 characters. */
#define MAX_ITEMS	512
/* At boot the module is there before any device, and cannot know which one is the last. */
#define QUIET_PERIOD	(10 * HZ)

#define for_each_item(item, len, index)						\
	for ((item) = exclude ?: "", (index) = 0;				\
	     (item) += strspn(item, SEPARATORS), (len) = strcspn(item, SEPARATORS), (len); \
	     (item) += (len), (index)++)

static char *exclude;
static DECLARE_BITMAP(accounted_for, MAX_ITEMS);
static bool any_device;

/* Refuses a pattern or a port, which would match nothing and leave the device queried. */
static int set_exclude(const char *text, const struct kernel_param *param)
{
	const char *c;

	for (c = text; *c; c++) {
		if (isalnum(*c) || strchr("_-.:" SEPARATORS, *c))
			continue;
		pr_err("exclude=%s: unexpected '%c'; give whole devices, by name or bus address, with commas between\n",
		       text, *c);
		return -EINVAL;
	}
	return param_set_charp(text, param);
}

static int get_exclude(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", exclude ?: "");
}

static const struct kernel_param_ops exclude_ops = {
	.set = set_exclude,
	.get = get_exclude,
	.free = param_free_charp,
};

module_param_cb(exclude, &exclude_ops, &exclude, 0444);
MODULE_PARM_DESC(exclude, "Devices never to query: bus addresses or driver-given names, with commas between");

static bool is_name(const char *item, size_t len, const char *name)
{
	return len == strlen(name) && !strncasecmp(item, name, len);
}

/* lspci leaves out domain 0. */
static bool is_address(const char *item, size_t len, const struct device *dev)
{
	return dev && (is_name(item, len, dev_name(dev)) ||
		       is_name(item, len, dev_name(dev) + str_has_prefix(dev_name(dev), "0000:")));
}

bool ibpma_is_excluded(struct ib_device *ibdev)
{
	bool excluded = false;
	size_t len, index;
	const char *item;

	for_each_item(item, len, index) {
		if (is_name(item, len, ibdev->name) || is_address(item, len, ibdev->dev.parent) ||
		    is_address(item, len, ibdev->dma_device)) {
			set_bit(index, accounted_for);
			excluded = true;
		}
	}
	return excluded;
}

static void warn_of_unmatched(struct work_struct *work)
{
	size_t len, index;
	const char *item;

	for_each_item(item, len, index)
		if (!test_and_set_bit(index, accounted_for))
			pr_warn("exclude=%.*s matches no device so far; a bus address also finds one that was renamed\n",
				(int)len, item);
}

static DECLARE_DELAYED_WORK(warning, warn_of_unmatched);

/* For every device that comes, whether or not it has a PMA. */
void ibpma_exclude_note_device(struct ib_device *ibdev)
{
	ibpma_is_excluded(ibdev);
	WRITE_ONCE(any_device, true);
	if (cancel_delayed_work(&warning))
		schedule_delayed_work(&warning, QUIET_PERIOD);
}

/* Call this once the devices that came before the module have been noted. */
void ibpma_exclude_start(void)
{
	if (READ_ONCE(any_device))
		warn_of_unmatched(NULL);
	else if (exclude)
		schedule_delayed_work(&warning, QUIET_PERIOD);
}

void ibpma_exclude_stop(void)
{
	cancel_delayed_work_sync(&warning);
}
