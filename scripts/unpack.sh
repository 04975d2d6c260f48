#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# unpack.sh [--suite SUITE] [--arch ARCHITECTURE] [--whole] DIR PACKAGE...: put Debian packages in DIR without
# installing them, for those of another release and those whose installation would start a server or change
# how the host boots. --whole adds all that they depend on, laid out as a root for in-root.sh.
set -euo pipefail
# shellcheck source=scripts/debian.sh
source "$(dirname "$0")/debian.sh"

suite=$host_suite
architecture=
whole=
while [[ $1 == --* ]]; do
    case $1 in
    --suite) suite=$2 && shift ;;
    --arch) architecture=$2 && shift ;;
    --whole) whole=yes ;;
    *) echo "unpack.sh: no option $1" >&2 && exit 2 ;;
    esac
    shift
done
target=$1
shift
[[ ! -d $target ]] || exit 0

echo "Unpacking into $target: $*"
use_suite "$suite" "$architecture"
packages=("$@")
if [[ -n $whole ]]; then
    names=$(apt-get --simulate install "$@" | awk '$1 == "Inst" { print $2 }')
    mapfile -t packages <<<"$names"
fi

rm -rf "$target.partial"
mkdir -p "$target.partial/root"
(
    cd "$target.partial"
    apt-get -qq download "${packages[@]}"
    if [[ -n $whole ]]; then
        for folder in bin lib lib64 sbin; do
            mkdir -p root/usr/$folder
            ln -s usr/$folder root
        done
        mkdir -p root/var/lib/dpkg/{info,updates}
        for package in *.deb; do
            printf '%s\n' "$(dpkg-deb -f "$package")" "Status: install ok installed" ""
            : >"root/var/lib/dpkg/info/${package%%_*}.list"
        done >root/var/lib/dpkg/status
    fi
    # shellcheck disable=SC2016
    printf '%s\n' *.deb | xargs -P "$(nproc)" -n 1 bash -o pipefail -c \
        'dpkg-deb --fsys-tarfile "./$0" | tar -x --keep-directory-symlink --no-same-owner -C root'
)
mv "$target.partial/root" "$target"
rm -r "$target.partial"
