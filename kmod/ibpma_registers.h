/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every request for a link's registers, shared by the module and by the MADs of
 * userspace. The layouts are those that NVIDIA publishes with mstflint.
 */
#ifndef IBPMA_REGISTERS_H
#define IBPMA_REGISTERS_H

#include <linux/types.h>

#define IBPMA_REGISTERS_FOLDER	"link_registers"
#define IBPMA_REGISTER_SIZE	256

#define IBPMA_PCAM		0x507f
#define IBPMA_PCAM_SIZE		80
#define IBPMA_PMLP		0x5002
#define IBPMA_PPCNT		0x5008
#define IBPMA_PDDR		0x5031
#define IBPMA_PPHCR		0x503e

/* Bits of PCAM's features. */
#define IBPMA_NO_FEATURE		(-1)
#define IBPMA_FEATURE_STATISTICS	0
#define IBPMA_FEATURE_LANE_ERRORS	5
#define IBPMA_FEATURE_SYMBOL_ERRORS	51
#define IBPMA_FEATURE_EFFECTIVE_ERRORS	54
#define IBPMA_FEATURE_MICROWATTS	66

#define IBPMA_PDDR_MODULE_PAGE		3

/*
 * X(file, register, size, group or page, feature, seconds in the module's cache)
 *
 * They are read in this order. PCAM says which of the others may be asked for, and
 * the cable's page, for which firmware has to ask the module, may be slow.
 */
#define IBPMA_REGISTERS(X)								\
	X(capabilities,   IBPMA_PCAM,  IBPMA_PCAM_SIZE, 0, IBPMA_NO_FEATURE, 60)	\
	X(state,          IBPMA_PDDR,  256, 0,    IBPMA_NO_FEATURE, 1)			\
	X(statistics,     IBPMA_PPCNT, 256, 0x16, IBPMA_FEATURE_STATISTICS, 1)		\
	X(retransmission, IBPMA_PPCNT, 256, 0x22, IBPMA_NO_FEATURE, 1)			\
	X(histogram,      IBPMA_PPCNT, 256, 0x23, IBPMA_NO_FEATURE, 1)			\
	X(bins,           IBPMA_PPHCR, 80,  0,    IBPMA_NO_FEATURE, 1)			\
	X(advice,         IBPMA_PDDR,  256, 1,    IBPMA_NO_FEATURE, 1)			\
	X(last_down,      IBPMA_PDDR,  256, 6,    IBPMA_NO_FEATURE, 1)			\
	X(lanes,          IBPMA_PMLP,  64,  0,    IBPMA_NO_FEATURE, 10)			\
	X(cable,          IBPMA_PDDR,  256, IBPMA_PDDR_MODULE_PAGE, IBPMA_NO_FEATURE, 10)

struct ibpma_register {
	const char *name;
	__u16 id;
	__u16 size;
	__u8 selector;
	int feature;
	unsigned int lifespan;
};

/* Both of PCAM's masks count their bits from their last byte. */
static inline bool ibpma_has_feature(const __u8 *pcam, int feature)
{
	return (pcam[0x37 - feature / 8] >> feature % 8 & 1) != 0;
}

static inline bool ibpma_has_register(const __u8 *pcam, const struct ibpma_register *reg)
{
	int bit = reg->id - 0x5000;

	return (pcam[0x17 - bit / 8] >> bit % 8 & 1) != 0 &&
	       (reg->feature == IBPMA_NO_FEATURE || ibpma_has_feature(pcam, reg->feature));
}

/*
 * Fills a request that is all zeros. It must never touch byte 4 of PPCNT, whose
 * top bit clears the counters even on a read.
 */
static inline void ibpma_fill_request(__u8 *request, const struct ibpma_register *reg,
				      unsigned int local_port, const __u8 *pcam)
{
	if (reg->id == IBPMA_PCAM)
		return;
	request[1] = local_port & 0xff;
	request[2] = (local_port >> 8 & 3) << 4;
	if (reg->id == IBPMA_PPCNT)
		request[3] = reg->selector;
	if (reg->id != IBPMA_PDDR)
		return;
	request[7] = reg->selector;
	if (reg->selector == IBPMA_PDDR_MODULE_PAGE &&
	    ibpma_has_feature(pcam, IBPMA_FEATURE_MICROWATTS))
		request[4] = 0x20;
}

#endif /* IBPMA_REGISTERS_H */
