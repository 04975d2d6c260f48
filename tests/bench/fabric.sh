#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# ibpma fabric beside ibqueryerrors, on fat trees in ibsim with a cached topology.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
ibsim=$root/tests/fabric/ibsim.sh
ibpma=$root/build/bin/ibpma
state=$(mktemp -d)
trap '"$ibsim" stop "$state"; rm -rf "$state"' EXIT

on_fabric() { "$ibsim" run "$state" "$@"; }

# Each MAD that leaves the host counts as one packet of its port.
mads_sent() { on_fabric perfquery -x 2>/dev/null | sed -n 's/^PortXmitPkts:\.*//p'; }

# Prints the peak KiB and the seconds of one run, leaving out the start of the wrapper.
measure() {
    # shellcheck disable=SC2016
    on_fabric bash -c 'TIMEFORMAT=%R; time command time -qo peak -f %M "$@" >out 2>err' - "$@" 2>"$state/seconds" || true
    echo "$(<"$state/cwd/peak") $(<"$state/seconds")"
}

median() { cut -d' ' -f"$2" "$state/$1" | sort -n | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

printf '%-26s %6s %6s %8s %8s %9s %9s %9s\n' "" hosts ports ms us/port MADs/port "peak MiB" speed-up
for hosts in 200 2000; do
    "$ibsim" start "$state" $hosts 40
    on_fabric ibnetdiscover --cache "topo$hosts" >/dev/null 2>&1
    ports=$(grep -c '^\[' "$state/topology")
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
            -v seconds="$(median $tool 2)" -v theirs="$(median ibqueryerrors 2)" 'BEGIN {
            printf "%-26s %6d %6d %8.0f %8.1f %9.2f %9.1f %9.2f\n", name, hosts, ports, seconds * 1e3,
                seconds * 1e6 / ports, mads / ports, kib / 1024, theirs / seconds }'
    done
    "$ibsim" stop "$state"
done
