#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# archive.sh VERSION BUILT LIBRARIES ARCHIVE: pack what CMake built, laid out for /usr/local.
set -euo pipefail
cd "$(dirname "$0")/../../.."
umask 022

version=$1
built=$2
libraries=$3
archive=$4
stage=${libraries%/*}/stage
folder=$stage/$(basename "$archive" .tar.gz)

rm -rf "$stage"
DESTDIR=$stage cmake --install "$built" --prefix /usr/local --component common >/dev/null
mv "$stage/usr/local" "$folder"
rm -r "$folder/share/man/man3"
install -D "$built/packaging/dist/ibpma_portable" "$folder/bin/ibpma"
install -D -m 644 -t "$folder/share/doc/ibpma/licences" COPYING "$libraries"/notices/*
install -D -m 644 -t "$folder/share/ibpma/kubernetes" userspace/packaging/kubernetes/*
sed -i "s|image: localhost/ibpma$|&:$version|" "$folder/share/ibpma/kubernetes/daemonset.yaml"
# Under /usr, since /lib is a link, over which a folder cannot be copied.
MAKEFLAGS='' make -s install-dkms DESTDIR="$folder/share/ibpma/dkms" MODPROBE_DIR=/usr/lib/modprobe.d

mkdir -p "${archive%/*}"
tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner -czf "$archive" "${folder##*/}"
echo "$archive"
