#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# fresh-root.sh FOLDER: make a minimal Debian 12 there, and as a user with sudo run the README's commands on
# a clone of the last commit.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

root=$1
checkout=$(realpath "$(dirname "$0")/../..")
if ((EUID != 0)); then
    echo "fresh-root.sh: debootstrap and chroot need root." >&2
    exit 1
fi

rm -rf --one-file-system "$root"
debootstrap --variant=minbase --include=make,git,sudo bookworm "$root" >"$root.log"
sed -i 'p; s|/debian bookworm|/debian-security bookworm-security|' "$root/etc/apt/sources.list"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # start no service
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
chroot "$root" useradd --create-home user
git clone -q "file://$checkout" "$root/home/user/ibpma"
chroot "$root" chown -R user: /home/user

# The mounts, and any process that is left, go with the namespaces.
unshare --mount --pid --fork chroot "$root" sh -ec '
    mount -t proc proc /proc
    mount -t devpts -o ptmxmode=666 devpts /dev/pts
    exec su - user -c ibpma/tests/install/as-newcomer.sh' </dev/null
rm -rf --one-file-system "$root"
