#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# ib-core.sh RELEASE HEADERS [FOLDER]: print the build tree of the OFED whose ib_core that kernel loads, or
# nothing if it loads its own. If ibpma cannot be built for that ib_core, print why and fail.
# FOLDER, even if empty, is the answer, and is only checked.
PATH=$PATH:/usr/sbin:/sbin
release=$1
headers=$2

refuse() {
    echo "$1"
    exit 1
}

ofed_tree() {
    for tree in /usr/src/ofa_kernel/*/"$1"; do
        [ ! -f "$tree/Module.symvers" ] || { echo "$tree" && return; }
    done
    return 1
}

if [ $# -ge 3 ]; then
    folder=$3
elif ! needs=$(modinfo -k "$release" -F depends ib_core 2>/dev/null); then
    folder=$(ofed_tree "$release")
elif echo "$needs" | grep -qw mlx_compat; then
    # With weak updates, one build of OFED serves several kernels.
    built_for=$(modinfo -k "$release" -F vermagic ib_core | cut -d ' ' -f 1)
    folder=$(ofed_tree "$release" || ofed_tree "$built_for") ||
        refuse "Linux $release loads OFED's ib_core, whose headers are not in /usr/src/ofa_kernel/*/$built_for; install mlnx-ofa_kernel-devel or OFED's DKMS package"
else
    folder=
fi

if [ -n "$folder" ]; then
    for file in include/rdma/ib_verbs.h Module.symvers; do
        [ -f "$folder/$file" ] || refuse "IB_CORE_DIR=$folder must hold include/rdma/ib_verbs.h and Module.symvers"
    done
fi
exports() { grep -qsw "$1" "${folder:-$headers}/Module.symvers"; }
exports ib_register_client || refuse "${folder:-Linux $release} has no ib_core"
exports rdma_free_hw_stats_struct ||
    refuse "ibpma needs the RDMA statistics of Linux 5.16 or OFED 5.8, or later, which ${folder:-Linux $release} lacks"
echo "$folder"
