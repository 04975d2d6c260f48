// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What each kind of device answers. The driver profiles follow the drivers'
 * process_mad, and are kept apart from the module's quirks so as to check them.
 */
#include "sim.h"

#define B(id)		BIT(IBPMA_##id)
#define TRAFFIC		(B(XMIT_DATA) | B(RCV_DATA) | B(XMIT_PACKETS) | B(RCV_PACKETS))
#define UNICAST		(B(UNICAST_XMIT_PACKETS) | B(UNICAST_RCV_PACKETS))
#define MULTICAST	(B(MULTICAST_XMIT_PACKETS) | B(MULTICAST_RCV_PACKETS))
#define ERRORS		GENMASK(IBPMA_VL15_DROPPED, IBPMA_SYMBOL_ERROR)
#define CONSTRAINT	(B(XMIT_CONSTRAINT_ERRORS) | B(RCV_CONSTRAINT_ERRORS))
#define ALL_NARROW	(ERRORS | B(XMIT_WAIT) | B(QP1_DROPPED) | TRAFFIC)
#define ALL_TRAFFIC	(TRAFFIC | UNICAST | MULTICAST)
#define ROCE		RDMA_CORE_PORT_IBA_ROCE

static const char * const mlx5_names[] = {
	"rx_write_requests", "rx_read_requests", "rx_atomic_requests", "rx_dct_connect",
	"out_of_buffer", "out_of_sequence", "duplicate_request", "rnr_nak_retry_err",
	"packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err",
	"resp_local_length_error", "resp_cqe_error", "req_cqe_error",
	"req_remote_invalid_request", "req_remote_access_errors", "resp_remote_access_errors",
	"resp_cqe_flush_error", "req_cqe_flush_error", "req_transport_retries_exceeded",
	"req_rnr_retries_exceeded", "roce_adp_retrans", "roce_adp_retrans_to",
	"roce_slow_restart", "roce_slow_restart_cnps", "roce_slow_restart_trans",
	"rp_cnp_ignored", "rp_cnp_handled", "np_ecn_marked_roce_packets", "np_cnp_sent",
	"rx_icrc_encapsulated", NULL
};

/* Those of the real driver's counters that mlx5_firmware.c fills. */
static const char * const mlx5_ib_names[] = { "rx_write_requests", "out_of_buffer", NULL };

static const char * const mlx4_names[] = {
	"rq_num_lle", "sq_num_lle", "rq_num_oos", "sq_num_oos", NULL
};

static const char * const hfi1_names[] = { "TxPkt", "RxPkt", "TxWords", "RxWords", NULL };

static const char * const byte_names[] = { "rx_pkts", "rx_bytes", "tx_pkts", "tx_bytes", NULL };

static const char * const rxe_names[] = {
	"sent_pkts", "rcvd_pkts", "link_downed", "sent_bytes", "rcvd_bytes", NULL
};

#define NAMES(list) .driver_names = list, .driver_counters = ARRAY_SIZE(list) - 1

/* The driver answers a local Get itself; the capabilities here are a ConnectX-5's. */
static const struct sim_profile mlx5_firmware = {
	.caps = 0x5a00, .narrow = ERRORS | B(XMIT_WAIT) | TRAFFIC, .wide = ALL_TRAFFIC,
};

#define MLX5(profile, caps_of_port, more_behaviour, ...)				\
	{ profile, RDMA_DRIVER_MLX5, 0x1017, caps_of_port,				\
	  SIM_NO_HEADER | SIM_ANY_IS_COUNTERS | SIM_MLX5_STATS | (more_behaviour),	\
	  0x0200, 0, ERRORS | B(XMIT_WAIT), ALL_TRAFFIC, .firmware = &mlx5_firmware, __VA_ARGS__ }

static const struct sim_profile profiles[] = {
	{ "basic", .behaviour = SIM_HAS_LANES, .caps = 0x1000, .narrow = ALL_NARROW },
	{ "extended", .behaviour = SIM_HAS_LANES, .caps = 0x1200,
	  .narrow = ALL_NARROW, .wide = ALL_TRAFFIC },
	{ "full", .behaviour = SIM_HAS_LANES, .caps = 0x9200, .caps2 = 0x2,
	  .narrow = ALL_NARROW, .wide = ALL_NARROW | ALL_TRAFFIC },
	{ "bluffing", .behaviour = SIM_NO_HEADER | SIM_ANY_IS_COUNTERS, .narrow = ALL_NARROW },
	MLX5("mlx5", 0, 0, NAMES(mlx5_names)),
	MLX5("mlx5_core", 0, SIM_ON_PCI, NAMES(mlx5_names)),
	{ "mlx5_ib", RDMA_DRIVER_MLX5, 0x1021, 0, SIM_ON_PCI | SIM_REAL_DRIVER,
	  NAMES(mlx5_ib_names), .firmware = &mlx5_firmware },
	MLX5("mlx5_roce", ROCE, 0, NAMES(mlx5_names)),
	MLX5("mlx5_rep", RDMA_CORE_PORT_RAW_PACKET, 0, NAMES(mlx5_names)),
	MLX5("mlx5_planar", RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI, SIM_HAS_PLANES,
	     NAMES(mlx5_names)),
	MLX5("mlx5_plane", 0, SIM_PLANE),
	{ "mlx4", RDMA_DRIVER_MLX4, 0x1003, 0, SIM_HAS_LANES,
	  0x1400, 0, ALL_NARROW, TRAFFIC, NAMES(mlx4_names) },
	{ "mlx4_roce", RDMA_DRIVER_MLX4, 0x1003, ROCE, SIM_NO_HEADER | SIM_IGNORES_SET,
	  0x0200, 0, TRAFFIC, TRAFFIC, NAMES(mlx4_names) },
	{ "mlx4_vf", RDMA_DRIVER_MLX4, 0x1004, 0, SIM_NO_HEADER | SIM_IGNORES_SET,
	  0x0200, 0, TRAFFIC, TRAFFIC },
	{ "mthca", RDMA_DRIVER_MTHCA, 0x6282, .narrow = ERRORS | TRAFFIC },
	{ "qib", RDMA_DRIVER_QIB, 0x7322, 0, SIM_SHARED_WIDTHS, 0x0200, BIT(26),
	  (ERRORS | TRAFFIC) & ~(B(RCV_SWITCH_RELAY_ERRORS) | CONSTRAINT), ALL_TRAFFIC },
	{ "hfi1", RDMA_DRIVER_HFI1, 0x24f0, 0, SIM_REFUSES_SET, 0x0200, 0,
	  ERRORS & ~(B(SYMBOL_ERROR) | B(RCV_SWITCH_RELAY_ERRORS) | B(VL15_DROPPED)),
	  TRAFFIC | MULTICAST, NAMES(hfi1_names) },
	{ "ocrdma", RDMA_DRIVER_OCRDMA, 0x0720, ROCE,
	  SIM_NO_HEADER | SIM_ANY_IS_COUNTERS | SIM_WRAPS | SIM_IGNORES_SET, .narrow = TRAFFIC },
	{ "qedr", RDMA_DRIVER_QEDR, 0x8070, ROCE, SIM_NO_REPLY },
	{ "bnxt_re", RDMA_DRIVER_BNXT_RE, 0x1760, ROCE,
	  SIM_NO_HEADER | SIM_WRAPS | SIM_IGNORES_SET, 0x0200, 0,
	  TRAFFIC | B(RCV_ERRORS) | B(XMIT_DISCARDS) | CONSTRAINT, TRAFFIC | UNICAST,
	  NAMES(byte_names) },
	{ "rxe", RDMA_DRIVER_RXE, 0, ROCE, SIM_NO_HEADER | SIM_IGNORES_SET, 0x0200, 0,
	  B(LINK_DOWNED), TRAFFIC, NAMES(rxe_names) },
	{ "no_pma", .behaviour = SIM_NO_PMA, NAMES(byte_names) },
};

const struct sim_profile *sim_find_profile(const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(profiles); i++)
		if (!strcmp(profiles[i].name, name))
			return &profiles[i];
	return NULL;
}
