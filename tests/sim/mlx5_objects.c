// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The memory and the handles that mlx5_ib gets from mlx5_core. No queue ever moves. */
#include <linux/mlx5/fs.h>

#include "mlx5.h"

unsigned int SIM_COMP_VECTORS(struct mlx5_core_dev *dev)
{
	return 1;
}

struct mlx5_uars_page *mlx5_get_uars_page(struct mlx5_core_dev *mdev)
{
	return &to_function(mdev)->uar;
}

int mlx5_alloc_bfreg(struct mlx5_core_dev *mdev, struct mlx5_sq_bfreg *bfreg, bool map_wc,
		     bool fast_path)
{
	struct mlx5_uars_page *uar = mlx5_get_uars_page(mdev);

	*bfreg = (struct mlx5_sq_bfreg){ .map = uar->map, .up = uar };
	return 0;
}

int mlx5_frag_buf_alloc_node(struct mlx5_core_dev *dev, int size, struct mlx5_frag_buf *buf,
			     int node)
{
	u8 *memory = kvzalloc(PAGE_ALIGN(size), GFP_KERNEL);
	int i;

	buf->size = size;
	buf->npages = DIV_ROUND_UP(size, PAGE_SIZE);
	buf->page_shift = PAGE_SHIFT;
	buf->frags = memory ? kcalloc(buf->npages, sizeof(*buf->frags), GFP_KERNEL) : NULL;
	if (!buf->frags) {
		kvfree(memory);
		return -ENOMEM;
	}
	for (i = 0; i < buf->npages; i++)
		buf->frags[i].buf = memory + i * PAGE_SIZE;
	return 0;
}

void mlx5_frag_buf_free(struct mlx5_core_dev *dev, struct mlx5_frag_buf *buf)
{
	kvfree(buf->frags[0].buf);
	kfree(buf->frags);
}

int mlx5_db_alloc_node(struct mlx5_core_dev *dev, struct mlx5_db *db, int node)
{
	db->db = kzalloc(L1_CACHE_BYTES, GFP_KERNEL);
	return db->db ? 0 : -ENOMEM;
}

void mlx5_db_free(struct mlx5_core_dev *dev, struct mlx5_db *db)
{
	kfree(db->db);
}

/* Optional counters are rules of flow steering, whose objects mlx5_ib only tests and hands back. */
static u64 handle;

struct mlx5_flow_namespace *mlx5_get_flow_namespace(struct mlx5_core_dev *dev,
						    enum mlx5_flow_namespace_type type)
{
	return (void *)&handle;
}

struct mlx5_flow_table *mlx5_create_auto_grouped_flow_table(struct mlx5_flow_namespace *ns,
							    struct mlx5_flow_table_attr *ft_attr)
{
	return (void *)&handle;
}

struct mlx5_flow_handle *mlx5_add_flow_rules(struct mlx5_flow_table *ft,
					     const struct mlx5_flow_spec *spec,
					     struct mlx5_flow_act *flow_act,
					     struct mlx5_flow_destination *dest, int num_dest)
{
	return (void *)&handle;
}

struct mlx5_fc *mlx5_fc_create(struct mlx5_core_dev *dev, bool aging)
{
	return (void *)&handle;
}
