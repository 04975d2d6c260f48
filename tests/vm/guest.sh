#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Process 1 in the guest, or a service of its systemd: runs the job that run.sh left in /run/job. If this
# script ends early the guest stops, and run.sh finds no status.
set -e
job=/run/job
: >$job/booted
# shellcheck source=/dev/null
source $job/settings
: "${release:?}" "${directory:?}" "${command:?}"
export PATH=$PATH:/usr/sbin:/sbin HOME=/root IBPMA_GUEST_MODULES=/lib/modules/$release/extra

# Short MAD queues make a simulated port quick to add.
if (($$ == 1)); then
    modprobe ib_core send_queue_size=64 recv_queue_size=64
    modprobe -a ib_umad ib_uverbs
fi

cd "$directory"
set +e
if [[ -n ${terminal_size-} ]]; then
    exec <>/dev/ttyS1 # held open, since a terminal forgets its size when closed
    # shellcheck disable=SC2086
    stty sane 115200 $terminal_size
    setsid --ctty --wait "${command[@]}" >&0 2>&0
    status=$?
else
    set -o pipefail
    { "${command[@]}" </dev/null 2>&3 3>&- | cat >>$job/out; } 3>&1 | cat >>$job/err
    status=$?
fi

echo "$status $(</proc/sys/kernel/tainted)" >$job/status
exec busybox reboot -f
