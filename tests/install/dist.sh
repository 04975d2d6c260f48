#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dist.sh ARCHIVE [ROOT]: run the archive's program in ROOT, or in a root that holds nothing else.
# shellcheck source=tests/install/strict.sh
source tests/install/strict.sh
root=${2:-$work/root}
name=$(basename "$1" .tar.gz)
mkdir -p "$root/usr/local"
tar -C "$root/usr/local" --strip-components=1 -xf "$1"

port=$root/sys/class/infiniband/mlx5_0/ports/1
mkdir -p "$port/counters"
echo "4: ACTIVE" >"$port/state"
echo "5: LinkUp" >"$port/phys_state"
echo InfiniBand >"$port/link_layer"
echo "100 Gb/sec (4X EDR)" >"$port/rate"
for counter in port_{rcv,xmit}_{data,packets} symbol_error link_downed local_link_integrity_errors \
    excessive_buffer_overrun_errors; do
    echo 0 >"$port/counters/$counter"
done
echo 50000000000 >"$port/counters/port_rcv_data"

program=(bwrap --unshare-all --share-net --die-with-parent --ro-bind "$root" / --clearenv --setenv TERM xterm-256color
    /usr/local/bin/ibpma)
ibpma() { runs "${program[@]}" "$1" --sysfs-root /sys "${@:2}"; }
metric='node_infiniband_port_data_received_bytes_total{device="mlx5_0",port="1"} 200000000000'

[[ $("${program[@]}" --version | tr ' ' -) == "${name%-linux-*}" ]]
ibpma show --json
said '"rx_bytes":200000000000'
ibpma watch -n 1 -i 10ms --csv
said mlx5_0
ibpma stat -- /usr/local/bin/ibpma --version
said mlx5_0/1
ibpma doctor
said mlx5_0/1
ibpma check -i 10ms --json
said '"verdict":"ok"'
ibpma metrics
said "$metric"

"${program[@]}" serve --sysfs-root /sys --listen 127.0.0.1:0 2>"$work/log" &
eventually grep -q listening "$work/log"
runs curl -sS --noproxy '*' --compressed -D - "$(grep -o 'http://.*' "$work/log")"
said "Content-Encoding: gzip"
said "$metric"

tmux() { command tmux -f /dev/null -S "$work/tmux" "$@"; }
top_is_drawn() { runs tmux capture-pane -p && said mlx5_0/1; }
tmux new-session -d -x 100 -y 30 "$(printf '%q ' timeout --foreground 90 "${program[@]}" top --sysfs-root /sys); echo \$? >$work/status"
eventually top_is_drawn
tmux send-keys q
eventually test -s "$work/status"
[[ $(<"$work/status") == 0 ]]
echo "The archive's program works in ${2:-an empty root}."
