// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The module's files in a port's hw_counters, beside those that ib_core makes for the driver. */
#include <linux/kernfs.h>
#include <rdma/ib_sysfs.h>

#include "device.h"

#define GROUP_NAME	"hw_counters"
#define LIFESPAN_NAME	"lifespan"
#define MAX_LIFESPAN_MS	10000

struct entry_file {
	struct ib_port_attribute attr;
	struct ibpma_files *files;
	const struct ibpma_entry *entry;	/* NULL until the file exists */
};

struct ibpma_files {
	struct ibpma_port *port;
	struct kobject *kobj;
	struct ib_port_attribute *lifespan;	/* ib_core's file, or own_lifespan */

	/* For a port that had no hw_counters. */
	struct attribute_group own_group;
	struct attribute *own_attrs[2];
	struct ib_port_attribute own_lifespan;
	unsigned int own_lifespan_ms;

	struct entry_file entries[];	/* one for each of the port's entries */
};

/* ib_core's list of ports is in order, and does not change while a client is attached. */
struct kobject *ibpma_port_kobject(struct ib_device *ibdev, u32 port_num)
{
	u32 num = rdma_start_port(ibdev);
	struct kobject *kobj;

	list_for_each_entry(kobj, &ibdev->coredev.port_list, entry)
		if (num++ == port_num)
			return kobj;
	return NULL;
}

static struct attribute *find_file(struct kobject *kobj, const char *name)
{
	struct kernfs_node *group = sysfs_get_dirent(kobj->sd, GROUP_NAME);
	struct kernfs_node *file = group ? sysfs_get_dirent(group, name) : NULL;
	struct attribute *attr = file ? file->priv : NULL;

	sysfs_put(file);
	sysfs_put(group);
	return attr;
}

static bool file_exists(const char *name, void *kobj)
{
	return find_file(kobj, name);
}

/* Calls ibpma_port_create() for a port whose hw_counters already has the driver's files. */
struct ibpma_port *ibpma_files_create_port(struct ib_device *ibdev, u32 port_num)
{
	struct kobject *kobj = ibpma_port_kobject(ibdev, port_num);

	return kobj ? ibpma_port_create(ibdev, port_num, file_exists, kobj) : NULL;
}

static ssize_t show_own_lifespan(struct ib_device *ibdev, u32 port_num,
				 struct ib_port_attribute *attr, char *buf)
{
	struct ibpma_files *files = container_of(attr, struct ibpma_files, own_lifespan);

	return sysfs_emit(buf, "%u\n", READ_ONCE(files->own_lifespan_ms));
}

static ssize_t store_own_lifespan(struct ib_device *ibdev, u32 port_num,
				  struct ib_port_attribute *attr, const char *buf, size_t count)
{
	struct ibpma_files *files = container_of(attr, struct ibpma_files, own_lifespan);
	unsigned int ms;
	int err = kstrtouint(buf, 10, &ms);

	if (err)
		return err;
	if (ms > MAX_LIFESPAN_MS)
		return -EINVAL;
	WRITE_ONCE(files->own_lifespan_ms, ms);
	return count;
}

static ssize_t show_entry(struct ib_device *ibdev, u32 port_num, struct ib_port_attribute *attr,
			  char *buf)
{
	struct entry_file *file = container_of(attr, struct entry_file, attr);
	struct ib_port_attribute *lifespan = file->files->lifespan;
	struct ibpma_port *port = file->files->port;
	unsigned int ms;
	u64 value;

	/* ib_core keeps its lifespan in a private structure, so read its file. */
	if (lifespan->show(ibdev, port_num, lifespan, buf) < 0 || kstrtouint(buf, 10, &ms))
		ms = RDMA_HW_STATS_DEFAULT_LIFESPAN;

	mutex_lock(&port->lock);
	ibpma_port_snapshot_if_older(port, msecs_to_jiffies(ms));
	value = file->entry->value;
	mutex_unlock(&port->lock);
	return sysfs_emit(buf, "%llu\n", value);
}

static int find_or_create_group(struct ibpma_files *files)
{
	struct attribute *lifespan = find_file(files->kobj, LIFESPAN_NAME);

	if (lifespan) {
		files->lifespan = container_of(lifespan, struct ib_port_attribute, attr);
		return 0;
	}

	files->lifespan = &files->own_lifespan;
	files->own_lifespan_ms = RDMA_HW_STATS_DEFAULT_LIFESPAN;
	sysfs_attr_init(&files->own_lifespan.attr);
	files->own_lifespan.attr.name = LIFESPAN_NAME;
	files->own_lifespan.attr.mode = 0644;
	files->own_lifespan.show = show_own_lifespan;
	files->own_lifespan.store = store_own_lifespan;
	files->own_attrs[0] = &files->own_lifespan.attr;
	files->own_group.name = GROUP_NAME;
	files->own_group.attrs = files->own_attrs;
	return sysfs_create_group(files->kobj, &files->own_group);
}

/* This avoids sysfs_merge_group(), which on failure can delete a file that is not ours. */
static int add_file(struct ibpma_files *files, struct entry_file *file,
		    const struct ibpma_entry *entry)
{
	int err;

	file->files = files;
	file->entry = entry;
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = entry->name;
	file->attr.attr.mode = 0444;
	file->attr.show = show_entry;
	err = sysfs_add_file_to_group(files->kobj, &file->attr.attr, GROUP_NAME);
	if (err)
		file->entry = NULL;
	return err;
}

static void report_failure(const struct ibpma_port *port, int err)
{
	pr_warn("%s/%u: cannot add files to " GROUP_NAME ": %pe\n", port->ibdev->name, port->num,
		ERR_PTR(err));
}

/*
 * Gives a file to each entry that is present and has none. The marks are the first entries, so no
 * reader sees a counter without them.
 */
int ibpma_files_update(struct ibpma_files *files)
{
	const struct ibpma_port *port = files->port;
	unsigned int i;
	int err = 0;

	for (i = 0; i < port->num_entries && !err; i++)
		if (READ_ONCE(port->entries[i].present) && !files->entries[i].entry)
			err = add_file(files, &files->entries[i], &port->entries[i]);
	if (err)
		report_failure(port, err);
	return err;
}

/* Gives a file to every entry that is present, or to none and returns NULL. */
struct ibpma_files *ibpma_files_add(struct ibpma_port *port)
{
	struct ibpma_files *files;
	int err;

	files = kzalloc(struct_size(files, entries, port->num_entries), GFP_KERNEL);
	if (!files) {
		report_failure(port, -ENOMEM);
		return NULL;
	}
	files->port = port;
	files->kobj = ibpma_port_kobject(port->ibdev, port->num);

	err = find_or_create_group(files);
	if (err) {
		report_failure(port, err);
		kfree(files);
		return NULL;
	}
	if (ibpma_files_update(files)) {
		ibpma_files_remove(files);
		return NULL;
	}
	return files;
}

/* Removes the marks last, for the same reason. Waits until nobody is reading the files. */
void ibpma_files_remove(struct ibpma_files *files)
{
	unsigned int i;

	if (!files)
		return;
	for (i = files->port->num_entries; i--;)
		if (files->entries[i].entry)
			sysfs_remove_file_from_group(files->kobj, &files->entries[i].attr.attr,
						     GROUP_NAME);
	if (files->lifespan == &files->own_lifespan)
		sysfs_remove_group(files->kobj, &files->own_group);
	kfree(files);
}
