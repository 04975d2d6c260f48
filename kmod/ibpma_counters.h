/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counter ids, names and wire positions, shared by the module and userspace.
 * Ids are the bit numbers of the pma_* masks, so ids and names are ABI: only
 * ever append.
 */
#ifndef IBPMA_COUNTERS_H
#define IBPMA_COUNTERS_H

/*
 * X(id, name, PortCounters offset, width and select bit,
 *   PortCountersExtended offset and select bit)
 *
 * Offsets and widths are in bits from the start of the attribute. Width 0: not
 * in PortCounters. Every extended counter is 64 bits wide. Select bits from 16
 * up are in CounterSelect2.
 */
#define IBPMA_COUNTERS(X)						\
	X(SYMBOL_ERROR, "symbol_error", 32, 16, 0, 576, 16)		\
	X(LINK_ERROR_RECOVERY, "link_error_recovery", 48, 8, 1, 640, 17) \
	X(LINK_DOWNED, "link_downed", 56, 8, 2, 704, 18)		\
	X(RCV_ERRORS, "port_rcv_errors", 64, 16, 3, 768, 19)		\
	X(RCV_REMOTE_PHYSICAL_ERRORS, "port_rcv_remote_physical_errors", 80, 16, 4, 832, 20) \
	X(RCV_SWITCH_RELAY_ERRORS, "port_rcv_switch_relay_errors", 96, 16, 5, 896, 21) \
	X(XMIT_DISCARDS, "port_xmit_discards", 112, 16, 6, 960, 22)	\
	X(XMIT_CONSTRAINT_ERRORS, "port_xmit_constraint_errors", 128, 8, 7, 1024, 23) \
	X(RCV_CONSTRAINT_ERRORS, "port_rcv_constraint_errors", 136, 8, 8, 1088, 24) \
	X(LOCAL_LINK_INTEGRITY_ERRORS, "local_link_integrity_errors", 152, 4, 9, 1152, 25) \
	X(EXCESSIVE_BUFFER_OVERRUNS, "excessive_buffer_overrun_errors", 156, 4, 10, 1216, 26) \
	X(VL15_DROPPED, "VL15_dropped", 176, 16, 11, 1280, 27)		\
	X(XMIT_WAIT, "port_xmit_wait", 320, 32, 16, 1344, 28)		\
	X(QP1_DROPPED, "QP1_dropped", 160, 16, 17, 1408, 29)		\
	X(XMIT_DATA, "port_xmit_data", 192, 32, 12, 64, 0)		\
	X(RCV_DATA, "port_rcv_data", 224, 32, 13, 128, 1)		\
	X(XMIT_PACKETS, "port_xmit_packets", 256, 32, 14, 192, 2)	\
	X(RCV_PACKETS, "port_rcv_packets", 288, 32, 15, 256, 3)		\
	X(UNICAST_XMIT_PACKETS, "unicast_xmit_packets", 0, 0, 0, 320, 4) \
	X(UNICAST_RCV_PACKETS, "unicast_rcv_packets", 0, 0, 0, 384, 5)	\
	X(MULTICAST_XMIT_PACKETS, "multicast_xmit_packets", 0, 0, 0, 448, 6) \
	X(MULTICAST_RCV_PACKETS, "multicast_rcv_packets", 0, 0, 0, 512, 7)

#define IBPMA_COUNTER_ID(id, ...) IBPMA_##id,

enum ibpma_counter_id {
	IBPMA_COUNTERS(IBPMA_COUNTER_ID)
	IBPMA_NUM_COUNTERS
};

/* Before counter and lane names, unless the parameter "prefixed" is off. */
#define IBPMA_PREFIX		"pma_"

/* How far to trust the counters. The first three are masks by counter id. */
#define IBPMA_NAME_SATURATED	"pma_saturated"
#define IBPMA_NAME_LOSSY	"pma_lossy"
#define IBPMA_NAME_STALE	"pma_stale"
#define IBPMA_NAME_RESETS	"pma_resets"
#define IBPMA_NAME_QUERY_ERRORS	"pma_query_errors"
/* A count that rises whenever one of the counters in pma_lossy may have lost counts. */
#define IBPMA_NAME_LOSSES	"pma_losses"
/* On a port whose first probe failed: a mask of the counters that still have not answered. */
#define IBPMA_NAME_UNPROBED	"pma_unprobed"
/* On mlx5: one of the values below. */
#define IBPMA_NAME_ERROR_SOURCE	"pma_error_source"
/* The module's own clears. Only on a port with 32-bit traffic counters, or with clear=all. */
#define IBPMA_NAME_CLEARS	"pma_clears"

/* Where wait and errors come from, on an adapter that may have a 64-bit group of them. */
enum ibpma_error_source {
	IBPMA_SOURCE_PMA,		/* the PMA's own; the group was not needed */
	/* The group adds what they miss, and: */
	IBPMA_SOURCE_PROVEN,		/* was seen counting beyond a narrow maximum */
	IBPMA_SOURCE_AGREES,		/* has matched the narrow counters so far */
	/* It adds nothing, because it: */
	IBPMA_SOURCE_UNTESTED,		/* has not been seen to count yet */
	IBPMA_SOURCE_TURNED_OFF,	/* is turned off by the "wide_errors" parameter */
	IBPMA_SOURCE_UNREACHABLE,	/* needs an InfiniBand port of a PCI function */
	IBPMA_SOURCE_ABSENT,		/* is not in this firmware */
	IBPMA_SOURCE_REFUSED,		/* could not be read */
	/* It adds nothing to a counter whose field: */
	IBPMA_SOURCE_STICKS,		/* stops at the narrow maximum too */
	IBPMA_SOURCE_DISAGREES,		/* contradicted the narrow counter */
};

/* PCI ids of ConnectX virtual functions. In a virtual machine, nothing else tells one. */
#define IBPMA_CONNECTX_VF_IDS \
	0x1002, 0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3

#endif /* IBPMA_COUNTERS_H */
