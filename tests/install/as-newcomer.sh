#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Run by fresh-root.sh, in a root that is thrown away: it installs and purges packages.
set -euo pipefail
trap 'echo "as-newcomer.sh: failed: $BASH_COMMAND" >&2' ERR
cd "$(dirname "$0")/../.."

apt_get() { sudo DEBIAN_FRONTEND=noninteractive apt-get -qq -y "$@"; }
our_files() { sudo find / -xdev \( -path /home -o -path /tmp -o -path /var/cache \) -prune -o -iname '*ibpma*' -print; }
in_initramfs() { sudo lsinitramfs /boot/initrd.img-* | grep -cE '/ibpma\.(ko|conf)' || true; }

make demo
make test

make deb
apt_get install --no-install-recommends linux-image-amd64 linux-headers-amd64 initramfs-tools
# As on a host that boots over InfiniBand.
echo ib_core | sudo tee -a /etc/initramfs-tools/modules
apt_get install ./build/packages/*.deb
ibpma doctor
[[ $(sudo modprobe --show-depends -S "$(ls /lib/modules)" mlx5_ib | grep -oE 'ib_core|ibpma|mlx5_ib' | awk '!seen[$0]++' | xargs) == \
    "ib_core ibpma mlx5_ib" ]]
[[ $(in_initramfs) == 2 ]]

apt_get purge ibpma ibpma-dkms libibpma1 libibpma-dev
[[ -z $(our_files) && $(in_initramfs) == 0 ]]
echo "The README's commands work in a fresh root, and purging leaves nothing."
