/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parameter "exclude". */
#ifndef IBPMA_EXCLUDE_H
#define IBPMA_EXCLUDE_H

#include <linux/types.h>

struct ib_device;

bool ibpma_is_excluded(struct ib_device *ibdev);
void ibpma_exclude_note_device(struct ib_device *ibdev);
void ibpma_exclude_start(void);
void ibpma_exclude_stop(void);

#endif /* IBPMA_EXCLUDE_H */
