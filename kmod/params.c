// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "params.h"

enum ibpma_clear_policy ibpma_clear = IBPMA_CLEAR_NEVER;
bool ibpma_with_lanes;
bool ibpma_prefixed = true;
bool ibpma_wide_errors = true;
bool ibpma_link_registers = true;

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

module_param_cb(clear, &clear_ops, NULL, 0444);
MODULE_PARM_DESC(clear, "Narrow hardware counters that may be reset before they stick: never (default), traffic or all");
module_param_named(lanes, ibpma_with_lanes, bool, 0444);
MODULE_PARM_DESC(lanes, "Add per-VL and per-SL counters where the PMA has them (default: off)");
module_param_named(prefixed, ibpma_prefixed, bool, 0444);
MODULE_PARM_DESC(prefixed, "Put pma_ before the name of every counter (default: on)");
module_param_named(wide_errors, ibpma_wide_errors, bool, 0444);
MODULE_PARM_DESC(wide_errors, "Take an mlx5 port's wait and errors from its 64-bit register group (default: on)");
module_param_named(link_registers, ibpma_link_registers, bool, 0444);
MODULE_PARM_DESC(link_registers, "Let anyone read the registers of an mlx5 port's link and cable (default: on)");
