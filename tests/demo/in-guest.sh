#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set -euo pipefail
# shellcheck source=tests/demo/simulator.sh
source tests/demo/simulator.sh

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

# Under 2^32 words at a time, each step read before the next, as the module's polling does on a live link.
receive_200_gb() {
    for _ in {1..25}; do
        echo port_rcv_data=2000000000 | tee $sim/{stock0,wide0}/1/advance >/dev/null
        rdma statistic show link wide0/1 >/dev/null
    done
}

compare() {
    local ports=/sys/class/infiniband
    echo stock0 basic >$sim/new
    echo wide0 basic >$sim/new
    receive_200_gb
    echo "
Two adapters with 32-bit counters have each received 50000000000 words (200 GB).
The module serves wide0 and has been told to leave stock0 alone."
    show "cat $ports/stock0/ports/1/counters/port_rcv_data"
    show "cat $ports/wide0/ports/1/hw_counters/port_rcv_data"
    show "rdma statistic show link wide0/1 | grep -o 'port_rcv_data [0-9]*'"
    show "ibpma --counters port_rcv_data"
    show "build/bin/bandwidth"
    echo stock0 >$sim/delete
    echo wide0 >$sim/delete
}

compare_wait() {
    local port=/sys/class/infiniband/mlx5_0/ports/1
    echo mlx5_0 mlx5_core >$sim/new
    echo port_xmit_wait=5000000000 symbol_error=70000 >$sim/mlx5_0/1/advance
    echo port_xmit_wait=1000000 >$sim/mlx5_0/1/run
    echo "
On a current ConnectX it is wait and errors that stick. This simulated one is congested.
The module reads the adapter's own 64-bit group of them, and clears nothing."
    show "cat $port/counters/{port_xmit_wait,symbol_error}"
    show "cat $port/hw_counters/{port_xmit_wait,symbol_error}"
    show "sleep 1; cat $port/{counters,hw_counters}/port_xmit_wait"
    echo mlx5_0 >$sim/delete
}

vary_traffic() {
    for ((step = 0; ; step++)); do
        send mlx5_0 $((step % 24 < 16 ? 150 + RANDOM % 45 : 5)) $((20 + step % 24 * 7)) port_xmit_wait=$((RANDOM * 8))
        send mlx5_1 $((10 + RANDOM % 30)) $((170 + RANDOM % 25)) symbol_error=$((step % 20 < 2 ? 5 : 0))
        send hca0 $((step % 10 * 3)) $((30 - step % 10 * 3)) vl0_data=$((step % 10 * 1000000)) vl1_xmit_wait=900
        sleep 0.5
    done
}

modprobe ibpma exclude=stock0 lanes=1
modprobe ibpma_sim
compare
compare_wait

[[ -t 0 ]] || exit 0
read -rp $'\nWatch simulated traffic in "ibpma top"? [Y/n] ' answer
[[ $answer != [nN]* ]] || exit 0
add_busy_adapters
echo hca0 full rate=40 >$sim/new
vary_traffic &
ibpma top -i 500ms
kill $!
