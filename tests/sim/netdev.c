// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A network interface to put rxe on. Writing 0 to its "carrier" pulls its cable.
 * As on mlx5, a change of MTU costs the carrier too, and only the first is a
 * physical down to ethtool. Its file "statistics_text" takes the words NAME=VALUE,
 * which then are its driver's statistics.
 */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <net/rtnetlink.h>

#include "sim.h"

#define SIM_STATISTICS	64

struct sim_netdev {
	u64 physical_downs;
	unsigned int count;
	char names[SIM_STATISTICS][ETH_GSTRING_LEN];
	u64 values[SIM_STATISTICS];
};

static bool block_statistics;
module_param(block_statistics, bool, 0644);
MODULE_PARM_DESC(block_statistics, "While this is set, ethtool -S does not return");

static netdev_tx_t sim_transmit(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static int sim_change_carrier(struct net_device *dev, bool carrier)
{
	struct sim_netdev *sim = netdev_priv(dev);

	if (carrier) {
		netif_carrier_on(dev);
	} else {
		sim->physical_downs++;
		netif_carrier_off(dev);
	}
	return 0;
}

static int sim_change_mtu(struct net_device *dev, int mtu)
{
	netif_carrier_off(dev);
	WRITE_ONCE(dev->mtu, mtu);
	netif_carrier_on(dev);
	return 0;
}

static const struct net_device_ops sim_netdev_ops = {
	.ndo_start_xmit = sim_transmit,
	.ndo_change_carrier = sim_change_carrier,
	.ndo_change_mtu = sim_change_mtu,
};

#ifdef SIM_HAVE_LINK_EXT_STATS
static void sim_get_link_ext_stats(struct net_device *dev, struct ethtool_link_ext_stats *stats)
{
	const struct sim_netdev *sim = netdev_priv(dev);

	stats->link_down_events = sim->physical_downs;
}
#endif

static int sim_get_sset_count(struct net_device *dev, int set)
{
	const struct sim_netdev *sim = netdev_priv(dev);

	return set == ETH_SS_STATS && sim->count ? sim->count : -EOPNOTSUPP;
}

static void sim_get_strings(struct net_device *dev, u32 set, u8 *names)
{
	const struct sim_netdev *sim = netdev_priv(dev);

	memcpy(names, sim->names, sim->count * ETH_GSTRING_LEN);
}

static void sim_get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *values)
{
	const struct sim_netdev *sim = netdev_priv(dev);

	while (READ_ONCE(block_statistics))
		msleep(20);
	memcpy(values, sim->values, sim->count * sizeof(*values));
}

static ssize_t statistics_text_store(struct device *device, struct device_attribute *attr,
				     const char *text, size_t size)
{
	struct sim_netdev *sim = netdev_priv(to_net_dev(device));
	unsigned int i;
	int used;

	if (!rtnl_trylock())
		return restart_syscall();
	memset(sim->names, 0, sizeof(sim->names));
	for (i = 0; i < SIM_STATISTICS; i++, text += used)
		if (sscanf(text, " %31[^=]=%llu%n", sim->names[i], &sim->values[i], &used) != 2)
			break;
	sim->count = i;
	rtnl_unlock();
	return size;
}
static DEVICE_ATTR_WO(statistics_text);

static struct attribute *sim_netdev_attrs[] = { &dev_attr_statistics_text.attr, NULL };
static const struct attribute_group sim_netdev_group = { .attrs = sim_netdev_attrs };

static const struct ethtool_ops sim_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_sset_count = sim_get_sset_count,
	.get_strings = sim_get_strings,
	.get_ethtool_stats = sim_get_ethtool_stats,
#ifdef SIM_HAVE_LINK_EXT_STATS
	.get_link_ext_stats = sim_get_link_ext_stats,
#endif
};

static void sim_set_up_netdev(struct net_device *dev)
{
	ether_setup(dev);
	eth_hw_addr_random(dev);
	dev->netdev_ops = &sim_netdev_ops;
	dev->ethtool_ops = &sim_ethtool_ops;
	dev->sysfs_groups[0] = &sim_netdev_group;
	dev->needs_free_netdev = true;
}

struct rtnl_link_ops sim_link_ops = {
	.kind = KBUILD_MODNAME,
	.priv_size = sizeof(struct sim_netdev),
	.setup = sim_set_up_netdev,
};
