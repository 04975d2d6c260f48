#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# dist-guest.sh ARCHIVE: in the guest, the archive's program by netlink and by MAD; then what the Containerfile
# copies, under the DaemonSet's restrictions.
# shellcheck source=tests/install/strict.sh
source tests/install/strict.sh
tar -C "$work" --strip-components=1 -xf "$1"
cd "$work"
sim=/sys/kernel/debug/ibpma_sim
manifest=share/ibpma/kubernetes/daemonset.yaml
setting() { grep -oP "$1\\K$2" $manifest; }

modprobe -a ibpma ibpma_sim
echo sim0 extended >$sim/new
echo port_rcv_packets=50000000000 symbol_error=9 >$sim/sim0/1/advance
echo mlx5_0 mlx5 >$sim/new
echo port_rcv_data=1099511627777 >$sim/mlx5_0/1/advance
runs bin/ibpma mlx5_0 --json
said '"port_rcv_data":{"value":1099511627777,"source":"module-netlink"'
runs rdma statistic show link mlx5_0/1
said " pma_port_rcv_data 1099511627777 "
[[ $(</sys/class/infiniband/mlx5_0/ports/1/hw_counters/pma_port_rcv_data) == 1099511627777 ]]
echo mlx5_0 >$sim/delete

lid=$(($(</sys/class/infiniband/sim0/ports/1/lid)))
runs bin/ibpma query $lid 1 --timeout 2s --json
said '"port_rcv_packets":{"value":50000000000,"source":"mad"'
runs bin/ibpma reset $lid 1 --timeout 2s --counters symbol_error
[[ $(</sys/class/infiniband/sim0/ports/1/counters/symbol_error) == 0 ]]

# A name is found in /etc/hosts, whatever libraries nsswitch.conf asks for.
echo "hosts: myhostname" >/etc/nsswitch.conf
echo "127.0.0.7 exporter" >/etc/hosts
bin/ibpma serve --listen exporter:9417 2>"$out" &
eventually said "listening on http://127.0.0.7:9417/"
kill $!

mkdir -p image/{proc,sys,dev}
while read -r _ from to; do
    mkdir -p "image${to%/*}"
    cp -r "$from" "image$to"
done < <(grep ^COPY share/ibpma/kubernetes/Containerfile)
user=$(setting 'runAsUser: ' '\d+')
read -ra arguments < <(setting 'args: \[' '.*(?=\])' | tr -d '",' | sed 's/[$](POD_IP)/127.0.0.1/')
# An emulated CPU, and a quarter of one, is no measure of a device.
arguments+=(--timeout 50s)
mount -t cgroup2 none /sys/fs/cgroup
echo +memory +cpu >/sys/fs/cgroup/cgroup.subtree_control

# start_pod NAME [OPTION...]: with those options of unshare. Its own sysfs shows what a pod's would.
start_pod() {
    group=/sys/fs/cgroup/$1
    mkdir "$group"
    setting 'limits: .*memory: ' '\d+M' >"$group/memory.max"
    echo "$(setting 'limits: .*cpu: ' '\d+')00 100000" >"$group/cpu.max"
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child "${@:2}" bash -ec '
        ip link set lo up
        mount --bind -o ro image image
        mount -t proc proc image/proc
        mount -t sysfs -o ro sysfs image/sys
        echo 0 >"$0/cgroup.procs"
        exec setpriv --no-new-privs --bounding-set -all,+sys_chroot,+setuid,+setgid \
            env -i /usr/sbin/chroot --userspec "$1:$1" --groups "$1" image /bin/ibpma "${@:2}"' \
        "$group" "$user" "${arguments[@]}" 2>"$work/log" &
    pod=$!
    eventually grep -q listening "$work/log"
    grep -qP "^CapEff:\t0+$" "/proc/$(sort -n "$group/cgroup.procs" | head -n 1)/status"
}
get() { runs nsenter --net=/proc/$pod/ns/net busybox wget -q -O - "http://127.0.0.1:$(setting 'containerPort: ' '\d+')$1"; }
stop_pod() {
    kill "$(sort -n "$group/cgroup.procs" | head -n 1)"
    wait $pod
    : >"$work/log"
}
packets='node_infiniband_port_packets_received_total{device="sim0",port="1"} 50000000000'

for number in {1..63}; do echo "sim$number mlx5 verbs=0" >$sim/new; done
start_pod host
for path in $(setting 'httpGet: {path: ' '[^,]+'); do get "$path"; done
get /metrics
said "$packets"
said "ibpma_devices 64"
echo "With 64 devices the pod's memory peaked at $(($(<"$group/memory.peak") >> 10)) KiB."
stop_pod

# Without the host's network, the counters come only through the module.
for number in {1..63}; do echo "sim$number" >$sim/delete; done
start_pod own --net
get /metrics
said "$packets"
stop_pod
echo sim0 >$sim/unplug
eventually rmmod ibpma 2>/dev/null
echo sim0 >$sim/plug
start_pod own-stock --net
get /metrics
[[ $(<"$out") != *node_infiniband_port_packets* ]]
stop_pod
start_pod host-stock
get /metrics
said 'node_infiniband_port_packets_received_total{device="sim0",port="1"}'
stop_pod
echo "On $(uname -m) the archive's program works by netlink, by MAD, and under the DaemonSet's restrictions."
