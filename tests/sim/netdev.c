// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A network interface to put rxe on. Writing 0 to its "carrier" pulls its cable.
 * As on mlx5, a change of MTU costs the carrier too, and only the first is a
 * physical down to ethtool.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <net/rtnetlink.h>

#include "sim.h"

struct sim_netdev {
	u64 physical_downs;
};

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

static const struct ethtool_ops sim_ethtool_ops = {
	.get_link = ethtool_op_get_link,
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
	dev->needs_free_netdev = true;
}

struct rtnl_link_ops sim_link_ops = {
	.kind = KBUILD_MODNAME,
	.priv_size = sizeof(struct sim_netdev),
	.setup = sim_set_up_netdev,
};
