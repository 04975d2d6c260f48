#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# beside.sh BACKGROUND FOREGROUND: run two command lines at once, and fail if either does.
# A guest leaves a core idle. BACKGROUND takes only such time, and its output comes last.
set -uo pipefail

log=$(mktemp) || exit
# Job control gives the background a process group, by which all of it can be stopped.
set -m
nice -n 19 bash -c "$1" </dev/null >"$log" 2>&1 &
background=$!
set +m
trap 'kill -- -$background 2>/dev/null; rm -f "$log"' EXIT

bash -c "$2" || exit
wait $background
status=$?
cat "$log"
exit $status
