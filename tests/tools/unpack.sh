#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# unpack.sh DIR PACKAGE...: put Debian packages in DIR without installing them,
# for those whose installation would start a server or change how the host boots.
set -euo pipefail

target=$1
shift
[[ ! -d $target ]] || exit 0

rm -rf "$target.partial"
mkdir -p "$target.partial/root"
echo "Unpacking into $target: $*"
(
    cd "$target.partial"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"
    for package in *.deb; do
        dpkg-deb -x "$package" root
    done
)
mv "$target.partial/root" "$target"
rm -r "$target.partial"
