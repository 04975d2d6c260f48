#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# build-deb.sh VERSION MAINTAINER BUILD: make the Debian packages in BUILD/packages.
set -euo pipefail

version=$1
maintainer=$2
build=$3
packaging=$(dirname "$(realpath "$0")")
IBPMA_SOURCE=$(realpath "$packaging/../..")
export IBPMA_SOURCE IBPMA_VERSION=$version

# dpkg-buildpackage wants debian/ at the top of a tree, and writes beside that tree.
rm -rf "$build/deb" "$build"/packages/*.deb
mkdir -p "$build/deb/ibpma" "$build/packages"
cd "$build/deb/ibpma"
cp -r "$packaging/debian" .
cp "$IBPMA_SOURCE/COPYING" debian/copyright
{ echo "Maintainer: $maintainer" && cat "$packaging/debian/control"; } >debian/control
cat >debian/changelog <<EOF
ibpma ($version) unstable; urgency=medium

  * Built from the source tree.

 -- $maintainer  $(date -R)
EOF

make -C "$IBPMA_SOURCE"
if ! MAKEFLAGS='' dpkg-buildpackage --build=binary --no-sign >../log 2>&1; then
    cat ../log >&2
    exit 1
fi
mv ../*.deb "$build/packages"
ls "$build"/packages/*.deb
