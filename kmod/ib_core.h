/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the module must learn from the running ib_core before it touches a device. */
#ifndef IBPMA_IB_CORE_H
#define IBPMA_IB_CORE_H

#include <linux/device.h>

int __init ibpma_meet_ib_core(struct class_interface *interface);

#endif /* IBPMA_IB_CORE_H */
