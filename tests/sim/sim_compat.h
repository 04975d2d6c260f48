/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every difference between the test kernels. Kbuild sets SIM_HAVE_* from the headers. */
#ifndef IBPMA_SIM_COMPAT_H
#define IBPMA_SIM_COMPAT_H

#include <rdma/ib_verbs.h>

#ifdef SIM_HAVE_CQ_ATTR_BUNDLE
#define SIM_CREATE_CQ_ARG	uverbs_attr_bundle
#else
#define SIM_CREATE_CQ_ARG	ib_udata
#endif

#ifdef SIM_HAVE_COUNTER_PORT
#define SIM_COUNTER_ARGS(qp)	struct ib_qp *qp, u32 port
#else
#define SIM_COUNTER_ARGS(qp)	struct ib_qp *qp
#endif

#ifdef SIM_HAVE_DMAH
#define SIM_REG_MR_ARGS(udata)	struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SIM_REG_MR_ARGS(udata)	struct ib_udata *udata
#endif

#ifdef SIM_HAVE_COUNTER_INIT
static inline void sim_counter_init(struct rdma_counter *counter)
{
}

/* ib_core calls counter_init without checking that the driver has one. */
static inline void sim_set_counter_init(struct ib_device *ibdev)
{
	ibdev->ops.counter_init = sim_counter_init;
	ibdev->ops.size_rdma_counter = sizeof(struct rdma_counter);
}
#else
static inline void sim_set_counter_init(struct ib_device *ibdev)
{
}
#endif

static inline int sim_make_plane(struct ib_device *ibdev)
{
#ifdef SIM_HAVE_SUB_DEVICES
	ibdev->type = RDMA_DEVICE_TYPE_SMI;
	return 0;
#else
	return -EOPNOTSUPP;
#endif
}

#endif /* IBPMA_SIM_COMPAT_H */
