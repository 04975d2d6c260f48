#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# libraries.sh ARCH DIR: put in DIR the static libraries that the portable program links, from Debian, and
# their notices in DIR/notices/.
set -euo pipefail
tools=$(realpath "$(dirname "$0")/../../../scripts")
# shellcheck source=scripts/debian.sh
source "$tools/debian.sh"

architecture=$1
target=$2
triplet=$(dpkg-architecture -a "$architecture" -q DEB_HOST_GNU_TYPE 2>/dev/null)
unpacked=(libibumad-dev libibverbs-dev libnl-3-dev libncurses-dev ncurses-base libsqlite3-dev libutf8proc-dev
    libcsv-dev zlib1g-dev)

rm -rf "$target"
"$tools/unpack.sh" --arch "$architecture" --whole "$target" "${unpacked[@]}" libmicrohttpd-dev
use_suite "$host_suite" "$architecture"
cd "$target"
mkdir include notices static
cp -r usr/include/{infiniband,rdma,libnl3,csv.h,microhttpd.h,*curses*.h,sqlite3.h,unctrl.h,utf8proc.h,zlib.h,zconf.h} include
for library in csv ibumad ibverbs nl-3 ncursesw sqlite3 tinfo utf8proc z; do
    cp "usr/lib/$triplet/lib$library.a" static
done

# For a cross build, which cannot use the host's.
for flags in "libibumad -libumad" "libibverbs -libverbs" "libnl-3.0 -lnl-3" "ncursesw -lncursesw -ltinfo" \
    "zlib -lz" "libutf8proc -lutf8proc" "libmicrohttpd -lmicrohttpd" "sqlite3 -lsqlite3"; do
    printf '%s\n' "Name: ${flags%% *}" "Description:" "Version: 0" "Libs: -L$target/static ${flags#* }" \
        "Cflags: -I$target/include -I$target/include/libnl3" >"static/${flags%% *}.pc"
done

# Debian's libmicrohttpd needs GnuTLS, which cannot be linked statically, and which the exporter does not use.
echo "Building libmicrohttpd for $architecture"
mkdir source
(
    cd source
    apt-get -qq source libmicrohttpd
    cd libmicrohttpd-*/
    ./configure --build="$(gcc -dumpmachine)" --host="$triplet" CFLAGS="-O2 -fPIE -fstack-protector-strong" \
        --disable-{shared,https,bauth,dauth,postprocessor,httpupgrade,doc,examples,curl,dependency-tracking}
    MAKEFLAGS='' make -j "$(nproc)" -C src/microhttpd libmicrohttpd.la
    cp src/microhttpd/.libs/libmicrohttpd.a "$target/static"
) &>log || { cat log >&2 && exit 1; }

# The descriptions of common terminals, for a host that has none.
find usr/{lib,share}/terminfo -type f -printf '%f %H\n' 2>/dev/null | grep -E '^(linux|screen|tmux|vt100|vt220|xterm)(-256color)? ' |
    sort | while read -r name folder; do
    echo "{\"$name\", \"$(infocmp -A "$folder" -x -0 -q -Q2 "$name" | grep '^b64:')\"},"
done >include/terminals.inc || [[ -s include/terminals.inc ]]

# notice ROOT PACKAGE SOURCE VERSION
notice() {
    cp "$1/usr/share/doc/$2/copyright" "notices/$3.txt"
    echo "$3=$4" >>notices/SOURCES
}
for package in "${unpacked[@]}" libmicrohttpd-dev; do
    # shellcheck disable=SC2046
    notice . "$package" $(apt-cache show --no-all-versions "$package" |
        awk -F '[ ()]+' '$1 == "Package:" || $1 == "Source:" { name = $2; version = $3 }
                         $1 == "Version:" { print name, version ? version : $2 }')
done
# The compiler's own libraries, and those that are only headers, are the host's.
for file in $("$triplet-g++" -print-file-name=libc.a) $("$triplet-g++" -print-file-name=libstdc++.a) \
    /usr/include/{CLI/CLI.hpp,fmt/format.h,rapidjson/reader.h}; do
    package=$(dpkg-query -S "$(realpath "$file")" | cut -d : -f 1)
    # shellcheck disable=SC2016,SC2046
    notice "" "$package" $(dpkg-query -W -f '${source:Package} ${source:Version}\n' "$package" | head -n 1)
done
sort -u -o notices/SOURCES notices/SOURCES
grep -ohP '/usr/share/common-licenses/[\w.-]*\w' notices/*.txt | sort -u | while read -r licence; do
    [[ ! -f $licence ]] || cp "$licence" notices
done
rm -rf bin etc lib lib64 log sbin source usr var
touch ready
