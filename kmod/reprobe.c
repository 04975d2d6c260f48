// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Asks again for what a port's first probe could not read, and gives files to
 * the counters that turn up. It does so ever more rarely, since each failure can
 * put a firmware error in the log, and at once when "reprobe" is written.
 */
#include <linux/module.h>

#include "device.h"

/* The attachments of every device that the client has. */
static LIST_HEAD(attachments);
static DEFINE_SPINLOCK(attachments_lock);

static void schedule_reprobe(struct ibpma_attachment *at)
{
	at->reprobe_ms = ibpma_next_probe_ms(at->reprobe_ms);
	queue_delayed_work(ibpma_wq, &at->reprobe, msecs_to_jiffies(at->reprobe_ms));
}

static void reprobe(struct work_struct *work)
{
	struct ibpma_attachment *at = container_of(to_delayed_work(work), typeof(*at), reprobe);

	if (ibpma_port_reprobe(at->port, atomic_xchg(&at->reprobe_asked, 0)))
		schedule_reprobe(at);
	if (at->files)
		ibpma_files_update(at->files);
	ibpma_port_announce(at->port);
}

void ibpma_reprobe_start(struct ibpma_attachment *at)
{
	INIT_DELAYED_WORK(&at->reprobe, reprobe);
	if (at->port->probe_failed)
		schedule_reprobe(at);

	spin_lock(&attachments_lock);
	list_add(&at->link, &attachments);
	spin_unlock(&attachments_lock);
}

void ibpma_reprobe_stop(struct ibpma_attachment *at)
{
	spin_lock(&attachments_lock);
	list_del(&at->link);
	spin_unlock(&attachments_lock);
	cancel_delayed_work_sync(&at->reprobe);
}

/* Does not wait for the probes, since firmware may never answer. */
static int set_reprobe(const char *text, const struct kernel_param *param)
{
	struct ibpma_attachment *at;
	bool wanted;
	int err = kstrtobool(text, &wanted);

	if (err || !wanted)
		return err;
	spin_lock(&attachments_lock);
	list_for_each_entry(at, &attachments, link) {
		atomic_set(&at->reprobe_asked, 1);
		ibpma_registers_forgive(at->registers);
		mod_delayed_work(ibpma_wq, &at->reprobe, 0);
	}
	spin_unlock(&attachments_lock);
	return 0;
}

static int get_reprobe(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "0\n");
}

static const struct kernel_param_ops reprobe_ops = {
	.set = set_reprobe,
	.get = get_reprobe,
};

module_param_cb(reprobe, &reprobe_ops, NULL, 0644);
MODULE_PARM_DESC(reprobe, "Write 1 to ask again now for whatever a port failed to answer");
