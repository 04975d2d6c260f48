#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# in-guest.sh ROOT: the module that DKMS installed in ROOT loads between ib_core and a driver.
set -euo pipefail
trap 'echo "in-guest.sh: failed: $BASH_COMMAND" >&2' ERR

rm "$IBPMA_GUEST_MODULES/ibpma.ko"
xz -dcf "$1/lib/modules/$(uname -r)"/updates/dkms/ibpma.ko* >"$IBPMA_GUEST_MODULES/ibpma.ko"
cp "$1/lib/modprobe.d/ibpma.conf" /lib/modprobe.d
modprobe -r ib_umad ib_uverbs ib_core

modprobe ibpma_sim
# Newest first.
[[ $(awk '/^ib/ { printf "%s ", $1 }' /proc/modules) == "ibpma_sim ibpma ib_core " ]]
echo sim0 mlx5 verbs=0 >/sys/kernel/debug/ibpma_sim/new
[[ $(rdma statistic show link sim0/1) == *" port_rcv_data 0 "* ]]
echo "The module that DKMS built for $(uname -r) loads before a driver."
