/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The module's settings. None changes while it is loaded. */
#ifndef IBPMA_PARAMS_H
#define IBPMA_PARAMS_H

#include "sampler.h"

extern enum ibpma_clear_policy ibpma_clear;
extern bool ibpma_with_lanes;
extern bool ibpma_prefixed;
extern bool ibpma_wide_errors;
extern bool ibpma_link_registers;

#endif /* IBPMA_PARAMS_H */
