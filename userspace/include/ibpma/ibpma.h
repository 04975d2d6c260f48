/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * RDMA port counters that are right, or marked, or absent. This is C99, and any C++ may use it too.
 *
 * On failure, a function that makes an object returns NULL, and one that returns int returns -1. errno is
 * then EINVAL for a bad argument, ENODEV for an unknown port, ENOMEM, or what the system gave, and
 * ibpma_last_error() has a sentence. A device's fault is no failure: it is a problem in a snapshot.
 *
 * For what is unknown, a function that returns bool returns false and leaves its result alone, and text is
 * NULL. Lists are indexed from 0, and an index past the end gives the same.
 *
 * The caller frees what it gets as a non-const pointer, in any order. A const pointer, text included, is
 * valid until the object that it came from is freed. Arguments are copied.
 *
 * Any object may be NULL, so that calls can be chained: freeing it does nothing, asking it gives unknown,
 * and anything else fails. A pointer for a result must not be NULL.
 *
 * Any number of threads may use a const object, or a reader. Other objects take one thread at a time.
 *
 * Text may hold any bytes from a device. The library never prints, exits or resets a counter.
 */
#ifndef IBPMA_IBPMA_H
#define IBPMA_IBPMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct ibv_context;

struct ibpma_options;  /* what a reader reads */
struct ibpma_reader;   /* this host's ports, or a fabric's */
struct ibpma_snapshot; /* every chosen port at one moment; it never changes */
struct ibpma_port;     /* one port of a snapshot */
struct ibpma_counter;  /* one counter of a port */
struct ibpma_rates;    /* what ports did between two snapshots */
struct ibpma_job;      /* what ports did over many snapshots */
struct ibpma_link;     /* the health of one port's link */
struct ibpma_check;    /* what is asked of the ports */
struct ibpma_result;   /* a check's verdict and findings */

/* Why this thread's last failed call failed. The text is valid until its next failure, and is never NULL. */
const char* ibpma_last_error(void);

/* Options. The reader checks their values when it is made. */

/* The defaults give every counter of every port. */
struct ibpma_options* ibpma_options_new(void);
void ibpma_options_free(struct ibpma_options* options);
/* Adds "mlx5_0", "mlx5_0/1", "mlx5_0:1" or a bus address, in any case, to the ports to read. */
int ibpma_options_add_port(struct ibpma_options* options, const char* port);
/* Adds a name, a shell pattern, or rx_bytes, tx_bytes, rx_packets or tx_packets, to the counters to read. */
int ibpma_options_add_counter(struct ibpma_options* options, const char* counter);
/* A device is never opened if this ECMAScript regular expression is found in its name. */
int ibpma_options_set_exclude(struct ibpma_options* options, const char* expression);
/* The folder that holds class/, in place of /sys. */
int ibpma_options_set_sysfs_root(struct ibpma_options* options, const char* folder);
/* How long a snapshot waits for a device, from 1 ms to 24 hours. The default is 2000. */
int ibpma_options_set_timeout_ms(struct ibpma_options* options, uint32_t milliseconds);
/* Adds what an ibpma_link shows, and the counters behind it. That costs firmware up to ten commands a port.
 */
int ibpma_options_set_link(struct ibpma_options* options, bool wanted);

enum ibpma_route {
    IBPMA_ROUTE_AUTOMATIC = 0,
    IBPMA_ROUTE_NETLINK = 1,
    IBPMA_ROUTE_SYSFS = 2,
    IBPMA_ROUTE_MAD = 3
};

/* Which sources may be used. Only MADs need privilege: access to the umad files in /dev/infiniband. */
int ibpma_options_set_route(struct ibpma_options* options, enum ibpma_route route);

/* Readers. Keep one for as long as you poll. A child of fork() may use or free its parent's. */

/* Lists this host's devices, but queries none. NULL options are the defaults. No device is not a failure. */
struct ibpma_reader* ibpma_reader_new(const struct ibpma_options* options);
/* Reads one port of an open verbs device, and ignores the options' ports. The context is not kept. */
struct ibpma_reader* ibpma_reader_new_verbs(struct ibv_context* context, unsigned port,
                                            const struct ibpma_options* options);
/*
 * Discovers the fabric, whose every port a snapshot then reads by MAD. `via` is the local device or port to
 * send from. `cache` is a file from `ibnetdiscover --cache`, in place of discovery. Either may be NULL.
 */
struct ibpma_reader* ibpma_reader_new_fabric(const char* via, const char* cache);
/* Does not wait for a read that hangs. */
void ibpma_reader_free(struct ibpma_reader* reader);
/* Reads every chosen port. A local device that does not answer within the timeout has only problems. */
struct ibpma_snapshot* ibpma_reader_snapshot(struct ibpma_reader* reader);

/*
 * The snapshots that begin and end a job. They wait for up to a second until sysfs has stopped answering from
 * what it cached for the reader's last read. The first is taken again if a slow device delayed it.
 */
struct ibpma_snapshot* ibpma_reader_first_snapshot(struct ibpma_reader* reader);
struct ibpma_snapshot* ibpma_reader_last_snapshot(struct ibpma_reader* reader);

/* Snapshots. */

/* Takes what ibpma_snapshot_to_json() or `ibpma --json` gave, in this release or an earlier one. */
struct ibpma_snapshot* ibpma_snapshot_from_json(const char* text);
/* The whole snapshot as one line, as `ibpma --json` prints it. */
const char* ibpma_snapshot_to_json(const struct ibpma_snapshot* snapshot);

void ibpma_snapshot_free(struct ibpma_snapshot* snapshot);
/* When the reading began, in nanoseconds since 1970. Rates use each port's own monotonic time instead. */
bool ibpma_snapshot_time(const struct ibpma_snapshot* snapshot, int64_t* nanoseconds);
/* Local ports are in natural order of name. A port that gave nothing is included. */
const struct ibpma_port* ibpma_snapshot_port(const struct ibpma_snapshot* snapshot, size_t index);
/* The port with this IBPMA_TEXT_NAME, such as "mlx5_0/1"; or else the first whose name differs only in case.
 */
const struct ibpma_port* ibpma_snapshot_find(const struct ibpma_snapshot* snapshot, const char* name);
/* What could not be read and belongs to no port, such as a device that has gone. Both texts are for people.
 */
bool ibpma_snapshot_problem(const struct ibpma_snapshot* snapshot, size_t index, const char** what,
                            const char** message);

/* Ports. */

enum ibpma_text {
    IBPMA_TEXT_NAME = 0,           /* "mlx5_0/1", or "leaf3/25" in a fabric */
    IBPMA_TEXT_DEVICE = 1,         /* "mlx5_0"; only for a local port */
    IBPMA_TEXT_PEER = 2,           /* the name of the port at the cable's far end; only in a fabric */
    IBPMA_TEXT_STATE = 3,          /* "DOWN", "INIT", "ARMED", "ACTIVE" or "ACTIVE_DEFER" */
    IBPMA_TEXT_LINK_LAYER = 4,     /* "InfiniBand" or "Ethernet" */
    IBPMA_TEXT_BUS_ADDRESS = 5,    /* "0000:3b:00.0" */
    IBPMA_TEXT_NETDEV = 6,         /* "ib0" */
    IBPMA_TEXT_PHYSICAL_STATE = 7, /* "LinkUp", "Polling" and so on */
    IBPMA_TEXT_SPEED = 8           /* "HDR"; only for an InfiniBand link that is up */
};

enum ibpma_number {
    IBPMA_NUMBER_PORT = 0,
    IBPMA_NUMBER_GUID = 1,         /* in the host's byte order */
    IBPMA_NUMBER_RATE = 2,         /* the link's nominal bits a second */
    IBPMA_NUMBER_RESETS = 3,       /* how often the module saw another program reset the counters */
    IBPMA_NUMBER_QUERY_ERRORS = 4, /* how many of the module's queries have failed */
    IBPMA_NUMBER_IS_PLANE = 5,     /* 1 for a plane of another port, which a sum must leave out */
    IBPMA_NUMBER_WIDTH = 6,        /* the physical lanes of an InfiniBand link that is up */
    IBPMA_NUMBER_LID = 7
};

/* These are in the same units on every driver. */
enum ibpma_traffic { IBPMA_RX_BYTES = 0, IBPMA_TX_BYTES = 1, IBPMA_RX_PACKETS = 2, IBPMA_TX_PACKETS = 3 };

enum ibpma_mark {
    IBPMA_MARK_SATURATED = 1, /* stuck at its hardware maximum now; the true count may be higher */
    IBPMA_MARK_STALE = 2,     /* the last query failed, so this is the last value known */
    IBPMA_MARK_LOSSY = 4      /* has lost counts at some time, so the value is a lower bound */
};

const char* ibpma_port_text(const struct ibpma_port* port, enum ibpma_text which);
bool ibpma_port_number(const struct ibpma_port* port, enum ibpma_number which, uint64_t* value);
/*
 * The port's total. It is unknown if a counter behind it is saturated or stale, or if it exceeds 64 bits.
 * `marks` becomes IBPMA_MARK_LOSSY if it is a lower bound, and else 0.
 */
bool ibpma_port_traffic(const struct ibpma_port* port, enum ibpma_traffic which, uint64_t* value,
                        unsigned* marks);
/* Every counter that was asked for and read. */
const struct ibpma_counter* ibpma_port_counter(const struct ibpma_port* port, size_t index);
/* The counter with exactly this name. */
const struct ibpma_counter* ibpma_port_find(const struct ibpma_port* port, const char* name);
/* What that counter counts, such as "bytes", "4-byte words", "8-byte words", "packets", "ticks" or "events".
 */
const char* ibpma_port_unit(const struct ibpma_port* port, const char* counter);
/* What could not be read for this port. The rest of it is still right. */
bool ibpma_port_problem(const struct ibpma_port* port, size_t index, const char** what, const char** message);

/* Counters. */

const char* ibpma_counter_name(const struct ibpma_counter* counter);
/* Where the value came from, as JSON names it, such as "module-netlink" or "counters". */
const char* ibpma_counter_source(const struct ibpma_counter* counter);
/* The value in the counter's own unit, and its ibpma_mark bits. Trust the value only if `marks` is 0. */
bool ibpma_counter_value(const struct ibpma_counter* counter, uint64_t* value, unsigned* marks);

/*
 * Rates. `port` is a port of the later snapshot. A result is unknown, and never 0 or a spike, if its counter
 * is missing, saturated or stale, was reset or lost counts, or belongs to a device that is new or replaced.
 */

/* Pairs the ports by identity, so a rename does not break a rate. The snapshots may have different readers.
 */
struct ibpma_rates* ibpma_rates_new(const struct ibpma_snapshot* before, const struct ibpma_snapshot* after);
void ibpma_rates_free(struct ibpma_rates* rates);
/*
 * The time between the port's two readings; divide by it to get a rate. It is unknown also if one read
 * stalled for more than half of that time.
 */
bool ibpma_rates_seconds(const struct ibpma_rates* rates, const struct ibpma_port* port, double* seconds);
/* The bytes or packets that moved. */
bool ibpma_rates_traffic(const struct ibpma_rates* rates, const struct ibpma_port* port,
                         enum ibpma_traffic which, uint64_t* moved);
/* The share of the link's data rate that IBPMA_RX_BYTES or IBPMA_TX_BYTES took. 1 is the whole link. */
bool ibpma_rates_utilization(const struct ibpma_rates* rates, const struct ibpma_port* port,
                             enum ibpma_traffic which, double* share);
/* How much the counter with exactly this name grew, in its own unit. */
bool ibpma_rates_increase(const struct ibpma_rates* rates, const struct ibpma_port* port, const char* counter,
                          uint64_t* increase);
/*
 * Why the counter has no rate, in a few words for people, such as "reset"; NULL only if it has one. It also
 * takes rx_bytes, tx_bytes, rx_packets and tx_packets. The text lasts as long as the program.
 */
const char* ibpma_rates_why_not(const struct ibpma_rates* rates, const struct ibpma_port* port,
                                const char* counter);

/*
 * IBPMA_RX_BYTES or IBPMA_TX_BYTES of all ports, with no plane counted twice, and the longest of their times.
 * Each is unknown if any port's share is, as when the port is new or has gone, and if there is no port.
 */
bool ibpma_rates_sum(const struct ibpma_rates* rates, enum ibpma_traffic which, uint64_t* moved);
bool ibpma_rates_sum_seconds(const struct ibpma_rates* rates, double* seconds);

/* Links. A key is as in `ibpma link --json`, such as "signal.raw_ber" or "cable.serial". */

/* The ratios are those over `rates`; or, if that is NULL, those since the counters were last cleared. */
struct ibpma_link* ibpma_link_new(const struct ibpma_port* port, const struct ibpma_rates* rates);
void ibpma_link_free(struct ibpma_link* link);
/* With no error there is no "signal.raw_ber", but a "signal.raw_ber_below". */
bool ibpma_link_number(const struct ibpma_link* link, const char* key, double* value);
/* An item of a list, such as "cable.rx_dbm" by lane. */
bool ibpma_link_item(const struct ibpma_link* link, const char* key, size_t index, double* value);
const char* ibpma_link_text(const struct ibpma_link* link, const char* key);
/* Every key that is known, and why others are absent, as one JSON object. */
const char* ibpma_link_to_json(const struct ibpma_link* link);

/* Jobs. A reset or a stuck counter costs a job only the interval that it falls in. */

struct ibpma_job* ibpma_job_new(void);
void ibpma_job_free(struct ibpma_job* job);
/* Takes snapshots in the order in which they were read. Memory does not grow with their number. */
int ibpma_job_add(struct ibpma_job* job, const struct ibpma_snapshot* snapshot);
/*
 * A snapshot whose counters and traffic are the increases since the first one. Where part of the job is not
 * accounted for, the value is lossy or unknown, and the port's problems say why.
 */
struct ibpma_snapshot* ibpma_job_totals(const struct ibpma_job* job);

/* Checks, by the rules of `ibpma check`, for a host or a fabric. They see only what the snapshots have. */

struct ibpma_check* ibpma_check_new(void);
void ibpma_check_free(struct ibpma_check* check);
/* The least rate, and how many ports must have it: "400G", "8x400G" or "eth:4x400G". Each call adds one. */
int ibpma_check_expect(struct ibpma_check* check, const char* rate);
/* Fails a counter that rises faster, as in "symbol_error=120/1h". */
int ibpma_check_limit(struct ibpma_check* check, const char* limit);
/* Fails every local port that is not active, even one with no cable. */
int ibpma_check_require_active(struct ibpma_check* check);
/* Keeps what is known in this file, as `ibpma check --state` does. One snapshot is then enough to judge. */
int ibpma_check_state(struct ibpma_check* check, const char* path);
/*
 * Judges the last snapshot, and what changed since the others; the oldest comes first. Old errors never
 * count. It fails for too few snapshots or another order, and for a limit on a counter that no port has. A
 * state that cannot be used is a finding. The snapshots are only read.
 */
struct ibpma_result* ibpma_check_judge(const struct ibpma_check* check,
                                       struct ibpma_snapshot* const* snapshots, size_t count);

enum ibpma_finding {
    IBPMA_FINDING_KIND = 0,     /* such as "down", "missing", "slow", "errors", "signal" or "blind" */
    IBPMA_FINDING_SEVERITY = 1, /* "fail", "unknown" or "warn" */
    IBPMA_FINDING_PORT = 2,
    IBPMA_FINDING_PEER = 3,
    IBPMA_FINDING_COUNTER = 4,
    IBPMA_FINDING_MESSAGE = 5, /* for people */
    IBPMA_FINDING_ROLE = 6     /* in congestion: "cause" or "candidate" */
};

void ibpma_result_free(struct ibpma_result* result);
/* The worst severity, or "ok". */
const char* ibpma_result_verdict(const struct ibpma_result* result);
/* The first line of `ibpma check`, after its first word. */
const char* ibpma_result_summary(const struct ibpma_result* result);
/* The ports, or the links of a fabric, that were judged; and those of them that are required and active. */
size_t ibpma_result_checked(const struct ibpma_result* result);
size_t ibpma_result_active(const struct ibpma_result* result);
/* The time over which the error counters of each of those were compared. It is false unless all were. */
bool ibpma_result_covered_seconds(const struct ibpma_result* result, double* seconds);
/* Findings come worst first. Each has a kind, a severity and a message; the rest may be NULL. */
const char* ibpma_result_finding(const struct ibpma_result* result, size_t index, enum ibpma_finding which);
/* How many links wait on a finding that has a role. It is false for any other. */
bool ibpma_result_behind(const struct ibpma_result* result, size_t index, uint64_t* links);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
