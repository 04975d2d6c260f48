#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# In a guest that systemd has booted from the root that deb.sh made: the load order, and the exporters' units.
# shellcheck source=tests/install/strict.sh
source /opt/tests/strict.sh
sim=/sys/kernel/debug/ibpma_sim
service=ibpma-exporter
unit() { systemctl show --value -p "$1" "$service"; }
unit_is() { [[ $(unit "$1") == "$2" ]]; }
scrape() { runs busybox wget -q -O - http://127.0.0.1:9416/metrics; }
of_exporter() { awk -v key="$1:" '$1 == key { print $2 }' "/proc/$(unit MainPID)/status"; }

# Newest first.
[[ $(awk '/^ib/ { printf "%s ", $1 }' /proc/modules) == "ibpma_sim ibpma ib_core " ]]
echo sim0 mlx5 verbs=0 >$sim/new
echo port_rcv_packets=50000000000 >$sim/sim0/1/advance
runs rdma statistic show link sim0/1
said " pma_port_rcv_packets 50000000000 "

eventually scrape
said 'node_infiniband_port_packets_received_total{device="sim0",port="1"} 50000000000'
said 'source="module-netlink"'
[[ $(of_exporter Uid) != 0 && $(of_exporter CapBnd) == 0000000000000000 && $(of_exporter Seccomp) == 2 ]]
said 'ibpma_verdict{verdict="ok"} 1'

# Its state outlasts it, and root can read and change that.
echo link_downed=1 >$sim/sim0/1/advance
kill -KILL "$(unit MainPID)"
eventually unit_is NRestarts 1
eventually scrape
said 'ibpma_finding{kind="errors",severity="fail",port="sim0/1",peer="",counter="link_downed"} 1'
runs ibpma check --state /var/lib/ibpma-exporter/state --accept sim0 -i 10ms
scrape
said 'ibpma_verdict{verdict="ok"} 1'
systemctl stop ibpma-exporter
unit_is Result success

# A mistake in the settings stops it for good, with the reason in the journal.
echo 'ARGS="--listen nonsense"' >/etc/default/ibpma-exporter
systemctl start ibpma-exporter
eventually unit_is ActiveState failed
unit_is ExecMainStatus 2
unit_is NRestarts 0
journalctl --sync
runs journalctl -u ibpma-exporter
said "'nonsense' is not ADDR:PORT"

# The fabric's exporter loads ib_umad, and reads the site's files. Only the simulator's planes can be discovered.
service=ibpma-fabric-exporter
echo parent mlx5_planar adapter=200 >$sim/new
echo smi0 mlx5_plane adapter=200 m_key=77 >$sim/new
mkdir -p /etc/infiniband-diags
(umask 077 && echo m_key=77 >/etc/infiniband-diags/ibdiag.conf)
echo 'ARGS="--lean -C parent"' >/etc/default/$service
runs systemctl enable --now $service
eventually scrape
said 'ibpma_fabric_up 1'
said 'ibpma_fabric_errors_total{node="smi0"'
[[ $(of_exporter Uid) != 0 && $(of_exporter CapBnd) == 0000000000000002 && $(of_exporter Seccomp) == 2 ]]
[[ -s /var/lib/$service/state ]]

# Of these things that root can do, a command in its place can only open umad.
cat >/opt/tests/reach.sh <<'END'
for file in /dev/infiniband/* /dev/kmsg /etc/passwd /var/lib/dpkg/status /proc/1/environ; do
    if (: <"$file") 2>/dev/null; then echo "$file"; fi
done | sed 's/[0-9]*$//' | uniq
for folder in /usr/bin /dev; do
    if (: >>$folder/ibpma-test) 2>/dev/null; then echo $folder; fi
done
if kill -0 1 2>/dev/null; then echo signal; fi
END
runs sh /opt/tests/reach.sh
for reached in /dev/infiniband/{issm,umad} /dev/kmsg /etc/passwd /var/lib/dpkg/status /proc/1/environ /usr/bin /dev signal; do
    grep -qx "$reached" "$out"
done
mkdir /run/systemd/system/$service.service.d
printf '%s\n' '[Service]' "ExecStartPre=/bin/sh -c 'sh /opt/tests/reach.sh >/var/lib/private/$service/reached'" \
    >/run/systemd/system/$service.service.d/reach.conf
systemctl daemon-reload
runs systemctl restart $service
runs cat /var/lib/$service/reached
[[ $(<"$out") == /dev/infiniband/umad ]]
echo "Under systemd on $(uname -r), ibpma loads before a driver, and the exporters' units work."
