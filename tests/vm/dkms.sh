#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dkms.sh BUILD SERIES...: build what "make install-dkms" laid out in
# BUILD/dkms/root with DKMS, in private trees, and load the result in the guest.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

here=$(dirname "$(realpath "$0")")
build=$1
shift
work=$build/dkms
version=$(sed -n 's/^project(ibpma VERSION \([0-9.]*\).*/\1/p' "$here/../../userspace/CMakeLists.txt")

fail() {
    echo "dkms.sh: $1" >&2
    exit 1
}

# DKMS has no option for its settings' folder, nor for where it makes a signing key.
mkdir -p "$work"/{etc,tree}
sed "s|/etc/dkms|$work/etc|g; s|/var/lib/dkms|$work/tree|g" "$build/tools/dkms/usr/sbin/dkms" >"$work/dkms"
cat >"$work/etc/framework.conf" <<EOF
source_tree=$work/root/usr/src
install_tree=$work/root/lib/modules
sign_file=/nonexistent
EOF

use_kernel() {
    release=$(ls "$build/kernels/$1/lib/modules")
    headers=$build/kernels/$1/lib/modules/$release/build
    module=$work/tree/ibpma/$version/$release/$(uname -m)/module/ibpma.ko
}

dkms_build() {
    rm -rf "${work:?}/tree/ibpma/$version/$release"
    MAKEFLAGS='' bash "$work/dkms" build "ibpma/$version" -k "$release" --kernelsourcedir "$headers" >"$work/log" 2>&1
}

must_build() {
    dkms_build || fail "no module for $release: $(cat "$work/log" "$work/tree/ibpma/$version/build/make.log")"
}

must_refuse() {
    ! dkms_build || fail "built, in spite of: $1"
    grep -q "$1" "$work/tree/ibpma/$version/build/make.log" || fail "refused without saying: $1"
}

# A stand-in for a vendor's ib_core: the last kernel's own, but with the header
# field by which the build knows kernels that count optional counters per QP.
use_kernel "${*: -1}"
vendor=$work/vendor
mkdir -p "$vendor/include"
cp -rL "$headers"/../*-common/include/rdma "$vendor/include"
echo "MAKE[0]+=' IB_CORE_DIR=$vendor'" >"$work/etc/ibpma.conf"
must_refuse "must hold include/rdma/ib_verbs.h and Module.symvers"

sed -n 's|drivers/infiniband/core/ib_core\t|vendor_core\t|p' "$headers/Module.symvers" >"$vendor/Module.symvers"
sed -i s/IB_STAT_FLAG_OPTIONAL/IB_STAT_FLAG_ABSENT/ "$vendor/include/rdma/ib_verbs.h"
must_refuse "needs the RDMA statistics of Linux 5.16 or later"

sed -i s/IB_STAT_FLAG_ABSENT/IB_STAT_FLAG_OPTIONAL/ "$vendor/include/rdma/ib_verbs.h"
echo '/* bind_opcnt */' >>"$vendor/include/rdma/rdma_counter.h"
printf '#include <linux/module.h>\nMODULE_INFO(headers, "vendor");\n' >>"$vendor/include/rdma/ib_sysfs.h"
must_build
[[ $(modinfo -F depends "$module") == vendor_core ]] || fail "IB_CORE_DIR's symbols were not used"
[[ $(modinfo -F headers "$module") == vendor ]] || fail "IB_CORE_DIR's headers were not used"
cp "$module" "$work/later-$release.ko"
rm "$work/etc/ibpma.conf"

for series in "$@"; do
    use_kernel "$series"
    must_build
    [[ $(modinfo -F version "$module") == "$version" ]] || fail "the module's version is not $version"
    "$here/run.sh" "$series" "$here/dkms-guest.sh" "$module" "$work/root/lib/modprobe.d/ibpma.conf" \
        "$work/later-$release.ko"
    echo "DKMS builds for $release, and modprobe loads ibpma before a driver."
done
