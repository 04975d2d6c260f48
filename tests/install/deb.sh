#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# deb.sh VERSION SERIES: in a scratch root, install the packages, and leave it ready to boot that kernel.
# shellcheck source=tests/install/host.sh
source tests/install/host.sh
release=$(release_of "$2")

unpack_kernel "$2"
runs dpkg -i build/packages/*.deb
[[ $(ibpma --version) == "ibpma $1" && $(module_says "$release" version) == "$1" ]]
[[ $(module_says "$release" depends) == ib_core ]]
[[ -d /var/lib/ibpma ]]
fails systemctl is-enabled ibpma-exporter
said disabled
fails systemctl is-enabled ibpma-fabric-exporter
said disabled

runs systemctl enable ibpma-exporter
echo 'ARGS="--listen :9416"' >/etc/default/ibpma-exporter
# The simulator stands for an adapter's driver. Nothing names ibpma but the package's own files.
cp "build/sim/$release/ibpma_sim.ko" "/lib/modules/$release/kernel"
cp "build/kernels/$2/lib/modules/$release"/kernel/drivers/infiniband/core/ib_umad.ko* "/lib/modules/$release/kernel"
depmod "$release"
echo ibpma_sim >/etc/modules-load.d/driver.conf
# A first boot would ask questions, and a console's login would wait for udev.
runs systemd-machine-id-setup
runs systemctl mask getty.target
mkdir -p /opt/tests
cp tests/install/{strict,systemd}.sh /opt/tests
