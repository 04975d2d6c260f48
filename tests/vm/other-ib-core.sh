#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# other-ib-core.sh SERIES DIR: build the module in DIR against headers that differ from that kernel's, and see
# that it refuses to load there. The symbols' versions are the kernel's own, so only the module can notice.
set -euo pipefail
cd "$(dirname "$0")/../.."
series=$1
work=$2
headers=$(echo "$PWD/build/kernels/$series"/lib/modules/*/build)

declare -A edits=(
    [one-more-operation]='s/^struct ib_device_ops {/& void *more;/'
    [operations-moved]='s/^\tint (\*get_hw_stats)/void *more; &/; /^\tvoid (\*iw_add_ref)/d'
    [larger-device]='s/^\tu32 *index;/u64 more; &/'
)
for name in "${!edits[@]}"; do
    mkdir -p "$work/$name/include/rdma"
    sed "${edits[$name]}" "build/kernels/$series"/usr/src/*-common/include/rdma/ib_verbs.h \
        >"$work/$name/include/rdma/ib_verbs.h"
    sed -n 's|drivers/infiniband/core/ib_core\t|other_core\t|p' "$headers/Module.symvers" >"$work/$name/Module.symvers"
    make -s kmod BUILD="$work/$name" KDIR="$headers" IB_CORE_DIR="$work/$name" &>"$work/$name/log" ||
        { cat "$work/$name/log" >&2 && exit 1; }
done

# shellcheck disable=SC2016
tests/vm/run.sh "$series" bash -ec '
    modprobe -a ibpma_sim mlx5_ib
    echo mlx5_0 mlx5_ib >/sys/kernel/debug/ibpma_sim/new
    for module; do
        dmesg --clear
        if insmod "$module" 2>/dev/null || ! dmesg | grep -q "built for another ib_core.*sudo ibpma-rebuild"; then
            echo "$module was not refused with the cure." >&2
            exit 1
        fi
    done
    modprobe ibpma' - "$work"/*/kmod/*/ibpma.ko
echo "Each of ${#edits[@]} modules for another ib_core refuses to load, and names the cure."
