#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dkms-guest.sh MODULE MODPROBE_CONF LATER_MODULE: the guest's half of dkms.sh.
set -euo pipefail
trap 'echo "dkms-guest.sh: failed: $BASH_COMMAND" >&2' ERR
new=/sys/kernel/debug/ibpma_sim/new

cp --remove-destination "$1" "$IBPMA_GUEST_MODULES/ibpma.ko"
cp "$2" /lib/modprobe.d
rmmod ib_umad ib_uverbs ib_core

modprobe ibpma_sim
# Newest first.
[[ $(awk '/^ib/ { printf "%s ", $1 }' /proc/modules) == "ibpma_sim ibpma ib_core " ]]
echo sim0 mlx5 verbs=0 >$new
[[ $(rdma statistic show link sim0/1) == *" port_rcv_data 0 "* ]]

# Built as for a kernel that counts optional counters per QP, the module keeps
# out of the statistics of a driver that has both.
[[ -e $3 ]] || exit 0
rmmod ibpma_sim
rmmod ibpma
insmod "$3"
modprobe ibpma_sim
echo sim0 mlx5 verbs=0 >$new
echo sim1 mlx4 verbs=0 >$new
[[ $(rdma statistic show link sim0/1) != *port_rcv_data* ]]
[[ $(</sys/class/infiniband/sim0/ports/1/hw_counters/port_rcv_data) == 0 ]]
[[ $(rdma statistic show link sim1/1) == *" port_rcv_data 0 "* ]]
