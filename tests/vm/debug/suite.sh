#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# suite.sh PROGRAM...: in the debug guest, run tests and then look for leaks.
set -euo pipefail

# Start afresh: what leaked during boot is not ours.
echo scan >/sys/kernel/debug/kmemleak
echo clear >/sys/kernel/debug/kmemleak

# This kernel lacks veth, traffic control, UTS namespaces and ethtool's netlink, which only tests of the reader need.
export GTEST_FILTER=${GTEST_FILTER:--RealRxe.*:HeldRxe.*:Verdict.ANewPod*:Verdict.OnEthernet*}
for program in "$@"; do
    "$program" --gtest_brief=1
done
[[ ! -d /sys/module/mlx5_ib ]] || rmmod mlx5_ib
rmmod ibpma_sim

# kmemleak reports an object once it is 5 s old and unchanged between two scans.
for _ in 1 2 3; do
    sleep 3
    echo scan >/sys/kernel/debug/kmemleak
done
if grep '' /sys/kernel/debug/kmemleak; then
    echo "The kernel leaked the memory above." >&2
    exit 1
fi
if ! grep -q 'debug_locks: *1' /proc/lockdep_stats; then
    echo "lockdep turned itself off." >&2
    exit 1
fi
echo "KASAN, lockdep and kmemleak found nothing."
