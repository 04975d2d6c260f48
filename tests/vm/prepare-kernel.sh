#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# prepare-kernel.sh DIR: make the kernel in DIR ready for run.sh. Our modules
# become known to modprobe, and DIR/initramfs can mount the host's files.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

kernel=$1
release=$(ls "$kernel/lib/modules")
build=$(realpath "$kernel/../..")

mkdir -p "$kernel/lib/modules/$release/extra"
ln -sf "$build/kmod/$release/ibpma.ko" "$build/sim/$release/ibpma_sim.ko" "$kernel/lib/modules/$release/extra"
depmod -b "$kernel" "$release"

root=$kernel/initramfs.d
rm -rf "$root"
mkdir -p "$root"/{bin,modules}
[[ -d $kernel/busybox ]] && busybox=$kernel/busybox/bin/busybox || busybox=/bin/busybox
cp "$busybox" "$root/bin"
cp "$(dirname "$0")/init.sh" "$root/init"

# Numbered, so that they load in this order.
number=10
modprobe -C /dev/null -d "$kernel" -S "$release" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
        xz -dcf "$module" >"$root/modules/$number.ko"
        ((++number))
    done

(cd "$root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$kernel/initramfs.partial"
mv "$kernel/initramfs.partial" "$kernel/initramfs"
rm -r "$root"
