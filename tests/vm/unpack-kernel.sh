#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# unpack-kernel.sh 6.1|6.12 DIR: put Debian's image, modules and headers of that
# series in DIR, as boot/vmlinuz-RELEASE and lib/modules/RELEASE/build.
set -euo pipefail

series=$1
target=$2
[[ $series == 6.1 ]] && metapackage=linux-headers-amd64 || metapackage=linux-headers-$series-amd64

kernel_dependencies() {
    apt-cache depends "$1" 2>/dev/null | awk '/Depends: linux-(headers|kbuild)-/ { print $2 }'
}

headers=$(kernel_dependencies "$metapackage" || true)
if [[ -z $headers ]]; then
    echo "apt does not know $metapackage: this needs Debian 12 on amd64, after apt-get update." >&2
    exit 1
fi
release=${headers#linux-headers-}
mapfile -t others < <(kernel_dependencies "$headers")
rm -rf "$target"
"$(dirname "$0")/../tools/unpack.sh" "$target" "linux-image-$release" "$headers" "${others[@]}"

# The packages expect to be under /usr/src.
modules=$target/lib/modules/$release
sed -i "s|/usr/src/|$target/usr/src/|" "$target/usr/src/$headers/Makefile"
ln -sfn "../../../usr/src/$headers" "$modules/build"
rm -f "$modules/source"
# Without it kbuild skips BTF, which would need pahole.
rm -f "$modules/build/vmlinux"

# The guest has no other hardware, and depmod reads every module that is left.
find "$modules/kernel/drivers" -mindepth 1 -maxdepth 1 \
    ! -name infiniband ! -name virtio ! -name char ! -name net -exec rm -r {} +
find "$modules/kernel/drivers/net" -mindepth 1 -maxdepth 1 -type d -exec rm -r {} +
rm -r "$modules/kernel/sound"
touch "$target/ready"
