#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# build-kernel.sh TARBALL DIR: build kernel.config into DIR, laid out as
# unpack-kernel.sh lays out a stock kernel.
set -euo pipefail

tarball=$1
target=$2
config=$(realpath "$(dirname "$0")/kernel.config")
source=$target/source

if [[ ! -d $source ]]; then
    mkdir -p "$source.partial"
    tar -C "$source.partial" --strip-components=1 -xf "$tarball"
    mv "$source.partial" "$source"
fi
# ib_core takes a plane's subdev_lock under its parent's. lockdep would take the two for one, and turn itself off.
sed -i 's/mutex_lock(&ib_dev->subdev_lock)/mutex_lock_nested(\&ib_dev->subdev_lock, !!ib_dev->parent)/' \
    "$source/drivers/infiniband/core/device.c"
kbuild() { make -s -C "$source" -j "$(nproc)" LOCALVERSION=-debug "$@"; }

kbuild KCONFIG_ALLCONFIG="$config" allnoconfig
if grep '^CONFIG_' "$config" | grep -vxFf "$source/.config" >&2; then
    echo "The kernel's configuration dropped the options above." >&2
    exit 1
fi
echo "Building the debug kernel in $source"
kbuild bzImage modules
kbuild INSTALL_MOD_PATH="$target" modules_install
rm -r "$target"/lib/modules/*/kernel/drivers/net/ethernet
install -D "$source/arch/x86/boot/bzImage" "$target/boot/vmlinuz-$(kbuild kernelrelease)"
touch "$target/ready"
