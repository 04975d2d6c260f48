#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# fabric.sh [HOSTS...]: ibpma fabric beside its peers on fat trees in ibsim, in full at 2,000 hosts.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
ibsim=$root/tests/fabric/ibsim.sh
built=$root/build/release/tests
sweep=("${IBPMA:-$root/build/bin/ibpma}" fabric --csv)
cache=(--load-cache topology)
state=$(mktemp -d)
trap '"$ibsim" stop "$state"; rm -rf "$state"' EXIT

on_fabric() { "$ibsim" run "$state" "$@"; }

# modelled TITLE COMMAND...: one run on the simulated clock, which gives the same each time.
modelled() {
    IBPMA_PRELOAD=$built/liblatency.so on_fabric "${@:2}" >"$state/out" 2>"$state/err" || true
    awk -v title="$1" -v ports="$ports" '/^latency: / { printf "  %-56s %8.0f ms %6.2f MADs a port\n", title, $2, $4 / ports }' "$state/err"
}

# Fails unless the last sweep gave the counters and an active link for each cabled port.
read_all() {
    (($(grep -c ',ACTIVE,.*,mad,' "$state/out") == $(grep -c '^\[' "$state/topology"))) && return
    echo "ibpma did not read every port: $(<"$state/err")" >&2
    exit 1
}

# Appends the peak KiB and the CPU seconds of one run to a file. ibsim's library stands in for the kernel.
measure() {
    # shellcheck disable=SC2016
    on_fabric bash -c 'TIMEFORMAT="%U %S"; time command time -qo peak -f %M "$@" >out 2>err' - "${@:2}" 2>"$state/seconds" || true
    tail -n 1 "$state/seconds" | awk -v kib="$(<"$state/cwd/peak")" '{ print kib, $1 + $2 }' >>"$state/runs/$1"
}

median() { cut -d' ' -f"$2" "$1" | sort -n | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

costs() {
    rm -rf "$state/runs"
    mkdir "$state/runs"
    for _ in $(seq "$1"); do
        measure ibpma "${sweep[@]}" "${cache[@]}"
        measure "a bare loop of its MADs" "$built/bench_bare_loop" mads
        ((hosts > 2000)) || measure "ibqueryerrors --counters" ibqueryerrors --counters --skip-sl "${cache[@]}"
    done
    for runs in "$state"/runs/*; do
        awk -v title="${runs##*/}, in plain ibsim" -v kib="$(median "$runs" 1)" -v cpu="$(median "$runs" 2)" \
            'BEGIN { printf "  %-56s %8.0f ms of CPU %6.1f MiB\n", title, cpu * 1e3, kib / 1024 }'
    done
}

# Each MAD that leaves the host counts as one packet of its port.
mads_sent() { on_fabric perfquery -x 2>/dev/null | sed -n 's/^PortXmitPkts:\.*//p'; }

# It has threads, so the model cannot time it. Its sweep is what it sends from one lull to the next.
perfmgr() {
    local counts=() last=0 now=0 manager
    "$ibsim" manage "$state" --perfmgr --perfmgr_sweep_time_s 15 &
    manager=$!
    while ((${#counts[@]} < 3)); do
        sleep 2
        last=$now now=$(mads_sent)
        ((now - last > 10 || now - ${counts[0]-0} < ports)) || counts=("$now" "${counts[@]}")
    done
    kill $manager
    wait $manager || true
    awk -v mads=$((counts[0] - counts[1])) -v ports="$ports" \
        'BEGIN { printf "  %-68s %6.2f MADs a port\n", "OpenSM with --perfmgr, a later sweep", mads / ports }'
}

in_full() {
    for us in 200 50 1000; do
        export LATENCY_US=$us
        modelled "ibqueryerrors --counters, from a cache, at $us us" ibqueryerrors --counters --skip-sl "${cache[@]}"
        modelled "ibpma, from a cache, at $us us" "${sweep[@]}" "${cache[@]}"
        read_all
        modelled "ibqueryerrors --data -r, with discovery, at $us us" ibqueryerrors --data -r --skip-sl
        modelled "ibpma, with discovery, at $us us" "${sweep[@]}"
        read_all
    done
    unset LATENCY_US
    LATENCY_WIDE=1 modelled "ibpma, where switches have 64-bit errors" "${sweep[@]}" "${cache[@]}"
    read_all
    perfmgr
    "$ibsim" console "$state" 'Error "leaf50" 100' >/dev/null
    modelled "ibqueryerrors --counters, with a dead leaf" ibqueryerrors --counters --skip-sl "${cache[@]}"
    modelled "ibpma, with a dead leaf" "${sweep[@]}" "${cache[@]}"
}

(($# > 0)) || set -- 200 2000 8000 20000
for hosts; do
    "$ibsim" start "$state" "$hosts" $((hosts > 16000 ? 64 : 40))
    on_fabric ibnetdiscover --cache topology >/dev/null 2>&1
    ports=$(awk '/^(Switch|Ca) / { ports += $2 } END { print ports }' "$state/topology") # Down ports are read too.
    echo "$hosts hosts, $ports ports"
    LATENCY_LOG=mads modelled "ibpma, from a cache" "${sweep[@]}" "${cache[@]}"
    read_all
    costs $((hosts > 2000 ? 3 : 11))
    ((hosts != 2000)) || in_full
    "$ibsim" stop "$state"
done
