#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# need.sh [--advise] PACKAGE...: install whichever of these Debian packages are missing, saying so first.
# --advise only says which the build lacks.
set -euo pipefail

advise=
[[ $1 != --advise ]] || { advise=yes && shift; }
if ! command -v apt-get >/dev/null; then
    echo "Install what Documentation/install.rst lists under \"From source\"; Debian's names are: $*" >&2
    exit 1
fi

missing=()
for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

if [[ -n $advise ]]; then
    echo "The build needs ${missing[*]}. \"make deps\" installs that." >&2
    exit 1
fi
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing with apt, as root or through sudo: ${missing[*]}"
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}"
