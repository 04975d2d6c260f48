// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The registers of a link. A test plants each reply together with the request
 * that gets it, so this knows no layout, and any other request is refused.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "sim.h"

static struct sim_register *find_register(struct sim_device *sim, u16 id, const u8 *request)
{
	struct sim_register *reg;

	for (reg = sim->registers; reg < sim->registers + SIM_REGISTERS; reg++) {
		if (!reg->id) {
			reg->id = id;
			memcpy(reg->request, request, sizeof(reg->request));
		}
		if (reg->id == id && !memcmp(reg->request, request, sizeof(reg->request)))
			return reg;
	}
	return NULL;
}

int sim_read_link_register(struct sim_device *sim, u16 id, const u8 *in, u8 *out, int size)
{
	struct sim_register *reg;
	int err = -EREMOTEIO;

	atomic_inc(&sim->commands);
	sim_wait(sim, &sim->set.register_block, READ_ONCE(sim->set.pma_delay_us));
	mutex_lock(&sim->registers_lock);
	reg = find_register(sim, id, in);
	if (!WARN_ON(!reg)) {
		reg->reads++;
		reg->size = size;
		memcpy(out, reg->reply, size);
		err = reg->planted ? 0 : err;
	}
	mutex_unlock(&sim->registers_lock);
	return READ_ONCE(sim->set.dead) ? -ENXIO : err;
}

/* @text: ID REQUEST [REPLY], all in hexadecimal. With no reply, the request is refused again. */
static int plant_register(void *context, char *text)
{
	struct sim_device *sim = context;
	u8 request[SIM_REQUEST_SIZE];
	struct sim_register *reg;
	int used = 0, err = 0;
	u16 id;

	if (sscanf(text, "%hx %n", &id, &used) != 1 ||
	    hex2bin(request, text + used, sizeof(request)))
		return -EINVAL;
	text = strim(text + used + 2 * sizeof(request));

	mutex_lock(&sim->registers_lock);
	reg = find_register(sim, id, request);
	if (!reg || hex2bin(reg->reply, text, min(strlen(text) / 2, sizeof(reg->reply))))
		err = -EINVAL;
	else
		reg->planted = *text;
	mutex_unlock(&sim->registers_lock);
	return err;
}

static ssize_t registers_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	return sim_write_text(buf, size, plant_register, file_inode(file)->i_private);
}

static int registers_show(struct seq_file *file, void *unused)
{
	struct sim_device *sim = file->private;
	const struct sim_register *reg;

	mutex_lock(&sim->registers_lock);
	for (reg = sim->registers; reg < sim->registers + SIM_REGISTERS; reg++)
		if (reg->reads)
			seq_printf(file, "%x %*phN %d bytes x%u\n", reg->id, SIM_REQUEST_SIZE,
				   reg->request, reg->size, reg->reads);
	mutex_unlock(&sim->registers_lock);
	return 0;
}

static int registers_open(struct inode *inode, struct file *file)
{
	return single_open(file, registers_show, inode->i_private);
}

static const struct file_operations registers_fops = {
	.owner = THIS_MODULE,
	.open = registers_open,
	.read = seq_read,
	.write = registers_write,
	.release = single_release,
};

void sim_add_link_registers(struct sim_device *sim)
{
	mutex_init(&sim->registers_lock);
	debugfs_create_file("registers", 0644, sim->dir, sim, &registers_fops);
}
