#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dist-contents.sh ARCHIVE LINKED: what the archive holds, and a sweep by the twin that CMake linked in LINKED.
# shellcheck source=tests/install/strict.sh
source tests/install/strict.sh
name=$(basename "$1" .tar.gz)
version=$(cut -d - -f 2 <<<"$name")
tar -C "$work" -xf "$1"
[[ $(tar -tf "$1" | cut -d / -f 1 | uniq) == "$name" ]]
folder=$work/$name

runs readelf -dl "$folder/bin/ibpma"
[[ $(<"$out") != *NEEDED* && $(<"$out") != *INTERP* ]]
runs ls "$folder"/share/{man/man1/ibpma.1,ibpma/alerts.yml,ibpma/dkms/usr/{sbin/ibpma-rebuild,src/ibpma-"$version"/dkms.conf}}
grep -qxF "ExecStart=/usr/local/bin/ibpma serve --state %S/ibpma-exporter/state \$ARGS" "$folder/lib/systemd/system/ibpma-exporter.service"
grep -q "^ExecStart=/usr/local/bin/ibpma serve --fabric " "$folder/lib/systemd/system/ibpma-fabric-exporter.service"
grep -q "image: localhost/ibpma:$version$" "$folder/share/ibpma/kubernetes/daemonset.yaml"

# Each library that the linker took anything from has its notice.
declare -A source_of=([c]=glibc [m]=glibc [gcc]=gcc [gcc_eh]=gcc [stdc++]=gcc [ibumad]=rdma-core [nl-3]=libnl3
    [csv]=libcsv [microhttpd]=libmicrohttpd [ncursesw]=ncurses [sqlite3]=sqlite3 [tinfo]=ncurses [utf8proc]=utf8proc [z]=zlib)
linked=$(grep -oP '^\S*/lib\K(?!ibpma|pma)[\w+-]+?(?=(-[0-9]+\.[0-9]+)?\.a\()' "$2/ibpma_portable.map" | sort -u)
[[ $linked == *microhttpd* ]]
for library in $linked; do
    grep -q "^${source_of[$library]}[-0-9]*=" "$folder/share/doc/ibpma/licences/SOURCES"
    grep -qi copyright "$folder/share/doc/ibpma/licences/${source_of[$library]}"*.txt
done
grep -q "GNU LESSER GENERAL PUBLIC LICENSE" "$folder/share/doc/ibpma/licences/LGPL-2.1"

ibsim=tests/fabric/ibsim.sh
trap '"$ibsim" stop "$work/fabric"; rm -rf "$work"' EXIT
$ibsim start "$work/fabric"
$ibsim console "$work/fabric" 'PerformanceSet "leaf0"[3] PortCounters.SymbolErrorCounter=312' >/dev/null
$ibsim run "$work/fabric" "$2/ibpma_portable_twin" fabric --json >"$work/sweep"
[[ $(jq -c '[.ports[].counters.symbol_error.value] | [length, add]' "$work/sweep") == "[64,312]" ]]
echo "The archive is whole, and its libraries sweep a fabric."
