#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# upgrade.sh VERSION RELEASED ARCHIVE: in a scratch root, go from the packages and the example that were built in the
# checkout RELEASED to today's packages; then install, upgrade and remove OFED; then purge. Last,
# go from the released module's source to the archive's, and out again.
# shellcheck source=tests/install/host.sh
source tests/install/host.sh
version=$1
released=$2
archive=$3
release=$(release_of 6.1)

ofed_package() {
    local tree=$work/ofed-$1
    write_ofed "$1" 6.1 "$tree"
    mkdir "$tree/DEBIAN" "$tree/usr/src/ofa_kernel"
    printf '%s\n' "Package: mlnx-ofed-kernel-dkms" "Version: $1" "Architecture: all" "Maintainer: none" \
        "Description: stand-in" >"$tree/DEBIAN/control"
    printf '#!/bin/sh\ndkms install mlnx-ofed-kernel/%s -k %s\n' "$1" "$release" | install /dev/stdin "$tree/DEBIAN/postinst"
    printf '#!/bin/sh\ndkms remove mlnx-ofed-kernel/%s --all\n' "$1" | install /dev/stdin "$tree/DEBIAN/prerm"
    runs dpkg-deb -Znone -b "$tree" "$tree.deb"
}

unpack_kernel 6.1
touch "/boot/vmlinuz-$release"
runs dpkg -i "$released"/build/packages/*.deb
old=$(module_says "$release" version)
dpkg --compare-versions "$old" lt "$version"
runs systemctl enable ibpma-exporter
echo "options ibpma clear=all" >/etc/modprobe.d/ibpma-clear.conf

runs dpkg -i build/packages/*.deb
[[ $(ibpma --version) == "ibpma $version" && $(module_says "$release" version) == "$version" ]]
[[ $(dkms status) == "ibpma/$version, $release, x86_64: installed" && ! -e /usr/src/ibpma-$old ]]
runs systemctl is-enabled ibpma-exporter
[[ $(modprobe -c -S "$release" | grep -E '^(options|softdep) .*ibpma' | xargs) == \
    "options ibpma clear=all softdep ib_core post: ibpma" ]]
# A program that was built for the old library keeps it.
runs env LD_PRELOAD=libibpma.so.0 LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu ldd -r "$released/build/bin/bandwidth"
[[ $(realpath /usr/lib/x86_64-linux-gnu/libibpma.so.0) == *.so.$old && $(<"$out") != *undefined* ]]
echo "The packages of $old upgrade to $version."

for ofed in 25.04 25.10; do
    ofed_package $ofed
    runs dpkg -i "$work/ofed-$ofed.deb"
    [[ $(module_says "$release" ofed | sort -u) == "$ofed" ]]
done
runs dpkg -r mlnx-ofed-kernel-dkms
[[ $(module_says "$release" depends) == ib_core ]]
echo "The module follows OFED's package as it comes, changes and goes."

runs dpkg -r ibpma-dkms
run_kernel_hooks "$release"
has_no_module "$release"
runs systemctl disable ibpma-exporter
runs dpkg -P ibpma ibpma-dkms libibpma0 libibpma1 libibpma-dev
[[ $(our_files) == /etc/modprobe.d/ibpma-clear.conf ]]
echo "Purging leaves only the administrator's own file."

# The commands that follow that comment in the manual.
as_in_the_manual() {
    sed -n "/^\.\. $1\$/,/^[A-Z]/s/^    sudo //p" Documentation/install.rst >"$work/commands"
    [[ -s $work/commands ]]
    runs env -C "$work" bash -ex commands
}
rm /etc/modprobe.d/ibpma-clear.conf
runs make -C "$released" install-dkms DESTDIR=
runs dkms add "ibpma/$old"
cp "$archive" "$work"
mkdir -p /usr/local
PATH=$PATH:/usr/local/bin
as_in_the_manual "install the archive"
[[ $(dkms status) == "ibpma/$version, $release, x86_64: installed" ]]
runs systemctl enable ibpma-exporter
runs systemctl disable ibpma-exporter
as_in_the_manual "remove the archive"
our_files >"$out"
[[ ! -s $out ]]
echo "The archive installs and goes as the manual says."
