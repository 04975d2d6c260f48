/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The only kernel headers that wire.c, total.c, pma.c, sampler.c, crosscheck.c
 * and lanes.c may use, so that they can also be tested as an ordinary program.
 */
#ifndef IBPMA_PORTABLE_H
#define IBPMA_PORTABLE_H

#ifdef __KERNEL__
#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/types.h>
#else
#include "kernel_shim.h"
#endif

#endif /* IBPMA_PORTABLE_H */
