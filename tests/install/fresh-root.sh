#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# fresh-root.sh SUITE FOLDER: make a minimal Debian there, and as a user with sudo run the README's commands on
# a clone of the last commit. As debootstrap leaves it, it has no source of security updates.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

suite=$1
root=$2
checkout=$(realpath "$(dirname "$0")/../..")
if ((EUID != 0)); then
    echo "fresh-root.sh: debootstrap and chroot need root." >&2
    exit 1
fi

rm -rf --one-file-system "$root"
mkdir -p "$root"
debootstrap --variant=minbase --include=make,git,sudo "$suite" "$root" >"$root.log"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # start no service
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
chroot "$root" useradd --create-home user
git clone -q "file://$checkout" "$root/home/user/ibpma"
chroot "$root" chown -R user: /home/user

# The mounts, and any process that is left, go with the namespaces.
# Not chroot, inside which the kernel refuses the user namespaces that the scratch roots need. The variable
# keeps packages from applying their sysctls to the host.
# shellcheck disable=SC2016
container=fresh-root unshare --mount --pid --fork sh -ec '
    mount --bind "$0" "$0"
    cd "$0"
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount -t devpts -o ptmxmode=666 devpts dev/pts
    mount -t tmpfs tmpfs dev/shm
    pivot_root . mnt
    umount -l /mnt
    exec su - user -c ibpma/tests/install/as-newcomer.sh' "$root" </dev/null
rm -rf --one-file-system "$root"
