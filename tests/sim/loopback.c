// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Just enough verbs for ib_mad, and so for ib_umad and perfquery: a datagram
 * sent to the port's own LID comes back on the same QP, and others are lost.
 */
#include <linux/kfifo.h>
#include <rdma/ib_mad.h>

#include "sim.h"

struct sim_pd {
	struct ib_pd ibpd;
};

struct sim_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
};

struct sim_cq {
	struct ib_cq ibcq;
	bool armed;
	DECLARE_KFIFO_PTR(completions, struct ib_wc);
};

struct sim_receive {
	struct ib_cqe *cqe;
	struct ib_sge sge;
};

struct sim_qp {
	struct ib_qp ibqp;
	DECLARE_KFIFO_PTR(receives, struct sim_receive);
};

/* For every queue of every device. */
static DEFINE_SPINLOCK(queues_lock);

static int sim_alloc_or_free_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *sim_get_dma_mr(struct ib_pd *pd, int access)
{
	return kzalloc(sizeof(struct ib_mr), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static struct ib_mr *sim_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address,
				     int access, SIM_REG_MR_ARGS(udata))
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int sim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

static int sim_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	container_of(ah, struct sim_ah, ibah)->attr = *init->ah_attr;
	return 0;
}

static int sim_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = container_of(ah, struct sim_ah, ibah)->attr;
	return 0;
}

static int sim_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static struct sim_cq *to_cq(struct ib_cq *cq)
{
	return container_of(cq, struct sim_cq, ibcq);
}

static int sim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			 struct SIM_CREATE_CQ_ARG *user)
{
	return kfifo_alloc(&to_cq(cq)->completions, attr->cqe, GFP_KERNEL);
}

static int sim_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	kfifo_free(&to_cq(cq)->completions);
	return 0;
}

static int sim_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	return kfifo_out_spinlocked(&to_cq(cq)->completions, wc, count, &queues_lock);
}

static int sim_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify)
{
	struct sim_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&queues_lock, flags);
	cq->armed = true;
	missed = !kfifo_is_empty(&cq->completions);
	spin_unlock_irqrestore(&queues_lock, flags);
	return (notify & IB_CQ_REPORT_MISSED_EVENTS) && missed;
}

static void complete_work(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct sim_cq *cq = to_cq(ibcq);

	WARN_ON(!kfifo_in(&cq->completions, wc, 1));
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

static struct sim_qp *to_qp(struct ib_qp *qp)
{
	return container_of(qp, struct sim_qp, ibqp);
}

static int sim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	if (init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = init->qp_type == IB_QPT_GSI;
	return kfifo_alloc(&to_qp(qp)->receives, init->cap.max_recv_wr, GFP_KERNEL);
}

static int sim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	return 0;
}

static int sim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	kfifo_free(&to_qp(qp)->receives);
	return 0;
}

static int sim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	for (; wr; wr = wr->next) {
		struct sim_receive receive = { wr->wr_cqe, wr->sg_list[0] };

		if (!kfifo_in_spinlocked(&to_qp(qp)->receives, &receive, 1, &queues_lock)) {
			*bad = wr;
			return -ENOMEM;
		}
	}
	return 0;
}

/* With no DMA device, an address is a pointer. */
static void *sge_pointer(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static void loop_back(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	struct sim_ah *ah = container_of(ud_wr(wr)->ah, struct sim_ah, ibah);
	struct sim_device *sim = to_sim(qp->device);
	u16 lid = sim_lid(sim, qp->port);
	struct sim_receive receive;
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh),
		.qp = qp,
		.src_qp = qp->qp_num,
		.slid = lid,
		.port_num = qp->port,
		.pkey_index = ud_wr(wr)->pkey_index,
		.sl = rdma_ah_get_sl(&ah->attr),
	};
	int i;

	if (wc.pkey_index != sim->set.pkey_slot || wc.sl != sim->set.sl)
		return;
	if (rdma_ah_get_dlid(&ah->attr) != lid || !kfifo_get(&to_qp(qp)->receives, &receive))
		return;
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];
		u32 length = min(sge->length, receive.sge.length - wc.byte_len);

		memcpy(sge_pointer(&receive.sge) + wc.byte_len, sge_pointer(sge), length);
		wc.byte_len += length;
	}
	wc.wr_cqe = receive.cqe;
	complete_work(qp->recv_cq, &wc);
}

static int sim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	unsigned long flags;

	spin_lock_irqsave(&queues_lock, flags);
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .opcode = IB_WC_SEND, .qp = qp };

		loop_back(qp, wr);
		complete_work(qp->send_cq, &wc);
	}
	spin_unlock_irqrestore(&queues_lock, flags);
	return 0;
}

static int sim_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
			   struct ib_port_modify *change)
{
	return 0;
}

const struct ib_device_ops sim_loopback_ops = {
	.alloc_pd = sim_alloc_or_free_pd,
	.create_ah = sim_create_ah,
	.create_cq = sim_create_cq,
	.create_qp = sim_create_qp,
	.dealloc_pd = sim_alloc_or_free_pd,
	.dereg_mr = sim_dereg_mr,
	.destroy_ah = sim_destroy_ah,
	.destroy_cq = sim_destroy_cq,
	.destroy_qp = sim_destroy_qp,
	.get_dma_mr = sim_get_dma_mr,
	.modify_port = sim_modify_port,
	.modify_qp = sim_modify_qp,
	.poll_cq = sim_poll_cq,
	.post_recv = sim_post_recv,
	.post_send = sim_post_send,
	.query_ah = sim_query_ah,
	.reg_user_mr = sim_reg_user_mr,
	.req_notify_cq = sim_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, sim_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, sim_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, sim_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, sim_qp, ibqp),
};
