# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What fails "ibpma check" is critical here, and what warns or is unknown is a warning.
# A counter less its lowest value is its exact rise, where increase() would extrapolate.
groups:
  - name: ibpma
    rules:
      - alert: InfiniBandPortDown
        expr: >
          node_infiniband_state_id < 4 and (
            max_over_time(node_infiniband_state_id[1d]) >= 4
            or (node_infiniband_physical_state_id == 5 and node_infiniband_state_id > 1))
          or node_infiniband_state_id unless on (job, instance) node_infiniband_state_id >= 4
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is not active"

      - alert: InfiniBandPortSlow
        # Each plane of an XDR port is one lane of 25 GB/s.
        expr: >
          node_infiniband_rate_bytes_per_second < max_over_time(node_infiniband_rate_bytes_per_second[1d])
          or node_infiniband_rate_bytes_per_second < 25e9 and ibpma_width_lanes == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} runs below its earlier rate, or on one lane"

      - alert: InfiniBandDeviceMissing
        expr: ibpma_devices < max_over_time(ibpma_devices[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The host has fewer RDMA devices than it had within the last day

      - alert: InfiniBandErrorRate
        expr: >
          node_infiniband_link_downed_total - min_over_time(node_infiniband_link_downed_total[1h]) > 0
          or node_infiniband_local_link_integrity_errors_total - min_over_time(node_infiniband_local_link_integrity_errors_total[1h]) > 0
          or node_infiniband_excessive_buffer_overrun_errors_total - min_over_time(node_infiniband_excessive_buffer_overrun_errors_total[1h]) > 0
          or node_infiniband_symbol_error_total - min_over_time(node_infiniband_symbol_error_total[1h]) > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} has passed a limit of link errors"
          description: Check the cable and the transceivers at both ends.

      - alert: InfiniBandLinkFlapping
        expr: node_infiniband_link_downed_total - min_over_time(node_infiniband_link_downed_total[30m]) > 2
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} went down 3 or more times in 30 minutes"

      - alert: InfiniBandPacketLoss
        expr: >
          rate(node_infiniband_port_errors_received_total[5m]) > 0
          or rate(node_infiniband_port_discards_transmitted_total[5m]) > 0
          or sum without (counter) (rate(ibpma_loss_events_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} keeps losing packets"

      - alert: InfiniBandNoBuffers
        expr: sum without (counter) (rate(ibpma_no_buffer_events_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The application posts no buffers for traffic on {{ $labels.device }}/{{ $labels.port }}"

      - alert: InfiniBandCongestionControl
        expr: sum without (counter) (rate(ibpma_congestion_events_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is slowed by congestion control"

      - alert: InfiniBandCongestion
        # Only some switches have a tick of known length. Anywhere, a counter that has just filled up
        # shows that the port waited, and hides for how long.
        expr: >
          rate(ibpma_fabric_port_transmit_wait_total[5m]) * ibpma_fabric_wait_tick_bytes
            / ibpma_fabric_capacity_bytes_per_second > 0.1
          or ibpma_fabric_port_transmit_wait_total - min_over_time(ibpma_fabric_port_transmit_wait_total[1h]) > 0
            and ignoring (counter) ibpma_fabric_saturated{counter="port_xmit_wait"}
          or node_infiniband_port_transmit_wait_total - min_over_time(node_infiniband_port_transmit_wait_total[1h]) > 0
            and ignoring (counter) ibpma_saturated{counter="port_xmit_wait"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.device }}{{ $labels.node }}/{{ $labels.port }} waits for over a tenth of its capacity,
            or has filled its wait counter
          description: Run "ibpma fabric -i 5s" to find the link that holds it up.

      - alert: InfiniBandCounterStuck
        expr: ibpma_saturated == 1 or ibpma_fabric_saturated == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.counter }} of {{ $labels.device }}{{ $labels.node }}/{{ $labels.port }} is stuck at its maximum
          description: Its rate reads 0, so alerts on it cannot fire. "ibpma reset" clears it.

      - alert: InfiniBandDeviceUnreadable
        expr: ibpma_device_up == 0 or count without (port, counter) (ibpma_stale) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} does not answer counter queries"
          description: Run "ibpma doctor" on the host.

  - name: ibpma-fabric
    rules:
      - alert: InfiniBandFabricLinkDown
        expr: >
          ibpma_fabric_state_id{peer_guid!=""} < 4
          or ibpma_fabric_state_id < 4 and on (guid, port) max_over_time(ibpma_fabric_state_id[1d]) >= 4
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.port }} is not active"
          description: &check Run "ibpma check --fabric" for the cause.

      - alert: InfiniBandFabricLinkSlow
        expr: >
          ibpma_fabric_rate_bytes_per_second < max_over_time(ibpma_fabric_rate_bytes_per_second[1d])
          or ibpma_fabric_rate_bytes_per_second < 25e9 and ibpma_fabric_width_lanes == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.port }} runs below its earlier rate, or on one lane"

      - alert: InfiniBandFabricNodeMissing
        expr: >
          (max by (job, instance, node, guid) (max_over_time(ibpma_fabric_port_up[1d]))
            unless on (guid) ibpma_fabric_port_up)
          and on (job, instance) ibpma_fabric_up == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has left the fabric"
          description: *check

      - alert: InfiniBandFabricErrorRate
        expr: >
          ibpma_fabric_link_downed_total - min_over_time(ibpma_fabric_link_downed_total[1h]) > 0
          or ibpma_fabric_local_link_integrity_errors_total - min_over_time(ibpma_fabric_local_link_integrity_errors_total[1h]) > 0
          or ibpma_fabric_excessive_buffer_overrun_errors_total - min_over_time(ibpma_fabric_excessive_buffer_overrun_errors_total[1h]) > 0
          or ibpma_fabric_symbol_error_total - min_over_time(ibpma_fabric_symbol_error_total[1h]) > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }}/{{ $labels.port }} has passed a limit of link errors"
          description: Check the cable to {{ $labels.peer_node }}/{{ $labels.peer_port }}.

      - alert: InfiniBandFabricUnreadable
        expr: ibpma_fabric_up == 0 or ibpma_fabric_holes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some or all of the fabric does not answer
          description: *check
