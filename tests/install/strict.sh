# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Sourced by the tests here: every command is an assertion, and $out is shown if one fails.
set -Eeuo pipefail
work=$(mktemp -d)
out=$work/out
: >"$out"
trap 'cat "$out" >&2; echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$work"' EXIT

runs() { "$@" &>"$out"; }
fails() { ! "$@" &>"$out"; }
said() { grep -qF -- "$1" "$out"; }
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.1
    done
}
