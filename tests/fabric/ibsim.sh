#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A private simulated fabric, on unix sockets, with all of its state in DIR.
#
#   ibsim.sh start DIR [HOSTS RADIX | TOPOLOGY]   default: 16 hosts on 8-port switches
#   ibsim.sh run DIR COMMAND...                   as a program on host0, in DIR/cwd
#   ibsim.sh console DIR LINE...                  give ibsim commands; prints its replies
#   ibsim.sh configure DIR [OPTION...]            one more pass of opensm
#   ibsim.sh manage DIR [OPTION...]               opensm in the foreground, until killed
#   ibsim.sh stop DIR
#
# With IBPMA_UNMANAGED set, start leaves out the first pass of opensm. IBPMA_PRELOAD names a library that
# run puts before ibsim's.
set -euo pipefail

fail() {
    echo "ibsim.sh: $*" >&2
    exit 125
}

(($# >= 2)) || fail "usage: ibsim.sh start|run|console|configure|manage|stop DIR [ARGUMENT...]"
here=$(dirname "$(realpath "$0")")
action=$1
dir=$(realpath -m "$2")
shift 2

unset IBSIM_SERVER_NAME IBSIM_SERVER_PORT # these would put it on the network
PATH=$here/../../build/opensm/usr/sbin:$PATH:/usr/sbin

# By its command line too, so that a recycled process id is never signalled.
alive() {
    [[ -s $dir/pid ]] && grep -qzxF "$dir/topology" "/proc/$(<"$dir/pid")/cmdline" 2>/dev/null
}

run() {
    alive || fail "no simulator in $dir" # a client would wait for one for ever
    cd "$dir/cwd"                        # each client writes a stand-in for sysfs there
    IBSIM_SOCKNAME=$(<"$dir/socket") LD_PRELOAD="${IBPMA_PRELOAD-} /usr/lib/$(uname -m)-linux-gnu/umad2sim/libumad2sim.so" \
        exec "$@"
}

# The console acknowledges nothing, but it echoes comments.
console() {
    local marker="#done-$$-$RANDOM" start deadline=$((SECONDS + 60))
    start=$(($(stat -c %s "$dir/replies") + 1))
    printf '%s\n' "$@" "$marker" 1<>"$dir/console"
    until grep -qF "$marker" < <(tail -c "+$start" "$dir/replies"); do
        alive || fail "ibsim has gone: $(tail -n 1 "$dir/log")"
        ((SECONDS < deadline)) || fail "ibsim's console does not answer"
        sleep 0.005
    done
    tail -c "+$start" "$dir/replies" | sed -e 's/sim> //g' -e "s/$marker//" -e '/^$/d'
}

opensm() {
    OSM_CACHE_DIR=$dir/opensm OSM_TMP_DIR=$dir/opensm \
        run opensm -F /dev/null -f "$dir/opensm/log" -e --sweep 0 "$@" >"$dir/opensm/out" 2>&1
}

configure() {
    (opensm --once "$@") || fail "opensm failed: $(tail -n 3 "$dir/opensm/out")"
    grep -q 'SUBNET UP' "$dir/opensm/log" || fail "the subnet did not come up: $(tail -n 3 "$dir/opensm/log")"
}

start() {
    ! alive || fail "already running in $dir"
    mkdir -p "$dir/cwd" "$dir/opensm"
    if (($# == 1)); then
        cp "$1" "$dir/topology"
    else
        awk -v hosts="${1-16}" -v radix="${2-8}" -f "$here/fat-tree.awk" >"$dir/topology"
    fi
    rm -f "$dir/console"
    mkfifo -m 600 "$dir/console"
    echo "ibpma-$$-$RANDOM" >"$dir/socket"
    : >"$dir/replies"
    local limits
    read -ra limits < <(awk '
        /^(Switch|Ca) / { nodes++; ports += $2 + 1 }
        /^Switch /      { switches++ }
        END             { print "-N", nodes, "-S", switches + 1, "-P", ports }' "$dir/topology")
    # Open for writing as well, the console never gives the end of file that makes ibsim spin.
    IBSIM_SOCKNAME=$(<"$dir/socket") ibsim -s "${limits[@]}" "$dir/topology" \
        0<>"$dir/console" >>"$dir/replies" 2>"$dir/log" &
    echo $! >"$dir/pid"
    trap stop EXIT
    until alive || ! kill -0 $! 2>/dev/null; do sleep 0.005; done
    console >/dev/null # it says that it is ready before it has sockets
    [[ -n ${IBPMA_UNMANAGED-} ]] || configure
    trap - EXIT
}

stop() {
    if alive; then
        kill -KILL "$(<"$dir/pid")"
        while alive; do sleep 0.005; done
    fi
    rm -rf "$dir/pid" "$dir/console" "$dir"/cwd/sys-[0-9]*
}

case $action in
start) start "$@" ;;
run) run "$@" ;;
console) console "$@" ;;
configure) configure "$@" ;;
manage) opensm "$@" ;;
stop) stop ;;
*) fail "no such action: $action" ;;
esac
