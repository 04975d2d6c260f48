// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Without CONFIG_MODVERSIONS, the kernel loads a module that was built for another
 * ib_core, such as the kernel's own where OFED's is running. It would then call
 * and replace the wrong operations. So look at structures that ib_core has made,
 * and see that what it put in them is where our headers say.
 */
#include "compat.h"
#include "ib_core.h"

/* ib_core's own struct ib_device may be the larger one. */
struct scratch {
	struct ib_device ibdev;
	u8 spare[PAGE_SIZE];
};

static unsigned int calls;

static void note_fw_str(struct ib_device *ibdev, char *text)
{
	calls++;
}

static void note_dealloc(struct ib_device *ibdev)
{
	calls++;
}

/* A pointer to itself is what no other field would hold by chance. */
static bool __init fields_are_in_place(struct ib_device *ibdev)
{
	return list_empty(&ibdev->event_handler_list) && ibdev->dev.groups == ibdev->groups &&
	       ibdev->coredev.owner == ibdev && list_empty(&ibdev->coredev.port_list) &&
	       list_empty(&ibdev->cq_pools[0]) && ibpma_sub_devices_are_in_place(ibdev);
}

static int __init check_stats(void)
{
	static const struct rdma_stat_desc descs[3];
	struct rdma_hw_stats *stats = rdma_alloc_hw_stats_struct(descs, ARRAY_SIZE(descs), 0);
	bool in_place;

	if (!stats)
		return -ENOMEM;
	in_place = stats->descs == descs && stats->num_counters == ARRAY_SIZE(descs);
	rdma_free_hw_stats_struct(stats);
	return in_place ? 0 : -ENOEXEC;
}

/* Fails unless the layouts agree. Gives @interface the class that ib_core does not export. */
int __init ibpma_meet_ib_core(struct class_interface *interface)
{
	struct scratch *scratch = ib_alloc_device(scratch, ibdev);
	char text[IB_FW_VERSION_NAME_MAX];
	int err;

	if (!scratch)
		return -ENOMEM;
	if (fields_are_in_place(&scratch->ibdev)) {
		interface->class = scratch->ibdev.dev.class;
		/* These two lie on either side of the operations on a port's statistics. */
		scratch->ibdev.ops.get_dev_fw_str = note_fw_str;
		ib_get_device_fw_str(&scratch->ibdev, text);
		if (calls)
			scratch->ibdev.ops.dealloc_driver = note_dealloc;
		scratch->ibdev.ops.get_dev_fw_str = NULL;
	}
	ib_dealloc_device(&scratch->ibdev);

	err = calls == 2 ? check_stats() : -ENOEXEC;
	if (err == -ENOEXEC)
		pr_err("built for another ib_core than the one that is running; run \"sudo ibpma-rebuild\"\n");
	return err;
}
