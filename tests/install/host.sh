# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Sourced in a scratch root: what happens to a host's kernels and OFED.
# shellcheck source=tests/install/strict.sh
source tests/install/strict.sh
# Signing would make a key, and is not ours to test.
echo sign_file=/nonexistent >>/etc/dkms/framework.conf

release_of() { ls "build/kernels/$1/lib/modules"; }
module_says() { modinfo -k "$1" -F "$2" ibpma; }
has_no_module() { [[ -z $(find "/lib/modules/$1" -name 'ibpma.ko*') ]]; }

# The files of a kernel's packages, with ib_core for its only module.
unpack_kernel() {
    local release from
    release=$(release_of "$1")
    from=$PWD/build/kernels/$1/lib/modules/$release
    mkdir -p "/lib/modules/$release/kernel"
    cp "$from"/kernel/drivers/infiniband/core/ib_core.ko* "/lib/modules/$release/kernel"
    cp "$from"/modules.{builtin,builtin.modinfo,order} "/lib/modules/$release"
    ln -s "$from/build" "/lib/modules/$release/build"
    depmod "$release"
}

# As the postinst of a kernel does, which fails if this does.
run_kernel_hooks() { runs run-parts --exit-on-error --arg="$1" --arg="/boot/vmlinuz-$1" /etc/kernel/postinst.d; }

# write_ofed VERSION SERIES [ROOT]: a stand-in for OFED's DKMS package. Like the real one it has an ib_core that needs
# mlx_compat, and leaves its headers in /usr/src/ofa_kernel when it is built. They are that kernel's own, but
# they mark a module that includes them, and their symbols belong to "vendor_core".
write_ofed() {
    local source=${3-}/usr/src/mlnx-ofed-kernel-$1
    mkdir -p "$source/include"
    cp -rL "build/kernels/$2"/usr/src/*-common/include/rdma "$source/include"
    printf '#include <linux/module.h>\nMODULE_INFO(ofed, "%s");\n' "$1" >>"$source/include/rdma/ib_pma.h"
    sed -n 's|drivers/infiniband/core/ib_core\t|vendor_core\t|p' "build/kernels/$2"/lib/modules/*/build/Module.symvers \
        >"$source/symbols"
    printf '0x%08x\tofed_version\tvendor_core\tEXPORT_SYMBOL\t\n' "${1//./}" >>"$source/symbols"
    echo 'obj-m := ib_core.o' >"$source/Kbuild"
    printf '#include <linux/module.h>\nMODULE_LICENSE("GPL");\nMODULE_INFO(depends, "mlx_compat");\nMODULE_VERSION("%s");\n' \
        "$1" >"$source/ib_core.c"
    install /dev/stdin "$source/keep-headers" <<'EOF'
#!/bin/sh -e
rm -rf "$1"
mkdir -p "$1"
cp -r include "$1"
cp symbols "$1/Module.symvers"
EOF
    cat >"$source/dkms.conf" <<EOF
PACKAGE_NAME=mlnx-ofed-kernel
PACKAGE_VERSION=$1
BUILT_MODULE_NAME[0]=ib_core
DEST_MODULE_LOCATION[0]=/updates/dkms
POST_BUILD="keep-headers /usr/src/ofa_kernel/\$arch/\$kernelver"
AUTOINSTALL=yes
EOF
}

add_ofed() { write_ofed "$@" && runs dkms add "mlnx-ofed-kernel/$1"; }

our_files() { find /etc /usr /var/lib -iname '*ibpma*' ! -path '/var/lib/dpkg/triggers/*'; }
