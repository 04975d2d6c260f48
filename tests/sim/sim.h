/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Simulated RDMA devices with a scripted PMA. controls.c describes them. */
#ifndef IBPMA_SIM_H
#define IBPMA_SIM_H

#include <rdma/ib_verbs.h>

#include "ibpma_counters.h"
#include "sim_compat.h"

#define SIM_LANE_SETS		5
#define SIM_LANES		16
#define SIM_MAX_DRIVER_COUNTERS	160
#define SIM_NAME_SIZE		40
#define SIM_REGISTERS		16
#define SIM_REQUEST_SIZE	8	/* the rest of a request is zeros */

/* A port's counters: the PMA's by id, then the lanes, then the driver's own. */
#define SIM_FIRST_LANE		IBPMA_NUM_COUNTERS
#define SIM_FIRST_DRIVER	(SIM_FIRST_LANE + SIM_LANE_SETS * SIM_LANES)
#define SIM_NUM_COUNTERS	(SIM_FIRST_DRIVER + SIM_MAX_DRIVER_COUNTERS)

enum sim_behaviour {
	SIM_NO_PMA		= BIT(0),
	SIM_NO_REPLY		= BIT(1),
	SIM_NO_HEADER		= BIT(2),	/* writes the attribute and nothing else */
	SIM_ANY_IS_COUNTERS	= BIT(3),	/* an unknown attribute gets PortCounters */
	SIM_WRAPS		= BIT(4),
	SIM_IGNORES_SET		= BIT(5),
	SIM_REFUSES_SET		= BIT(6),
	SIM_SHARED_WIDTHS	= BIT(7),	/* a clear of one width clears the other */
	SIM_HAS_LANES		= BIT(8),
	SIM_MLX5_STATS		= BIT(9),	/* its indexes and optional counters */
	SIM_PLANE		= BIT(10),
	SIM_ON_PCI		= BIT(11),
	SIM_HAS_PLANES		= BIT(12),
	SIM_REAL_DRIVER		= BIT(13),	/* the kernel's mlx5_ib makes the device */
};

enum sim_parent {
	SIM_PARENT_NO_BUS,
	SIM_PARENT_PCI,		/* a function bound to mlx5_core */
	SIM_PARENT_OTHER_BUS,	/* as a sub-function has */
};

/* What an mlx5's firmware does with PPCNT group 0x21. */
enum sim_firmware {
	SIM_FIRMWARE_WIDE,
	SIM_FIRMWARE_ABSENT,
	SIM_FIRMWARE_REFUSING,
	SIM_FIRMWARE_NARROW,
	SIM_FIRMWARE_ZEROS,
	SIM_FIRMWARE_NOISE,
	SIM_FIRMWARE_MISPLACED,	/* every field has the packets received */
	SIM_FIRMWARE_NO_PCAM,	/* refuses to say which groups it has */
};

struct sim_profile {
	const char *name;
	enum rdma_driver_id driver_id;
	u32 part_id;
	u32 port_caps;		/* RDMA_CORE_*; 0 for InfiniBand */
	u32 behaviour;
	u16 caps;
	u32 caps2;
	u32 narrow;		/* the fields that it fills, by counter id */
	u32 wide;
	u32 driver_counters;
	const char * const *driver_names;
	const struct sim_profile *firmware;	/* answers the wire, and every Set */
};

enum sim_request {
	SIM_INFO,
	SIM_BASIC,
	SIM_EXTENDED,
	SIM_SAMPLES,
	SIM_LANE,
	SIM_SET,
	SIM_NUM_REQUESTS
};

enum sim_fault {
	SIM_FAULT_NONE,
	SIM_FAULT_FAILURE,
	SIM_FAULT_ERRNO,
	SIM_FAULT_SILENT,
	SIM_FAULT_BUSY,
	SIM_FAULT_UNSUPPORTED,
	SIM_FAULT_IGNORED,	/* success, and nothing done */
	SIM_FAULT_FALSE_ALARM,	/* a bad status, and all done */
};

enum sim_block {
	SIM_BLOCK_UNINTERRUPTIBLE = 1,
	SIM_BLOCK_KILLABLE,
};

struct sim_counter {
	u64 count;		/* all that was ever counted, until sim_port::since */
	u64 per_second;
	u64 zero[2];		/* the count at the last clear: narrow, wide */
};

struct sim_port {
	struct sim_device *sim;
	u32 num;
	atomic_t gets;
	atomic_t sets;
	atomic_t register_reads;
	atomic_t refreshes;
	unsigned long enabled_optional;
	enum sim_fault faults[SIM_NUM_REQUESTS];

	spinlock_t lock;	/* for all below */
	u64 since;
	struct sim_counter counters[SIM_NUM_COUNTERS];
};

/* What "new" accepts. Those from rate on are also files, and can change. */
struct sim_settings {
	u32 ports;
	u32 plugged;
	u32 verbs;
	u32 vls;
	u32 driver_counters;
	u32 device_counters;
	u32 caps;
	u32 caps2;
	u32 lane_options;
	u32 samples_only;
	u32 optional_types;
	u32 part_id;
	u32 parent;
	u32 fail_alloc;
	u32 adapter;
	u32 pkey_slot;
	u32 sl;
	u32 m_key;
	u32 planes;
	u32 rate;
	u32 down;
	u32 pma_delay_us;
	u32 driver_delay_us;
	u32 pma_block;
	u32 driver_block;
	u32 block_set;
	u32 driver_errno;
	u32 qp_count;
	u32 firmware;
	u32 dead_fields;
	u32 dead;
	u32 shared_widths;
	u32 register_block;
	u32 link_registers;
};

struct sim_register {
	u16 id;			/* 0: unused */
	u8 request[SIM_REQUEST_SIZE];
	u8 reply[256];
	bool planted;
	int size;		/* as last asked for */
	unsigned int reads;
};

/* Outlives its ib_device, and exists before it so that faults can be set up. */
struct sim_device {
	struct list_head list;
	char name[IB_DEVICE_NAME_MAX];
	char bus[SIM_NAME_SIZE];
	char first_counter[SIM_NAME_SIZE];
	u32 serial;
	const struct sim_profile *profile;
	struct sim_settings set;
	atomic_t blocked;
	atomic_t allocations;
	atomic_t commands;
	atomic_t logged_refusals;
	struct dentry *dir;
	struct device *parent;
	struct sim_function *function;
	struct ib_device *ibdev;

	struct mutex registers_lock;	/* for the next */
	struct sim_register registers[SIM_REGISTERS];

	unsigned int num_descs;
	struct rdma_stat_desc descs[SIM_MAX_DRIVER_COUNTERS];
	char numbered_names[SIM_MAX_DRIVER_COUNTERS][sizeof("driver_000")];
	struct sim_port *ports;	/* from port 1 */
};

struct sim_ib_device {
	struct ib_device ibdev;
	struct sim_device *sim;
};

static inline struct sim_device *to_sim(struct ib_device *ibdev)
{
	return container_of(ibdev, struct sim_ib_device, ibdev)->sim;
}

static inline struct sim_port *to_sim_port(struct ib_device *ibdev, u32 port_num)
{
	return &to_sim(ibdev)->ports[port_num - 1];
}

struct sim_lane_set {
	const char *unit;
	const char *quantity;
	u16 attr_id;
	u8 width;
	u8 option_bit;
};

/* profiles.c */
const struct sim_profile *sim_find_profile(const char *name);

/* controls.c */
ssize_t sim_write_text(const char __user *buf, size_t size, int (*handle)(void *, char *),
		       void *context);
int sim_configure(struct sim_device *sim, char *text);
void sim_add_controls(struct sim_device *sim);

/* counters.c; the caller holds port->lock but for sim_find_counter() */
extern const struct sim_lane_set sim_lane_sets[SIM_LANE_SETS];
int sim_find_counter(const struct sim_device *sim, const char *name);
void sim_counter_name(const struct sim_device *sim, unsigned int id, char *name);
u64 sim_count(const struct sim_port *port, unsigned int id, u64 now);
void sim_settle(struct sim_port *port);

/* device.c */
void sim_wait(struct sim_device *sim, const u32 *block, u32 delay_us);
__be64 sim_guid(const struct sim_device *sim, u32 port_num);
u16 sim_lid(const struct sim_device *sim, u32 port_num);
u16 sim_speed(const struct sim_device *sim);
int sim_plug(struct sim_device *sim);
void sim_unplug(struct sim_device *sim);

/* agent.c */
u64 sim_reading(const struct sim_port *port, unsigned int id, bool wide, u64 now);
int sim_answer_pma(struct sim_port *port, const struct ib_mad *in, struct ib_mad *out,
		   bool from_wire);
extern const struct ib_device_ops sim_pma_ops;

/* driver_stats.c */
void sim_name_driver_counters(struct sim_device *sim);
void sim_set_stats_ops(struct ib_device *ibdev);

/* loopback.c */
extern const struct ib_device_ops sim_loopback_ops;

/* subnet.c */
int sim_answer_smp(struct sim_port *port, const struct ib_mad *in, struct ib_mad *out);

/* link_registers.c */
int sim_read_link_register(struct sim_device *sim, u16 id, const u8 *in, u8 *out, int size);
void sim_add_link_registers(struct sim_device *sim);

/* netdev.c */
extern struct rtnl_link_ops sim_link_ops;

/* mlx5_core.c */
extern struct pci_driver sim_pci_driver;
struct device *sim_add_function(struct sim_device *sim);
void sim_remove_function(struct sim_device *sim);
int sim_plug_mlx5_ib(struct sim_device *sim);
void sim_unplug_mlx5_ib(struct sim_device *sim);

#endif /* IBPMA_SIM_H */
