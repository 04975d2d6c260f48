/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every difference between the test kernels. Kbuild sets SIM_HAVE_* from the headers. */
#ifndef IBPMA_SIM_COMPAT_H
#define IBPMA_SIM_COMPAT_H

#include <linux/mlx5/driver.h>
#include <rdma/ib_verbs.h>

#ifdef SIM_HAVE_HEX_H
#include <linux/hex.h>
#endif

#ifdef SIM_HAVE_CQ_ATTR_BUNDLE
#define SIM_CREATE_CQ_ARG	uverbs_attr_bundle
#else
#define SIM_CREATE_CQ_ARG	ib_udata
#endif

#ifdef SIM_HAVE_DMAH
#define SIM_REG_MR_ARGS(udata)	struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SIM_REG_MR_ARGS(udata)	struct ib_udata *udata
#endif

#ifdef SIM_HAVE_COMP_VECTORS_MAX
#define SIM_COMP_VECTORS	mlx5_comp_vectors_max
#else
#define SIM_COMP_VECTORS	mlx5_comp_vectors_count
#endif

/* Later kernels keep this to themselves. */
struct mlx5_uars_page *mlx5_get_uars_page(struct mlx5_core_dev *mdev);

/* Where mlx5_ib finds the page that it rings a CQ's doorbell on. */
static inline void sim_set_doorbell_page(struct mlx5_core_dev *mdev, struct mlx5_uars_page *uar)
{
#ifdef SIM_HAVE_PRIV_UAR
	mdev->priv.uar = uar;
#else
	mdev->priv.bfreg.up = uar;
#endif
}

#ifdef SIM_HAVE_SUB_DEVICES
#define SIM_PORT_OPER_ARGS(port)	u8 port, u8 plane_index

static inline int sim_make_plane(struct ib_device *ibdev)
{
	ibdev->type = RDMA_DEVICE_TYPE_SMI;
	return 0;
}

static inline void sim_set_plane_caps(void *caps, u32 planes)
{
	MLX5_SET(cmd_hca_cap_2, caps, multiplane, !!planes);
	MLX5_SET(cmd_hca_cap_2, caps, multiplane_qp_ud, !!planes);
}

static inline void sim_set_num_planes(struct mlx5_hca_vport_context *context, u32 planes)
{
	context->num_plane = planes;
}
#else
#define SIM_PORT_OPER_ARGS(port)	u8 port

static inline int sim_make_plane(struct ib_device *ibdev)
{
	return -EOPNOTSUPP;
}

static inline void sim_set_plane_caps(void *caps, u32 planes)
{
}

static inline void sim_set_num_planes(struct mlx5_hca_vport_context *context, u32 planes)
{
}
#endif

#endif /* IBPMA_SIM_COMPAT_H */
