#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the public interface of the built library and program, a name a line, as record.txt has it.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
ibpma=$root/build/bin/ibpma
ibsim=$root/tests/fabric/ibsim.sh
work=$(mktemp -d)
trap '"$ibsim" stop "$work"; rm -rf "$work"' EXIT
devices=$work/class/infiniband

put() { mkdir -p "$(dirname "$devices/$1")" && echo "$2" >"$devices/$1"; }
on_host() { "$ibpma" --sysfs-root "$work" "$@" 2>/dev/null; }
on_fabric() { "$ibsim" run "$work" "$ibpma" "$@" 2>/dev/null || true; }

counter_names() {
    echo 'IBPMA_COUNTERS(ROW)' | cpp -P -imacros "$root/kmod/ibpma_counters.h" '-DROW(id,name,...)=name' | xargs -n 1
}

# register FILE SIZE OFFSET=HEX...
register() {
    local text field
    printf -v text "%0$((2 * $2))d" 0
    for field in "${@:3}"; do
        local bytes=${field#*=} at=$((2 * ${field%=*}))
        text=${text:0:at}$bytes${text:at+${#bytes}}
    done
    put "$1" "$text"
}

# A link on which every ratio and every level is known.
make_link() {
    register "$1/capabilities" 80 0x28=ffffffffffffffffffffffffffffffff
    register "$1/state" 256 0x09=10 0x0c=03 0x1c=0004 0x24=000b
    register "$1/advice" 256 0x14=41
    register "$1/last_down" 256 0x0b=01 0x17=02
    register "$1/cable" 256 0x0c=20 0x1c=41 0x2c=41 0x44=41 0x54=30 0x58=0400 0x68=0400 0x88=50000100 0x90=1000001010000010
    register "$1/lanes" 64 3=04
    register "$1/statistics" 256 0x0f=09 0x14=01 0x1f=01 0x2f=01 0x8b=01
    register "$1/retransmission" 256 0x0f=09 0x27=09
    register "$1/histogram" 256 0x0f=09
    register "$1/bins" 80 0=10 5=01
}

# Ports that between them have everything that can be reported, each kind of fault included.
make_host() {
    local name device
    for device in module stuck; do
        for name in $(counter_names) vl0_{xmit_wait,data,packets} sl0_{xmit,rcv}_data some_driver_counter \
            pma_{saturated,lossy,stale,resets,query_errors,losses,clears} lifespan $(<"$root/tests/interface/mlx5-counters.txt"); do
            put "$device/ports/1/hw_counters/$name" 0
        done
    done
    put stuck/ports/1/hw_counters/pma_saturated 1
    put stuck/ports/1/hw_counters/pma_stale 2
    put stuck/ports/1/hw_counters/pma_lossy 32768
    for name in port_{rcv,xmit}_{data,packets}_64 port_{uni,multi}cast_{rcv,xmit}_packets; do
        put "stock/ports/1/counters_ext/$name" 0
    done
    put stock/ports/1/counters/port_rcv_discards 0
    put stock/ports/1/counters/symbol_error junk
    put module/node_guid 0002:c903:0000:0001
    put module/ports/1/gids/0 fe80:0000:0000:0000:0002:c903:0000:0001
    put module/ports/1/gid_attrs/ndevs/0 ib0
    put module/ports/1/state "4: ACTIVE"
    put module/ports/1/phys_state "5: LinkUp"
    put module/ports/1/rate "100 Gb/sec (4X EDR)"
    put module/ports/1/link_layer InfiniBand
    make_link module/ports/1/link_registers
    ln -s ../0000:3b:00.0 "$devices/module/device"
    for name in 1 2; do
        put planes/ports/$name/link_layer InfiniBand
        for device in port_{rcv,xmit}_{data,packets}; do put "planes/ports/$name/counters/$device" 0; done
    done
    ln -s ../0000:3b:00.0 "$devices/planes/device"
    mkdir "$devices/portless"
    for name in {,0000:3b:00.0/}{current,max}_link_{width,speed}; do put "$name" 16; done
}

# The types and numbers in the C header.
c_declarations() {
    local header=$root/userspace/include/ibpma/ibpma.h
    gcc -std=c99 -fsyntax-only -aux-info "$work/prototypes" -xc "$header"
    sed -n 's/^.*ibpma\.h:.* extern \(.*\);/c \1/p' "$work/prototypes"
    grep -oE 'IBPMA_[A-Z_]+ = [0-9]+' "$header" | sed 's/^/c /'
}

flags() {
    local command
    for command in $("$ibpma" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\).*/\1/p'); do
        "$ibpma" "$command" --help | sed -En "s/^  (-[^ ]*( [A-Z:]+)?)( .*|$)/flag $command \1/p"
    done
}

metrics() {
    awk '$2 == "TYPE" { type = $4 } !/^#/ { gsub(/="[^"]*"/, "", $0); print "metric", $1, type }'
}

# Of a port's reading, the manual documents three keys.
json_keys() {
    jq -r --arg name "$1" '
        del(.ports[]?.reading | .blocks, .narrow, .state, .physical_state, .widths, .speeds, .wait_tick_bytes, .device_us,
            .lifespan_ms, .omni_path, .unprobed, .error_source, .link)
        | paths(type != "object" and type != "array") as $path
        | ($path | map(if type == "number" then "[]" else "." + . end) | join("")) as $key
        | "json \($name) \($key | sub("(?<of>counters|gauges)\\.[^.]*"; "\(.of).NAME")) \(getpath($path) | type)"'
}

# formats NAME COMMAND...: the JSON keys with their types, and the CSV columns.
formats() {
    "$2" "$3" --json "${@:4}" | json_keys "$1"
    "$2" "$3" --csv --counters port_rcv_data "${@:4}" | awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) print "csv", name, $i }'
}

fabric_page() {
    local log=$work/exporter
    : >"$log"
    "$ibsim" run "$work" timeout 60 "$ibpma" serve --fabric --lanes --listen 0 2>"$log" &
    until grep -q listening "$log"; do kill -0 $! && sleep 0.05; done
    curl -sS --noproxy '*' "$(grep -o 'http://.*' "$log")"
    kill $!
    wait $!
}

list() {
    c_declarations
    /usr/bin/python3 -I "$root/tests/interface/python_names.py" "$root/userspace/python/ibpma"
    counter_names | awk '{ print "counter", $1, "bit", NR - 1 }'
    sed -n 's/^#define IBPMA_NAME_.*"\(.*\)"/counter \1/p' "$root/kmod/ibpma_counters.h"
    sed -En 's/^module_param[a-z_]*\(([a-z_]+),.*/parameter \1/p' "$root"/kmod/*.c
    flags

    make_host
    { on_host metrics && on_host metrics module; } | metrics
    formats show on_host show
    formats watch on_host watch -i 200ms -n 3
    formats stat on_host stat -o - -- true
    formats doctor on_host doctor
    "$ibpma" who --csv --exclude . 2>/dev/null | tr , '\n' | sed 's/^/csv who /'
    on_host link --json | json_keys link
    on_host link --csv | head -n 1 | tr , '\n' | grep -E '^(signal|cable|last_down|pcie|pause)_' | sed 's/^/csv link /'
    { on_host check --json -i 10ms --state "$work/state" || true; } | json_keys check
    put module/ports/1/state "1: DOWN"
    on_host metrics --state "$work/state" >/dev/null
    "$ibpma" history --json --state "$work/state" | json_keys history

    # These switches are Quantums, whose wait tick is known.
    awk -v hosts=2 -v radix=4 -f "$root/tests/fabric/fat-tree.awk" |
        sed 's/^switchguid/vendid=0x2c9\ndevid=0xd2f0\n&/' >"$work/quantum"
    "$ibsim" start "$work" "$work/quantum"
    "$ibsim" console "$work" 'PerformanceSet "leaf0"[2] PortCounters.LinkDownedCounter=255' >/dev/null
    on_fabric query 1 1 --lanes --details --json | jq -r '.ports[0].counters | keys[] | "mad-counter " + .'
    formats query on_fabric query 1 --lanes
    formats query on_fabric query 1 --sum
    formats fabric on_fabric fabric -i 500ms
    on_fabric check --fabric --json -i 10ms --state state | json_keys check
    "$ibsim" console "$work" 'PerformanceSet "leaf0"[1] PortCounters.SymbolErrorCounter=1' >/dev/null
    on_fabric check --fabric --json --state state --nodes host0 | json_keys check
    "$ibsim" console "$work" 'PerformanceSet "leaf0"[2] PortCounters.PortXmitWait=4000000000' >/dev/null
    on_fabric check --fabric --json --state state --routes | json_keys check
    on_fabric check --fabric --csv --state state | head -n 1 | tr , '\n' | sed 's/^/csv check /'
    on_fabric history --json --state state | json_keys history
    fabric_page | metrics
    formats reset on_fabric reset 1 1 --counters symbol_error
}

list >"$work/list"
LC_ALL=C sort -u "$work/list"
