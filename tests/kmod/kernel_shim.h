/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What kmod/portable.h takes from the kernel, for the host. */
#ifndef IBPMA_KERNEL_SHIM_H
#define IBPMA_KERNEL_SHIM_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define U64_MAX UINT64_MAX
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define clamp_t(type, value, low, high) ((type)(value) < (type)(low) ? (type)(low) : min_t(type, value, high))

#endif /* IBPMA_KERNEL_SHIM_H */
