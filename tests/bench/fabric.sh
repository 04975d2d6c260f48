#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# fabric.sh [PROGRAM]: ibpma fabric beside ibqueryerrors, on fat trees in ibsim with a cached topology.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
ibsim=$root/tests/fabric/ibsim.sh
ibpma=${1-$root/build/bin/ibpma}
state=$(mktemp -d)
trap '"$ibsim" stop "$state"; rm -rf "$state"' EXIT

on_fabric() { "$ibsim" run "$state" "$@"; }

# Each MAD that leaves the host counts as one packet of its port.
mads_sent() { on_fabric perfquery -x 2>/dev/null | sed -n 's/^PortXmitPkts:\.*//p'; }

simulator_nanoseconds() { cut -d' ' -f1 "/proc/$(<"$state/pid")/schedstat"; }

# Prints the peak KiB of one run, its seconds, its CPU seconds and ibsim's, leaving out the start of the wrapper.
measure() {
    local before
    before=$(simulator_nanoseconds)
    # shellcheck disable=SC2016
    on_fabric bash -c 'TIMEFORMAT="%R %U %S"; time command time -qo peak -f %M "$@" >out 2>err' - "$@" 2>"$state/seconds" || true
    tail -n 1 "$state/seconds" | awk -v kib="$(<"$state/cwd/peak")" -v theirs=$(($(simulator_nanoseconds) - before)) \
        '{ print kib, $1, $2 + $3, theirs / 1e9 }'
}

median() { cut -d' ' -f"$2" "$state/$1" | sort -n | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

# A tool's CPU time includes that of ibsim's preloaded library, which stands in for the kernel.
printf '%-26s %6s %6s %8s %8s %12s %14s %9s %9s %9s\n' "" hosts ports ms us/port "CPU us/port" "ibsim us/port" MADs/port "peak MiB" speed-up
for hosts in 200 2000; do
    "$ibsim" start "$state" $hosts 40
    on_fabric ibnetdiscover --cache "topo$hosts" >/dev/null 2>&1
    ports=$(awk '/^(Switch|Ca) / { ports += $2 } END { print ports }' "$state/topology") # Down ports are read too.
    declare -A mads
    for round in {0..11}; do
        for tool in ibqueryerrors ibpma; do
            [[ $tool == ibpma ]] && command=("$ibpma" fabric --csv) || command=(ibqueryerrors --counters --skip-sl)
            before=$(mads_sent)
            ((round > 1)) || : >"$state/$tool" # round 0 warms up
            measure "${command[@]}" --load-cache "topo$hosts" >>"$state/$tool"
            mads[$tool]=$(($(mads_sent) - before))
        done
        if (($(grep -c ',mad,' "$state/cwd/out") != ports)); then
            echo "ibpma did not read every port: $(<"$state/cwd/err")" >&2
            exit 1
        fi
    done
    for tool in ibqueryerrors ibpma; do
        [[ $tool == ibpma ]] && name="ibpma fabric --csv" || name="ibqueryerrors --counters"
        awk -v name="$name" -v hosts=$hosts -v ports="$ports" -v mads="${mads[$tool]}" -v kib="$(median $tool 1)" \
            -v seconds="$(median $tool 2)" -v cpu="$(median $tool 3)" -v ibsim="$(median $tool 4)" \
            -v theirs="$(median ibqueryerrors 2)" 'BEGIN {
            printf "%-26s %6d %6d %8.0f %8.1f %12.1f %14.1f %9.2f %9.1f %9.2f\n", name, hosts, ports, seconds * 1e3,
                seconds * 1e6 / ports, cpu * 1e6 / ports, ibsim * 1e6 / ports, mads / ports, kib / 1024, theirs / seconds }'
    done
    "$ibsim" stop "$state"
done
