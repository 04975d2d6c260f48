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

fail() {
    echo "$1: $(<"$state/cwd/err")" >&2
    exit 1
}

# Fails unless the last sweep gave counters for this many active ports, or for all that have a cable.
read_all() {
    (($(grep -c ',ACTIVE,.*,mad,' "$state/cwd/out") == ${1-$(grep -c '^\[' "$state/topology")})) || fail "ibpma missed some ports"
}

# modelled TITLE COMMAND...: one run on the simulated clock, which gives the same each time. It is set beside
# the run before if that was of ibqueryerrors, whose status is 1 if it finds an error.
modelled() {
    local ms mads
    IBPMA_PRELOAD=$built/liblatency.so on_fabric "${@:2}" >"$state/cwd/out" 2>"$state/cwd/err" || (($? == 1)) || fail "$1"
    read -r _ ms _ mads _ < <(grep '^latency: ' "$state/cwd/err") || fail "$1"
    awk -v title="$1" -v ms="$ms" -v mads="$mads" -v ports="$ports" -v theirs="${peer_ms-}" 'BEGIN {
        printf "  %-56s %8.0f ms %6.2f MADs a port%s\n", title, ms, mads / ports, theirs ? sprintf(" %6.1f times", theirs / ms) : "" }'
    [[ $2 == ibqueryerrors ]] && peer_ms=$ms || peer_ms=
}

# Appends the peak KiB and the CPU seconds of one run to a file. ibsim's library stands in for the kernel.
measure() {
    # shellcheck disable=SC2016
    on_fabric bash -c 'TIMEFORMAT="%U %S"; time command time -qo peak -f %M "$@" >out 2>err' - "${@:2}" 2>"$state/seconds" ||
        [[ $? == 1 && $2 == ibqueryerrors ]] || fail "$1"
    tail -n 1 "$state/seconds" | awk -v kib="$(<"$state/cwd/peak")" '{ print kib, $1 + $2 }' >>"$state/runs/$1"
}

median() { cut -d' ' -f"$2" "$1" | sort -n | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

costs() {
    rm -rf "$state/runs"
    mkdir "$state/runs"
    for _ in $(seq "$1"); do
        measure ibpma "${sweep[@]}" "${cache[@]}"
        read_all
        measure "a bare loop of its MADs" "$built/bench_bare_loop" mads
        ((hosts > 2000)) || measure "ibqueryerrors --counters" ibqueryerrors --counters --skip-sl "${cache[@]}"
    done
    for runs in "$state"/runs/*; do
        awk -v title="${runs##*/}, in plain ibsim" -v kib="$(median "$runs" 1)" -v cpu="$(median "$runs" 2)" \
            'BEGIN { printf "  %-56s %8.0f ms of CPU %6.1f MiB\n", title, cpu * 1e3, kib / 1024 }'
    done
}

# It has threads, so the model cannot time it. Its first sweep also asks for capabilities, so this waits for two alike.
perfmgr() {
    local last=0 now=0 sweeps=(1 2) manager
    # With more outstanding, it and ibsim would each wait for the other.
    printf '%s\n' "perfmgr TRUE" "perfmgr_sweep_time_s 3" "perfmgr_max_outstanding_queries 8" >"$state/opensm.conf"
    SIM_HOST=host1 timeout -k 1 60 "$ibsim" manage "$state" -F "$state/opensm.conf" &
    manager=$!
    while ((sweeps[0] != sweeps[1])); do
        sleep 1
        kill -0 $manager
        last=$now now=$(on_fabric perfquery -x 1 2 2>/dev/null | sed -n 's/^PortRcvPkts:\.*//p') # From host1.
        ((now == last)) || sweeps=($((now - last)) "${sweeps[0]}")
    done
    kill $manager
    wait $manager || true
    awk -v mads="${sweeps[0]}" -v ports="$ports" \
        'BEGIN { printf "  %-68s %6.2f MADs a port\n", "OpenSM with its PerfMgr, a later sweep", mads / ports }'
}

in_full() {
    # ibqueryerrors reads the ports of a switch only if it has counted some error or wait, as all do in use.
    awk '/^Switch / { print "PerformanceSet " $3 "[1] PortCounters.PortXmitWait=1" }' "$state/topology" >"$state/waits"
    "$ibsim" console "$state" "!$state/waits" >/dev/null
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
    "$ibsim" console "$state" 'Error "leaf50" 100' >/dev/null
    modelled "ibqueryerrors --counters, with a dead leaf" ibqueryerrors --counters --skip-sl "${cache[@]}"
    modelled "ibpma, with a dead leaf" "${sweep[@]}" "${cache[@]}"
    read_all $(($(grep -c '^\[' "$state/topology") - 40 - 20))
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
    ((hosts != 200)) || perfmgr
    ((hosts != 2000)) || in_full
    "$ibsim" stop "$state"
done
