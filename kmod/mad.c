// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reaches the PMA as ib_core does for counters/: through process_mad. */
#include <linux/ktime.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

#include "port.h"

#define STATUS_CODE_MASK	0x001c

/* A reply need not have a header, since drivers that build it themselves write none. */
static int reply_error(int result, const struct ib_mad_hdr *header)
{
	u16 status = be16_to_cpu(header->status);

	/* A negative errno has the result bits set too, so it is tested first. */
	if (result < 0 || !(result & IB_MAD_RESULT_SUCCESS))
		return -EIO;
	if (!(result & IB_MAD_RESULT_REPLY))
		return -EOPNOTSUPP;

	switch (status & STATUS_CODE_MASK) {
	case IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD:
	case IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB:
		return -EOPNOTSUPP;
	default:
		return status ? -EIO : 0;
	}
}

static int mad_call(struct ibpma_pma *pma, enum ibpma_method method, u16 attr_id)
{
	const size_t attr_offset = offsetof(struct ib_pma_mad, data) - sizeof(struct ib_mad_hdr);
	struct ibpma_port *port = ibpma_pma_to_port(pma);
	struct ib_mad *request = &port->request;
	struct ib_mad *reply = &port->reply;
	size_t reply_size = sizeof(*reply);
	u16 pkey_index = 0;
	int result;

	memset(request, 0, sizeof(*request));
	memset(reply, 0, sizeof(*reply));
	/* With the OPA base version, hfi1 would need a work completion and 2 KiB buffers. */
	request->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	request->mad_hdr.mgmt_class = IB_MGMT_CLASS_PERF_MGMT;
	request->mad_hdr.class_version = 1;
	request->mad_hdr.method = method;
	request->mad_hdr.attr_id = cpu_to_be16(attr_id);
	memcpy(request->data + attr_offset, pma->data, sizeof(pma->data));

	result = port->ibdev->ops.process_mad(port->ibdev, IB_MAD_IGNORE_MKEY, port->num, NULL,
					      NULL, request, reply, &reply_size, &pkey_index);

	memcpy(pma->data, reply->data + attr_offset, sizeof(pma->data));
	pma->echoed = reply->mad_hdr.method == IB_MGMT_METHOD_GET_RESP &&
		      reply->mad_hdr.attr_id == request->mad_hdr.attr_id;
	return reply_error(result, &reply->mad_hdr);
}

static int mad_read_group(struct ibpma_pma *pma, u64 *readings)
{
	return ibpma_mlx5_read_group(&ibpma_pma_to_port(pma)->mlx5, readings);
}

static u64 mad_now_ms(struct ibpma_pma *pma)
{
	return ktime_to_ms(ktime_get_coarse());
}

static void mad_warn(struct ibpma_pma *pma, const char *attr_name, const char *problem)
{
	struct ibpma_port *port = ibpma_pma_to_port(pma);

	pr_warn("%s/%u: %s %s\n", port->ibdev->name, port->num, attr_name, problem);
}

const struct ibpma_pma_ops ibpma_mad_ops = {
	.call = mad_call,
	.read_group = mad_read_group,
	.now_ms = mad_now_ms,
	.warn = mad_warn,
};
