#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# build.sh VERSION MAINTAINER BUILD [OPTION...]: make the RPMs in BUILD/packages, with those options of rpmbuild.
set -euo pipefail
cd "$(dirname "$0")/../../.."

version=$1
maintainer=$2
build=$3
work=$build/rpm
if ! command -v rpmbuild >/dev/null; then
    echo "make rpm needs rpmbuild, from the package rpm-build." >&2
    exit 1
fi

rm -rf "$work" "$build"/packages/{*.rpm,source}
mkdir -p "$work/SOURCES" "$build/packages/source"
git ls-files -z | tar --null -T - --owner=0 --group=0 --transform "s|^|ibpma-$version/|S" \
    -czf "$work/SOURCES/ibpma-$version.tar.gz"
spec=$(<userspace/packaging/rpm/ibpma.spec)
spec=${spec//@VERSION@/$version}
spec=${spec//@DATE@/$(LC_ALL=C date '+%a %b %d %Y')}
echo "${spec%%@MAINTAINER@*}${maintainer//%/%%}${spec#*@MAINTAINER@}" >"$work/ibpma.spec"

options=(--define "_topdir $work" --define "packager ${maintainer//%/%%}" "${@:4}")
if command -v apt-get >/dev/null; then
    options+=(--nodeps --load userspace/packaging/rpm/macros --define "_dbpath $work/database")
fi
# In place, so that nothing is compiled twice.
if ! { rpmbuild -bs "${options[@]}" "$work/ibpma.spec" &&
    MAKEFLAGS='' rpmbuild -bb --build-in-place --noprep --noclean --define "debug_package %{nil}" "${options[@]}" \
        "$work/ibpma.spec"; } &>"$work/log"; then
    cat "$work/log" >&2
    exit 1
fi
mv "$work"/SRPMS/*.rpm "$build/packages/source"
mv "$work"/RPMS/*/*.rpm "$build/packages"
ls "$build"/packages/{,source/}*.rpm
