/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All that the arithmetic (wire.c, total.c, pma.c, sampler.c and lanes.c) may
 * use of the kernel, so that it can also be tested as an ordinary program.
 */
#ifndef IBPMA_PORTABLE_H
#define IBPMA_PORTABLE_H

#ifdef __KERNEL__
#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/types.h>
#else
#include "kernel_shim.h"
#endif

#endif /* IBPMA_PORTABLE_H */
