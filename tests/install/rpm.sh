#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rpm.sh VERSION LATER: in a scratch root, install the RPMs, upgrade to the rebuild of them in the folder LATER,
# and remove them. The root is Debian, whose packages rpm does not know, so it checks no dependency.
# shellcheck source=tests/install/host.sh
source tests/install/host.sh
version=$1
release=$(release_of 6.1)
names=(ibpma ibpma-dkms libibpma libibpma-devel)
rpm() { command rpm --dbpath /var/lib/rpm "$@"; }

expect_installed() {
    [[ $(rpm -q --qf '%{VERSION}-%{RELEASE}\n' "${names[@]}" | uniq) == "$version-$1" ]]
    runs rpm -V --nodeps "${names[@]}"
    [[ $(ibpma --version) == "ibpma $version" && $(module_says "$release" version) == "$version" ]]
    [[ $(dkms status ibpma) == "ibpma/$version, $release, x86_64: installed" ]]
    [[ -d /var/lib/ibpma && -f /usr/lib64/libibpma.so && -f /usr/include/ibpma/ibpma.hpp ]]
    [[ $(systemctl is-enabled ibpma-exporter || true) == "$2" ]]
}

unpack_kernel 6.1
mkdir -p /etc/systemd/system-preset
echo 'disable *' >/etc/systemd/system-preset/00-as-on-rhel.preset
runs rpm -i --nodeps build/packages/*.rpm
expect_installed 1 disabled

runs systemctl enable ibpma-exporter
runs rpm -U --nodeps "$2"/*.rpm
expect_installed 1.1 enabled

# A package that holds OFED's folder sets the trigger off.
add_ofed 25.10 6.1
runs dkms install mlnx-ofed-kernel/25.10 -k "$release"
printf '%s\n' "Name: mlnx-ofa_kernel-devel" "Version: 25.10" "Release: 1" "Summary: stand-in" "License: none" \
    "BuildArch: noarch" "%description" "%install" "mkdir -p %{buildroot}/usr/src/ofa_kernel/x86_64" "%files" \
    /usr/src/ofa_kernel >"$work/ofed.spec"
runs rpmbuild -bb --define "_topdir $work" --define "__os_install_post %{nil}" "$work/ofed.spec"
runs rpm -i --nodeps "$work"/RPMS/noarch/*.rpm
[[ $(module_says "$release" ofed | sort -u) == 25.10 ]]

runs rpm -e --nodeps "${names[@]}"
our_files >"$out"
[[ ! -s $out ]]
echo "The RPMs install, upgrade, follow OFED, and leave nothing."
