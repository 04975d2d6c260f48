#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# unpack-kernel.sh SERIES DIR: put Debian's newest image, modules and headers of that series in DIR, as
# boot/vmlinuz-RELEASE and lib/modules/RELEASE/build. The series "arm64" is 6.12 for that CPU.
set -euo pipefail
tools=$(dirname "$0")/../../scripts
# shellcheck source=scripts/debian.sh
source "$tools/debian.sh"

series=$1
target=$2
architecture=amd64
case $series in
6.1) suites=(bookworm) ;;
# Debian 12 has it only among its security updates, which the host's apt may have no source of.
6.12) suites=(bookworm trixie) ;;
arm64) suites=(bookworm) series=6.12 architecture=arm64 ;;
*) suites=(trixie-backports) ;;
esac

newest() {
    apt-cache pkgnames "linux-headers-$1" | grep -oP '^linux-headers-\K\d+\.\d+\..*\d-'$architecture$ | sort -V | tail -n 1
}
dependencies() { apt-cache depends "$1" | awk -v pattern="$2" '$1 == "Depends:" && $2 ~ pattern { print $2 }'; }

for suite in "${suites[@]}"; do
    use_suite "$suite" $architecture
    ! release=$(newest "$series.") || break
done
if [[ -z $release && $suite == *-backports ]]; then
    release=$(newest "")
    echo "Debian's $suite no longer has Linux $series, so $release stands in for it."
elif [[ -z $release ]]; then
    echo "apt finds no Linux $series in Debian's ${suites[*]}. Give it a source of security updates." >&2
    exit 1
fi
headers=linux-headers-$release
mapfile -t packages < <(dependencies "$headers" '^linux-(headers|kbuild|base)-')
if [[ -n $(apt-cache pkgnames "linux-modules-$release") ]]; then
    packages+=("linux-binary-unsigned-$release" "linux-modules-$release")
else
    packages+=("linux-image-$release-unsigned")
fi
rm -rf "$target"
"$tools/unpack.sh" --suite "$suite" --arch $architecture "$target" "$headers" "${packages[@]}"
if [[ $architecture != amd64 ]]; then
    # kbuild's tools run on the host, and busybox in the guest.
    "$tools/unpack.sh" --suite "$suite" --arch amd64 "$target/kbuild" "$(dependencies "$headers" '^linux-kbuild-')"
    cp -a "$target"/kbuild/usr/lib "$target/usr"
    "$tools/unpack.sh" --suite "$suite" --arch $architecture "$target/busybox" busybox-static
fi

[[ -d $target/lib ]] || ln -s usr/lib "$target/lib"
modules=$target/lib/modules/$release
mkdir -p "$target/boot"
[[ -e $target/boot/vmlinuz-$release ]] || mv "$modules"/vmlinuz* "$target/boot/vmlinuz-$release"

# The packages expect to be under /usr/src.
sed -i "s|/usr/src/|$target/usr/src/|" "$target/usr/src/$headers/Makefile"
ln -sfn "$target/usr/src/$headers" "$modules/build"
rm -f "$modules/source"
# Without it kbuild skips BTF, which would need pahole.
rm -f "$modules/build/vmlinux"

# shellcheck disable=SC2016
[[ $suite == bookworm ]] || echo 'override PAHOLE_VERSION = $(CONFIG_PAHOLE_VERSION)' >>"$modules/build/.kernelvariables"
# Debian 12 has neither this kernel's compiler nor the libc that its kbuild needs, so both come with it.
if [[ $suite != bookworm && $host_suite == bookworm ]]; then
    compiler=$(dependencies "$headers" '^gcc-' | grep -oE 'gcc-[0-9]+')
    "$tools/unpack.sh" --suite trixie --whole "$target/toolchain" "$compiler" libelf1t64 libssl3t64
    libraries=$target/toolchain/usr/lib/x86_64-linux-gnu
    find "$target"/toolchain/usr/{bin,libexec} "$target"/usr/lib/linux-kbuild-* -type f -executable |
        while read -r program; do
            patchelf --print-interpreter "$program" &>/dev/null || continue
            patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
            patchelf --force-rpath --set-rpath "$libraries" "$program"
        done
    echo "override CROSS_COMPILE = $target/toolchain/usr/bin/x86_64-linux-gnu-" >>"$modules/build/.kernelvariables"
fi

# The guest has no other hardware, and depmod reads every module that is left.
find "$modules/kernel/drivers" -mindepth 1 -maxdepth 1 \
    ! -name infiniband ! -name virtio ! -name char ! -name net -exec rm -r {} +
find "$modules/kernel/drivers/net" -mindepth 1 -maxdepth 1 -type d -exec rm -r {} +
rm -r "$modules/kernel/sound"
touch "$target/ready"
