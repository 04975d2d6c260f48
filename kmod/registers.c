// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A file for each register that describes an mlx5 port's link and cable. It holds
 * what firmware said, in hexadecimal, and userspace decodes that.
 */
#include <rdma/ib_cache.h>
#include <rdma/ib_sysfs.h>

#include "device.h"
#include "ibpma_registers.h"
#include "params.h"
#include "quirks.h"

/* After this many in a row, a register is asked for slowly; or never, if all were refusals. */
#define MAX_FAILURES	3U
#define SLOW_LIFESPAN	(60 * HZ)

#define REGISTER_ROW(name, ...) { #name, __VA_ARGS__ },
static const struct ibpma_register table[] = { IBPMA_REGISTERS(REGISTER_ROW) };

struct register_file {
	struct ib_port_attribute attr;
	struct ibpma_registers *owner;
	bool asked;
	bool answered;		/* at any time */
	unsigned int failures;	/* since the last answer */
	unsigned int refusals;	/* with no answer ever */
	u64 asked_at;
	u8 reply[IBPMA_REGISTER_SIZE];
};

struct ibpma_registers {
	struct ib_device *ibdev;
	struct kobject *kobj;
	struct mlx5_core_dev *mdev;
	struct attribute_group group;
	struct attribute *attrs[ARRAY_SIZE(table) + 1];
	atomic_t forgiven;

	/* Not the port's, so that slow firmware here holds up no counter. Guards all below. */
	struct mutex lock;
	u8 request[IBPMA_REGISTER_SIZE];
	struct register_file files[ARRAY_SIZE(table)];	/* PCAM's is the first */
};

static bool is_due(const struct register_file *file, const struct ibpma_register *reg)
{
	u64 age = get_jiffies_64() - file->asked_at;

	if (file->failures >= MAX_FAILURES)
		return file->refusals < MAX_FAILURES && age >= SLOW_LIFESPAN;
	return !file->asked || age >= (file->failures ? 1 : reg->lifespan) * HZ;
}

/* Firmware that is busy or away may answer later, and so may one whose link is down. */
static bool is_refusal(struct ib_device *ibdev, int err)
{
	enum ib_port_state state;

	return (err == -EREMOTEIO || err == -EINVAL) &&
	       !ib_get_cached_port_state(ibdev, 1, &state) && state == IB_PORT_ACTIVE;
}

/* A failure is cached like an answer, so that no reader can hurry firmware. */
static int refresh(struct ibpma_registers *regs, unsigned int index)
{
	struct register_file *file = &regs->files[index];
	const struct ibpma_register *reg = &table[index];
	const u8 *pcam = regs->files[0].reply;
	int err;

	lockdep_assert_held(&regs->lock);
	if (index) {
		err = refresh(regs, 0);
		if (err)
			return err;
		if (!ibpma_has_register(pcam, reg))
			return -EOPNOTSUPP;
	}
	if (is_due(file, reg)) {
		memset(regs->request, 0, sizeof(regs->request));
		ibpma_fill_request(regs->request, reg, 1, pcam);
		err = ibpma_mlx5_read_reg(regs->mdev, regs->request, file->reply, reg->size,
					  reg->id);
		file->asked = true;
		file->asked_at = get_jiffies_64();
		file->answered |= !err;
		file->failures = err ? min(file->failures + 1, MAX_FAILURES) : 0;
		file->refusals += !file->answered && is_refusal(regs->ibdev, err);
	}
	if (!file->failures)
		return 0;
	return file->refusals && !file->answered ? -ENODATA : -EIO;
}

static void forget_failures(struct ibpma_registers *regs)
{
	struct register_file *file;

	for (file = regs->files; file < regs->files + ARRAY_SIZE(table); file++) {
		if (file->failures)
			file->asked = false;
		file->failures = 0;
		file->refusals = 0;
	}
}

static ssize_t show_register(struct ib_device *ibdev, u32 port_num, struct ib_port_attribute *attr,
			     char *buf)
{
	struct register_file *file = container_of(attr, struct register_file, attr);
	struct ibpma_registers *regs = file->owner;
	unsigned int index = file - regs->files;
	int err, i, length = 0;

	if (mutex_lock_killable(&regs->lock))
		return -EINTR;
	if (atomic_xchg(&regs->forgiven, 0))
		forget_failures(regs);
	err = refresh(regs, index);
	for (i = 0; !err && i < table[index].size; i += 16)
		length += sprintf(buf + length, "%16phN", file->reply + i);
	mutex_unlock(&regs->lock);
	return err ?: length + sprintf(buf + length, "\n");
}

/* Returns NULL for a port that gets no files. This asks firmware nothing. */
struct ibpma_registers *ibpma_registers_add(struct ib_device *ibdev, u32 port_num)
{
	struct mlx5_core_dev *mdev = ibpma_mlx5_core_of(ibdev);
	struct ibpma_registers *regs;
	unsigned int i;
	int err;

	if (!ibpma_link_registers || !mdev || port_num != 1 || !ibpma_has_cable(ibdev))
		return NULL;
	regs = kzalloc(sizeof(*regs), GFP_KERNEL);
	if (!regs)
		return NULL;
	regs->kobj = ibpma_port_kobject(ibdev, port_num);
	regs->ibdev = ibdev;
	regs->mdev = mdev;
	regs->group.name = IBPMA_REGISTERS_FOLDER;
	regs->group.attrs = regs->attrs;
	mutex_init(&regs->lock);

	for (i = 0; i < ARRAY_SIZE(table); i++) {
		struct register_file *file = &regs->files[i];

		file->owner = regs;
		sysfs_attr_init(&file->attr.attr);
		file->attr.attr.name = table[i].name;
		file->attr.attr.mode = 0444;
		file->attr.show = show_register;
		regs->attrs[i] = &file->attr.attr;
	}
	err = regs->kobj ? sysfs_create_group(regs->kobj, &regs->group) : -ENODEV;
	if (!err)
		return regs;

	pr_warn("%s/%u: cannot add " IBPMA_REGISTERS_FOLDER ": %pe\n", ibdev->name, port_num,
		ERR_PTR(err));
	mutex_destroy(&regs->lock);
	kfree(regs);
	return NULL;
}

/* Lets the next reader ask again for what firmware refused. This does not sleep. */
void ibpma_registers_forgive(struct ibpma_registers *regs)
{
	if (regs)
		atomic_set(&regs->forgiven, 1);
}

/* Waits until nobody is reading the files. */
void ibpma_registers_remove(struct ibpma_registers *regs)
{
	if (!regs)
		return;
	sysfs_remove_group(regs->kobj, &regs->group);
	mutex_destroy(&regs->lock);
	kfree(regs);
}
