#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dkms.sh VERSION: in a scratch root that "make install-dkms" wrote to, take the module through
# upgrades of the kernel and of OFED.
# shellcheck source=tests/install/host.sh
source tests/install/host.sh
version=$1
release=$(release_of 6.1)
tree=/usr/src/ofa_kernel/x86_64/$release
find_ib_core=/usr/src/ibpma-$version/ib-core.sh

echo "A new kernel gets OFED first, and then a module for OFED."
add_ofed 25.04 6.1
unpack_kernel 6.1
run_kernel_hooks "$release"
said "ibpma is built for Linux $release and $tree."
[[ $(module_says "$release" depends) == vendor_core && $(module_says "$release" ofed | sort -u) == 25.04 ]]
[[ $(module_says "$release" version) == "$version" ]]
runs /usr/lib/kernel/install.d/41-ibpma.install add "$release"
said "ibpma is up to date for Linux $release."

echo "After an upgrade of OFED, ibpma-rebuild follows it."
runs dkms remove mlnx-ofed-kernel/25.04 --all
add_ofed 25.10 6.1
runs dkms install mlnx-ofed-kernel/25.10 -k "$release"
runs ibpma-rebuild
[[ $(module_says "$release" ofed | sort -u) == 25.10 ]]

echo "A kernel that borrows another's OFED gets that one's headers."
mkdir -p /lib/modules/6.1.0-weak/weak-updates
ln -s "$(modinfo -k "$release" -n ib_core)" /lib/modules/6.1.0-weak/weak-updates
depmod 6.1.0-weak 2>/dev/null
[[ $("$find_ib_core" 6.1.0-weak /nonexistent) == "$tree" ]]
rm -r /lib/modules/6.1.0-weak

echo "What cannot be built for is skipped with a message, and keeps no old module."
skipped() {
    run_kernel_hooks "$1"
    said "ibpma is skipped for Linux $1: $2"
    has_no_module "$1"
    fails ibpma-rebuild "$1"
}
mv "$tree" /tmp/tree
skipped "$release" "Linux $release loads OFED's ib_core, whose headers are not in"
cp -r /tmp/tree "$tree"
sed -i /rdma_free_hw_stats_struct/d "$tree/Module.symvers"
skipped "$release" "ibpma needs the RDMA statistics of Linux 5.16 or OFED 5.8, or later, which $tree lacks"
cp /tmp/tree/Module.symvers "$tree"
echo '#include "a change that nobody foresaw"' >"$tree/include/rdma/ib_verbs.h"
skipped "$release" "the build failed; see /var/lib/dkms/ibpma/$version/build/make.log"
grep -q 'nobody foresaw' "/var/lib/dkms/ibpma/$version/build/make.log"

echo "Without the hook, DKMS by itself builds after OFED."
runs dkms remove mlnx-ofed-kernel/25.10 -k "$release"
rm -r "$tree" /usr/src/mlnx-ofed-kernel-25.10
runs dkms remove mlnx-ofed-kernel/25.10 --all || true
add_ofed 26.01 6.1
chmod -x /etc/kernel/postinst.d/dkms-ibpma
run_kernel_hooks "$release"
[[ $(module_says "$release" ofed | sort -u) == 26.01 ]]
chmod +x /etc/kernel/postinst.d/dkms-ibpma

echo "The headers that a removed OFED leaves are not used, unless /etc/dkms/ibpma.conf names them."
runs dkms remove mlnx-ofed-kernel/26.01 --all
depmod "$release"
[[ -f $tree/Module.symvers && -z $("$find_ib_core" "$release" "/lib/modules/$release/build") ]]
echo "MAKE[0]+=' IB_CORE_DIR=/opt/vendor'" >/etc/dkms/ibpma.conf
skipped "$release" "the build failed"
grep -q 'IB_CORE_DIR=/opt/vendor must hold include/rdma/ib_verbs.h and Module.symvers' \
    "/var/lib/dkms/ibpma/$version/build/make.log"
rm -r /etc/dkms/ibpma.conf "/lib/modules/$release"

echo "A kernel with no headers, or with no RDMA, is skipped."
mkdir -p /lib/modules/6.1.0-cloud
skipped 6.1.0-cloud "its headers are not installed"
mkdir -p /lib/modules/6.1.0-cloud/build/include
touch /lib/modules/6.1.0-cloud/build/Module.symvers
skipped 6.1.0-cloud "Linux 6.1.0-cloud has no ib_core"

echo "A kernel with its own ib_core gets a module for that, also in an initramfs that has ib_core."
unpack_kernel 6.1
printf '#!/bin/sh\necho lib/modules/kernel/ib_core.ko\n' | install /dev/stdin /usr/bin/lsinitramfs
printf '#!/bin/sh\necho "initramfs: $*"\n' | install /dev/stdin /usr/sbin/update-initramfs
runs run-parts --exit-on-error --arg="$release" /etc/kernel/header_postinst.d
said "initramfs: -u -k $release"
[[ $(module_says "$release" depends) == ib_core ]]
