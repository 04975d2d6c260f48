// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/ctype.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "params.h"

enum ibpma_clear_policy ibpma_clear = IBPMA_CLEAR_TRAFFIC;
bool ibpma_with_lanes;
bool ibpma_prefixed;
bool ibpma_wide_errors = true;
static char *exclude;

static const char * const clear_names[] = {
	[IBPMA_CLEAR_NEVER] = "never",
	[IBPMA_CLEAR_TRAFFIC] = "traffic",
	[IBPMA_CLEAR_ALL] = "all",
};

static int set_clear(const char *text, const struct kernel_param *param)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(clear_names); i++) {
		if (!strcasecmp(text, clear_names[i])) {
			ibpma_clear = i;
			return 0;
		}
	}
	pr_err("clear=%s: expected traffic, all or never\n", text);
	return -EINVAL;
}

static int get_clear(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", clear_names[ibpma_clear]);
}

static const struct kernel_param_ops clear_ops = {
	.set = set_clear,
	.get = get_clear,
};

/* Refuses a pattern or a port, which would match nothing and leave the device queried. */
static int set_exclude(const char *text, const struct kernel_param *param)
{
	const char *c;

	for (c = text; *c; c++) {
		if (isalnum(*c) || strchr("_-.:, ", *c))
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

module_param_cb(clear, &clear_ops, NULL, 0444);
MODULE_PARM_DESC(clear, "Narrow hardware counters that may be reset before they stick: traffic (default), all or never");
module_param_named(lanes, ibpma_with_lanes, bool, 0444);
MODULE_PARM_DESC(lanes, "Add per-VL and per-SL counters where the PMA has them (default: off)");
module_param_named(prefixed, ibpma_prefixed, bool, 0444);
MODULE_PARM_DESC(prefixed, "Put pma_ before the name of every counter (default: off)");
module_param_named(wide_errors, ibpma_wide_errors, bool, 0444);
MODULE_PARM_DESC(wide_errors, "Take an mlx5 port's wait and errors from its 64-bit register group (default: on)");
module_param_cb(exclude, &exclude_ops, &exclude, 0444);
MODULE_PARM_DESC(exclude, "Devices never to query: bus addresses or driver-given names, with commas between");

static bool is_listed(const char *name)
{
	const char *item = exclude ?: "";

	while (*item) {
		size_t len = strcspn(item, ", ");

		if (len == strlen(name) && !strncasecmp(item, name, len))
			return true;
		item += len;
		item += strspn(item, ", ");
	}
	return false;
}

static bool is_address_listed(const struct device *dev)
{
	size_t domain_len;

	if (!dev)
		return false;
	/* lspci leaves out domain 0. */
	domain_len = str_has_prefix(dev_name(dev), "0000:");
	return is_listed(dev_name(dev)) || is_listed(dev_name(dev) + domain_len);
}

bool ibpma_is_excluded(struct ib_device *ibdev)
{
	return is_listed(ibdev->name) || is_address_listed(ibdev->dev.parent) ||
	       is_address_listed(ibdev->dma_device);
}
