#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set -euo pipefail
# shellcheck source=tests/demo/simulator.sh
source tests/demo/simulator.sh

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

compare() {
    local port=/sys/class/infiniband/mlx5_0/ports/1
    echo mlx5_0 mlx5_ib >$sim/new
    echo port_rcv_data=50000000000 port_xmit_wait=5000000000 >$sim/mlx5_0/1/advance
    echo "
This is Debian's own mlx5_ib, above simulated firmware, and the module has no parameter set.
The port has waited for 5000000000 ticks. The stock counter stuck at 32 bits; the module's did not."
    show "cat $port/counters/port_xmit_wait"
    show "cat $port/hw_counters/pma_port_xmit_wait"
    echo "
It has also received 50000000000 words (200 GB), which all three ways of reading agree on."
    show "cat $port/hw_counters/pma_port_rcv_data"
    show "rdma statistic show link mlx5_0/1 | grep -o 'pma_port_rcv_data [0-9]*'"
    show "ibpma --counters port_rcv_data,port_xmit_wait"
    show "build/bin/bandwidth"
    echo mlx5_0 >$sim/delete
}

vary_traffic() {
    for ((step = 0; ; step++)); do
        send mlx5_0 $((step % 24 < 16 ? 150 + RANDOM % 45 : 5)) $((20 + step % 24 * 7)) port_xmit_wait=$((RANDOM * 8))
        send mlx5_1 $((10 + RANDOM % 30)) $((170 + RANDOM % 25)) symbol_error=$((step % 20 < 2 ? 5 : 0))
        send hca0 $((step % 10 * 3)) $((30 - step % 10 * 3))
        sleep 0.5
    done
}

modprobe -a ibpma ibpma_sim mlx5_ib
compare

[[ -t 0 ]] || exit 0
read -rp $'\nWatch simulated traffic in "ibpma top"? [Y/n] ' answer
[[ $answer != [nN]* ]] || exit 0
add_busy_adapters mlx5_ib
echo hca0 full rate=40 >$sim/new
vary_traffic &
ibpma top -i 500ms
kill $!
