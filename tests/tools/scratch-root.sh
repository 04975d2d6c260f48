#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# scratch-root.sh SUITE[:ARCHITECTURE] DIR PACKAGE...: make a small Debian in DIR for in-root.sh. It takes seconds and no
# privilege, because the packages are only unpacked, though dpkg there takes them as installed.
set -euo pipefail

IFS=: read -r suite architecture <<<"$1"
root=$2
shift 2
[[ ! -d $root ]] || exit 0
rm -rf "$root.new"
"$(dirname "$0")/../../scripts/unpack.sh" --suite "$suite" --arch "$architecture" --whole "$root.new" \
    base-files bash coreutils dash debianutils diffutils dpkg findutils grep gzip init-system-helpers libc-bin \
    mawk ncurses-base sed sysvinit-utils util-linux xz-utils "$@"

cd "$root.new"
mkdir -p lib/modules
ln -s mawk usr/bin/awk
[[ -e usr/bin/which ]] || ln -s which.debianutils usr/bin/which
echo 'root:x:0:0::/root:/bin/bash' >etc/passwd
echo 'root:x:0:' >etc/group
mv "$root.new" "$root"
touch "$root"
