# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
groups:
  - name: ibpma
    rules:
      - alert: InfiniBandCounterStuck
        expr: ibpma_saturated == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.device }}/{{ $labels.port }} is stuck at its maximum"
          description: Its rate reads 0, so alerts on it cannot fire. Run "ibpma doctor" on the host.

      - alert: InfiniBandLinkFlapping
        # increase() extrapolates, so two flaps can read as a little more than 2.
        expr: increase(node_infiniband_link_downed_total[30m]) > 2.5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} went down 3 or more times in 30 minutes"

      - alert: InfiniBandErrorRate
        expr: >
          rate(node_infiniband_symbol_error_total[10m]) > 0.1
          or rate(node_infiniband_port_errors_received_total[10m]) > 0.1
          or rate(node_infiniband_local_link_integrity_errors_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} keeps counting link errors"
          description: Check the cable and the transceivers at both ends.

      - alert: InfiniBandCongestion
        # At 8 bytes a tick, this is a tenth of what the link could have sent. Ticks differ between devices.
        expr: rate(node_infiniband_port_transmit_wait_total[5m]) * 8 / ibpma_capacity_bytes_per_second > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is often waiting to send"
          description: Run "ibpma fabric -i 5s" to find the link that holds it up.

      - alert: InfiniBandDeviceUnreadable
        expr: ibpma_device_up == 0 or count without (port, counter) (ibpma_stale) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} does not answer counter queries"
          description: Run "ibpma doctor" on the host.
