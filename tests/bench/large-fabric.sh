#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A fabric of 25,000 ports in ibsim: a check beside a plain sweep, and the exporter's memory beside its page.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
ibsim=$root/tests/fabric/ibsim.sh
ibpma=${IBPMA:-$root/build/bin/ibpma}
state=$(mktemp -d)
trap '"$ibsim" stop "$state"; rm -rf "$state"' EXIT

sandbox=()
((EUID != 0)) || sandbox=(--no-sandbox)

on_fabric() { "$ibsim" run "$state" "$@"; }

# Prints the seconds of one run, leaving out the start of the wrapper.
seconds() {
    # shellcheck disable=SC2016
    on_fabric bash -c 'TIMEFORMAT=%R; time "$@" >out 2>err' - "$ibpma" "$@" 2>&1 | tail -n 1
}

median() { sort -n "$1" | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

"$ibsim" start "$state" 4200 40
on_fabric ibnetdiscover --cache topology >/dev/null 2>&1
on_fabric "$ibpma" fabric --json >"$state/cwd/before" 2>/dev/null
on_fabric "$ibpma" check --fabric --state state >/dev/null 2>&1
echo "$(grep -c '^\[' "$state/topology") cabled ports; MiB of the earlier reading and the state:" \
    "$(du -m "$state"/cwd/{before,state} | cut -f1 | xargs)"

for earlier in "--since before" "--state state" "--state state --load-cache topology"; do
    read -ra words <<<"$earlier"
    rm -f "$state/sweep" "$state/check"
    for _ in {1..7}; do
        seconds fabric "${words[@]:2}" >>"$state/sweep"
        seconds check --fabric "${words[@]}" >>"$state/check"
        grep -qx 'WARN: no master subnet manager answers' "$state/cwd/out"
    done
    awk -v how="$earlier" -v sweep="$(median "$state/sweep")" -v check="$(median "$state/check")" \
        'BEGIN { printf "%-36s sweep %.2f s   check %.2f s   %.2f times\n", how, sweep, check, check / sweep }'
done
"$root/build/release/tests/bench_state"

on_fabric "$ibpma" plan >"$state/cwd/plan" 2>/dev/null
for _ in {1..7}; do
    seconds check --fabric --state state >>"$state/plain"
    seconds check --fabric --state state --plan plan >>"$state/planned"
    grep -qx 'WARN: no master subnet manager answers' "$state/cwd/out"
done
echo "A check takes $(median "$state/plain") s, and $(median "$state/planned") s with a plan."
on_fabric "$ibpma" report --fabric --state state -o page.html 2>/dev/null
echo "Its report has $(wc -c <"$state/cwd/page.html") bytes; Chromium starts, draws it and ends in these seconds, and then an empty page:"
for page in "file://$state/cwd/page.html" about:blank; do
    TIMEFORMAT=%R
    time chromium --headless --disable-gpu --disable-background-networking --disable-component-update "${sandbox[@]}" \
        --user-data-dir="$state/chromium" --screenshot="$state/page.png" "$page" &>/dev/null
done

for flags in "" "--lean" "--lean --state state"; do
    read -ra words <<<"$flags"
    : >"$state/exporter"
    "$ibsim" run "$state" "$ibpma" serve --fabric -i 1s --listen 0 "${words[@]}" 2>"$state/exporter" &
    until grep -q listening "$state/exporter"; do kill -0 $! && sleep 0.1; done
    for _ in {1..10}; do
        sleep 1
        curl -sS --noproxy '*' -o "$state/page" "$(grep -o 'http://.*' "$state/exporter")"
        curl -sS --noproxy '*' -o "$state/packed" -H 'Accept-Encoding: gzip' "$(grep -o 'http://.*' "$state/exporter")"
    done
    awk -v how="serve --fabric $flags" -v series="$(grep -cv '^#' "$state/page")" -v bytes="$(wc -c <"$state/page")" \
        -v packed="$(wc -c <"$state/packed")" '/VmHWM/ {
        printf "%-36s %d series, %.0f MB, %.1f MB gzipped, a peak of %.0f MB\n", how, series, bytes / 1e6, packed / 1e6, $2 * 1024 / 1e6
    }' "/proc/$!/status"
    kill $!
    wait $!
done
