# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Sourced in the guest: simulated adapters for the demo and for the commands in the manual.

sim=/sys/kernel/debug/ibpma_sim
PATH=$PWD/build/bin:$PATH

# send DEVICE RX-GBITS TX-GBITS [COUNTER=N]...: steady traffic in 4 KiB packets.
send() {
    local rx=$(($2 * 31250000)) tx=$(($3 * 31250000))
    echo "port_rcv_data=$rx port_rcv_packets=$((rx / 1024)) port_xmit_data=$tx port_xmit_packets=$((tx / 1024))" \
        "unicast_rcv_packets=$((rx / 1024)) unicast_xmit_packets=$((tx / 1024))" \
        "${@:4}" >"$sim/$1/1/run"
}

# add_busy_adapters PROFILE: two adapters as a busy host has them: one well, and one with errors and, since
# its firmware lacks the 64-bit group, a stuck counter.
add_busy_adapters() {
    echo mlx5_0 "$1" rate=200 bus=0000:3b:00.0 >$sim/new
    echo mlx5_1 "$1" firmware=1 rate=200 bus=0000:af:00.0 >$sim/new
    echo port_rcv_data=50000000000 {port,unicast}_rcv_packets=48828125 >$sim/mlx5_0/1/advance
    echo port_xmit_wait=5000000000 symbol_error=12 >$sim/mlx5_1/1/advance
    send mlx5_0 160 40 port_xmit_wait=20000
    send mlx5_1 20 190
}
