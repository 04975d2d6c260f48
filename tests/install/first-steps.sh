#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# first-steps.sh DIR: what make says, working in DIR, on a machine that is not ready for it.
set -euo pipefail
cd "$(dirname "$0")/../.."
unset MAKEFLAGS MAKELEVEL
work=$1
rm -rf "$work"
mkdir -p "$work/no-packages"

# expect PATTERN COMMAND...: the command fails, and what it prints matches.
expect() {
    # shellcheck disable=SC2053
    ! output=$("${@:2}" 2>&1) && [[ $output == $1 ]] && return
    printf '%s\n' "${*:2}: expected $1, and got:" "$output" >&2
    exit 1
}

expect '*The build needs libmissing-dev. "make deps" installs that.*' \
    env PKG_CONFIG_LIBDIR="$work/no-packages" make BUILD="$work" BUILD_PACKAGES="make libmissing-dev"

printf '%s\n' ID=rocky VERSION_ID=9.4 >"$work/os-release"
for target in demo test; do
    expect '*Run this on Debian 12 or 13 for x86-64*' make BUILD="$work" OS_RELEASE="$work/os-release" $target
    [[ $output != *$'\n'* ]]
done
echo "make says what to do on a machine that is not ready."
