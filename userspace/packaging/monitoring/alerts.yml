# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The exporter judges as "ibpma check" does, and each of its findings raises one of these alerts. Rates and
# limits are set by its --expect and --limit. What fails is critical, and the rest is a warning.
groups:
  - name: ibpma
    rules:
      - alert: InfiniBandPortDown
        expr: ibpma_finding{kind="down"}
        for: 1m
        labels: &by_finding
          severity: '{{ if eq $labels.severity "fail" }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: "{{ $labels.port }} is down, or has been within the hour"
          description: &history Run "ibpma history" on the exporter's state for the times.

      - alert: InfiniBandPortSlow
        expr: ibpma_finding{kind="slow"}
        for: 1m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.port }} or its PCIe link runs below its expected or earlier rate"

      - alert: InfiniBandDeviceMissing
        expr: ibpma_finding{kind="missing"}
        for: 1m
        labels: *by_finding
        annotations:
          summary: '{{ or $labels.port "An expected port" }} is missing'

      - alert: InfiniBandLinkFlapping
        expr: ibpma_finding{kind="errors", counter=~"link_downed|phy_link_downs|eth_carrier_downs"}
        labels: *by_finding
        annotations:
          summary: "The link of {{ $labels.port }} has gone down"
          description: *history

      - alert: InfiniBandErrorRate
        expr: ibpma_finding{kind="errors", severity="fail", counter!~"link_downed|phy_link_downs|eth_carrier_downs"}
        labels: *by_finding
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.port }} has passed its limit"
          description: Check the cable and the transceivers at both ends.

      - alert: InfiniBandPacketLoss
        expr: >
          ibpma_finding{kind="errors", severity="warn", counter!~"link_downed|phy_link_downs|eth_carrier_downs"}
            unless on (job, instance, counter) ibpma_no_buffer_events_total
          or ibpma_fabric_finding{kind="errors", severity="warn"}
        for: 10m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.port }} has risen within the hour, but passed no limit"

      - alert: InfiniBandNoBuffers
        expr: >
          ibpma_finding{kind="errors", severity="warn"} and on (job, instance, counter) ibpma_no_buffer_events_total
        for: 10m
        labels: *by_finding
        annotations:
          summary: "The application has posted too few buffers for traffic on {{ $labels.port }}"

      - alert: InfiniBandCongestion
        expr: ibpma_finding{kind="congested"} or ibpma_fabric_finding{kind="congested"}
        for: 5m
        labels: *by_finding
        annotations:
          summary: "The link from {{ $labels.port }} to {{ $labels.peer }} is congested, and may hold others up"
          description: Run "ibpma fabric -i 5s" to see whether it still does.

      - alert: InfiniBandPoorSignal
        expr: ibpma_finding{kind="signal"}
        for: 5m
        labels: *by_finding
        annotations:
          summary: "The cable of {{ $labels.port }} has too many bit errors, or is near a limit of its own"
          description: Run "ibpma link" on the host for the figures and the cable's serial.

      - alert: InfiniBandPaused
        expr: ibpma_finding{kind="paused"}
        for: 5m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.port }} has spent much of its time in pause"
          description: *history

      - alert: InfiniBandMoved
        expr: ibpma_finding{kind="moved"} or ibpma_fabric_finding{kind="moved"}
        labels: *by_finding
        annotations:
          summary: "{{ $labels.port }} is on another cable, or is a new adapter"
          description: *history

      - alert: InfiniBandCounterStuck
        expr: >
          ibpma_finding{kind="blind"} and on (job, instance, counter) ibpma_saturated
          or ibpma_fabric_finding{kind="blind"} and on (job, instance, counter) ibpma_fabric_saturated_ports
        for: 15m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.port }} is stuck at its maximum"
          description: New errors cannot be seen. "ibpma check" gives the command that clears it.

      - alert: InfiniBandDeviceUnreadable
        expr: ibpma_finding{kind="blind"} unless on (job, instance, counter) ibpma_saturated
        for: 5m
        labels: *by_finding
        annotations:
          summary: '{{ or $labels.port "The host" }} cannot be judged'
          description: Run "ibpma doctor" on the host, and read the exporter's log.

      # This is no finding: it is what congestion control is for.
      - alert: InfiniBandCongestionControl
        expr: sum without (counter) (rate(ibpma_congestion_events_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is slowed by congestion control"

  - name: ibpma-fabric
    rules:
      - alert: InfiniBandFabricLinkDown
        expr: ibpma_fabric_finding{kind="down"}
        for: 1m
        labels: *by_finding
        annotations:
          summary: "The link from {{ $labels.port }} to {{ $labels.peer }} is down, or has been within the hour"
          description: *history

      - alert: InfiniBandFabricLinkSlow
        expr: ibpma_fabric_finding{kind="slow"}
        for: 1m
        labels: *by_finding
        annotations:
          summary: "The link from {{ $labels.port }} to {{ $labels.peer }} runs below its rate"

      - alert: InfiniBandFabricNodeMissing
        expr: ibpma_fabric_finding{kind="missing"}
        for: 1m
        labels: *by_finding
        annotations:
          summary: '{{ or $labels.port "An expected link" }} has left the fabric'
          description: *history

      - alert: InfiniBandFabricErrorRate
        expr: ibpma_fabric_finding{kind="errors", severity="fail"}
        labels: *by_finding
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.port }} has passed its limit"
          description: Check the cable to {{ $labels.peer }}.

      - alert: InfiniBandFabricSubnet
        expr: ibpma_fabric_finding{kind="subnet"}
        for: 2m
        labels: *by_finding
        annotations:
          summary: '{{ if $labels.port }}{{ $labels.port }} is set up wrongly{{ else }}The subnet has no master, or several{{ end }}'
          description: Run "ibpma check --fabric" for the cause.

      - alert: InfiniBandFabricWrongRail
        expr: ibpma_fabric_finding{kind="odd"}
        for: 15m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.port }} is on another rail than the rest of the leaf of {{ $labels.peer }}"

      - alert: InfiniBandFabricMiswired
        expr: ibpma_fabric_finding{kind="miswired"}
        for: 5m
        labels: *by_finding
        annotations:
          summary: "{{ $labels.port }} is not cabled as the plan has it"

      - alert: InfiniBandFabricUnreadable
        expr: ibpma_fabric_finding{kind="blind"} unless on (job, instance, counter) ibpma_fabric_saturated_ports
        for: 5m
        labels: *by_finding
        annotations:
          summary: '{{ or $labels.port "Some or all of the fabric" }} cannot be judged'
          description: Run "ibpma check --fabric" for the cause.
