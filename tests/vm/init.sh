#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=dash
# The initramfs: the host's files, or a folder of them, become the root, with changes kept in memory.
set -e
/bin/busybox --install -s /bin

for module in /modules/*.ko; do
    [ ! -e "$module" ] || insmod "$module"
done

mkdir /host /job /changes /new
mount -t 9p -o trans=virtio,version=9p2000.L job /job
root=$(cat /job/root)
mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /host
mount -t tmpfs -o mode=755 tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o "lowerdir=/host$root,upperdir=/changes/upper,workdir=/changes/work" overlay /new

cd /new
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t debugfs debugfs sys/kernel/debug
mount -t devtmpfs devtmpfs dev
mount -t tmpfs -o mode=755 tmpfs run
mkdir -p run/job dev/pts dev/shm lib/modules etc/modprobe.d lib/modprobe.d
mount -o move /job run/job

if [ -n "$root" ] && [ -x lib/systemd/systemd ]; then
    mkdir -p run/systemd/system/multi-user.target.wants
    cat >run/systemd/system/job.service <<EOF
[Unit]
After=multi-user.target
FailureAction=reboot-immediate
[Service]
ExecStart=/bin/bash /run/job/guest.sh
EOF
    ln -s ../job.service run/systemd/system/multi-user.target.wants
    exec switch_root /new /lib/systemd/systemd --unit=multi-user.target
fi

mount -t devpts devpts dev/pts
[ -n "$root" ] || mount -o bind "/new$(cat run/job/kernel)/lib/modules" lib/modules
# Empty, to keep out the host's module options.
mount -t tmpfs tmpfs etc/modprobe.d
mount -t tmpfs tmpfs lib/modprobe.d

ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up
exec switch_root /new /bin/bash /run/job/guest.sh
