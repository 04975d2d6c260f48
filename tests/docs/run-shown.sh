#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# run-shown.sh host|fabric RUNNER PAGE...: runs each "$ " command of that kind under RUNNER. It must succeed
# and print the lines shown under it, apart from the numbers that the clock moves.
set -euo pipefail

kind=$1
read -ra runner <<<"$2"
shift 2
needs_fabric='ibpma (query|reset|fabric|plan)|fabric\.state|--fabric|--peer|^ibnetdiscover'
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The simulated adapters send and wait all the time, and each MAD is traffic for ibsim.
moving='^(TIME|[RT]X)'
[[ $kind == fabric ]] || moving+='|^(WAIT|COUNTERS/|NETLINK|HW_COUNTERS|MAD)'
without_moving_numbers() {
    sed -E 's/^ +| +$//g; s/\([0-9.]+ s,/(N s,/; s/no errors in .*/no errors in N/;
        s/(^|_data )[0-9]{11,}$/\1N/' | awk -F '  +' -v moving="$moving" '
        /^(TIME\(UTC\)|PORT|COUNTER)  / { split($0, heading) }
        NF < 2 { split("", heading) }
        NF && $0 != "..." {
            for (i = 1; i <= NF; i++) printf "%s|", heading[i] ~ moving && $i ~ /^[0-9]/ ? "N" : $i
            print ""
        }'
}
missing_lines() { grep -vxFf <(without_moving_numbers <"$work/out") <(without_moving_numbers <"$1") || true; }

run() {
    local command=$1 shown=$2 deadline=$((SECONDS + 60))
    : >"$work/out"
    if [[ $command != "ibpma serve"* ]]; then
        "${runner[@]}" timeout 60 bash -o pipefail -c "$command" >"$work/out" 2>&1
        return
    fi
    "${runner[@]}" bash -c "exec $command" >"$work/out" 2>&1 &
    while [[ -n $(missing_lines "$shown") ]] && ((SECONDS < deadline)) && kill -0 $!; do sleep 0.1; done
    kill $! && wait $!
}

# An example's output ends with its block: at a fence, or at a line that is indented less.
awk -v work="$work" '
    { match($0, /^ */); indent = RLENGTH; text = substr($0, indent + 1) }
    FNR == 1 || /^```/ || (text != "" && indent < depth) { file = "" }
    text ~ /^\$ / { depth = indent; file = sprintf("%s/example%03d", work, ++count); text = substr(text, 3) }
    file { print text >file }' "$@"

count=0
for example in "$work"/example*; do
    command=$(head -n 1 "$example")
    [[ $command =~ $needs_fabric ]] && its_kind=fabric || its_kind=host
    [[ $its_kind == "$kind" ]] || continue
    tail -n +2 "$example" >"$work/shown"
    if ! run "$command" "$work/shown" || [[ -n $(missing_lines "$work/shown") ]]; then
        printf '%s\n' "The manual shows:" "\$ $(<"$example")" "It failed, or printed instead:" "$(<"$work/out")" >&2
        exit 1
    fi
    count=$((count + 1))
done
((count > 0))
echo "The manual's $count $kind commands print what it shows."
