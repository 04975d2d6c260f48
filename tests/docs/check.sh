#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the commands that the manual shows, and checks that what it points to exists.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
pages=("$root/README.md" "$root"/Documentation/*.rst)
ibsim=$root/tests/fabric/ibsim.sh

fail() {
    echo "check.sh: $1" >&2
    exit 1
}

targets=$(sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile kmod/*.mk userspace/*/*.mk tests/*.mk tests/*/*.mk)
while read -r target; do
    grep -qx -- "$target" <<<"$targets" || fail "the manual names make $target, which does not exist"
done < <(make help | grep -ohP '(^ *|`)make \K[a-z0-9-]+' - "${pages[@]}")

for page in "${pages[@]}"; do
    while read -r link; do
        [[ -e ${page%/*}/${link%#*} ]] || fail "$page links to $link, which does not exist"
    done < <(grep -ohP '<\K[^>]+(?=>`_)|\]\(\K[^)]+' "$page")
done

{
    printf '%s\n' '#include <iostream>' 'void run_the_job();'
    sed -n '/^    #include/,/^Compile/{s/#include.*/&\nint main() {/; s/^Compile.*/}/; p}' Documentation/libibpma.3.rst
} | g++ -std=c++20 -Wall -Werror -Iuserspace/include -fsyntax-only -xc++ -

state=$(mktemp -d)
manager=
trap '[[ -z $manager ]] || kill -KILL $manager; "$ibsim" stop "$state"; rm -rf "$state"' EXIT
"$ibsim" start "$state"
"$ibsim" console "$state" 'PerformanceSet "leaf0"[2] PortCounters.PortXmitWait=1800000' \
    'PerformanceSet "leaf0"[3] PortCounters.SymbolErrorCounter=312' \
    'PerformanceSet "leaf0"[4] PortCounters.SymbolErrorCounter=77' \
    'PerformanceSet "leaf1"[5] PortCounters.PortXmitWait=4294967295' >/dev/null
"$ibsim" manage "$state" &
manager=$!
disown
until "$ibsim" run "$state" /usr/sbin/sminfo 2>&1 | grep MASTER >/dev/null; do kill -0 $manager && sleep 0.1; done
# ibsim has room for few clients, so only the commands themselves may be one.
PATH=$root/build/bin:$PATH:/usr/sbin tests/docs/run-shown.sh fabric "$ibsim run $state" "${pages[@]}"

demo=$(tests/demo/demo.sh </dev/null)
[[ $demo == "Booting Linux 6.12."* && $(grep -x '[0-9]\+' <<<"$demo" | xargs) == "4294967295 5000000000 50000000000" &&
    $demo == *$'\npma_port_rcv_data 50000000000\n'* && $demo == *" port_rcv_data 50000000000 by module-netlink"* ]] ||
    fail "the demo printed: $demo"

# Some of the manual's commands send MADs, which only the simulator's copy of mlx5_ib loops back.
# shellcheck disable=SC2016
tests/vm/run.sh --bench 6.12 bash -ec 'source tests/demo/simulator.sh; modprobe -a ibpma ibpma_sim
    add_busy_adapters mlx5_core; cd /tmp; exec "$@"' - "$root/tests/docs/run-shown.sh" host env "${pages[@]}"
