# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For promtool test rules. In each, device "a" should alert and device "b" just should not.
rule_files: [../../userspace/packaging/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'ibpma_saturated{device="a",port="1",counter="port_xmit_wait"}', values: 1x20}
      - {series: 'ibpma_saturated{device="b",port="1",counter="port_xmit_wait"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: InfiniBandCounterStuck, eval_time: 14m}
      - alertname: InfiniBandCounterStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, device: a, port: "1", counter: port_xmit_wait}
            exp_annotations:
              summary: port_xmit_wait of a/1 is stuck at its maximum
              description: Its rate reads 0, so alerts on it cannot fire. Run "ibpma doctor" on the host.

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_link_downed_total{device="a",port="1"}', values: 7x30 8 9 10x9}
      - {series: 'node_infiniband_link_downed_total{device="b",port="1"}', values: 7x30 8 9x10}
    alert_rule_test:
      - alertname: InfiniBandLinkFlapping
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, device: a, port: "1"}
            exp_annotations: {summary: a/1 went down 3 or more times in 30 minutes}

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_symbol_error_total{device="a",port="1"}', values: 0+7x30}
      - {series: 'node_infiniband_port_errors_received_total{device="a",port="2"}', values: 0+7x30}
      - {series: 'node_infiniband_local_link_integrity_errors_total{device="a",port="3"}', values: 0+1x30}
      - {series: 'node_infiniband_symbol_error_total{device="b",port="1"}', values: 60000+5x30}
    alert_rule_test:
      - alertname: InfiniBandErrorRate
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, device: a, port: "1"}
            exp_annotations:
              summary: a/1 keeps counting link errors
              description: &cable Check the cable and the transceivers at both ends.
          - exp_labels: {severity: warning, device: a, port: "2"}
            exp_annotations: {summary: a/2 keeps counting link errors, description: *cable}
          - exp_labels: {severity: warning, device: a, port: "3"}
            exp_annotations: {summary: a/3 keeps counting link errors, description: *cable}

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_port_transmit_wait_total{device="a",port="1"}', values: 0+10000000000x30}
      - {series: 'node_infiniband_port_transmit_wait_total{device="b",port="1"}', values: 0+9000000000x30}
      - {series: 'ibpma_capacity_bytes_per_second{device="a",port="1"}', values: 12500000000x30}
      - {series: 'ibpma_capacity_bytes_per_second{device="b",port="1"}', values: 12500000000x30}
    alert_rule_test:
      - alertname: InfiniBandCongestion
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, device: a, port: "1"}
            exp_annotations:
              summary: a/1 is often waiting to send
              description: Run "ibpma fabric -i 5s" to find the link that holds it up.

  - interval: 1m
    input_series:
      - {series: 'ibpma_device_up{device="a"}', values: 0x10}
      - {series: 'ibpma_device_up{device="a2"}', values: 1x10}
      - {series: 'ibpma_stale{device="a2",port="1",counter="symbol_error"}', values: 1x10}
      - {series: 'ibpma_stale{device="a2",port="1",counter="link_downed"}', values: 1x10}
      - {series: 'ibpma_device_up{device="b"}', values: 1x6 0x3}
    alert_rule_test:
      - alertname: InfiniBandDeviceUnreadable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, device: a}
            exp_annotations:
              summary: a does not answer counter queries
              description: &doctor Run "ibpma doctor" on the host.
          - exp_labels: {severity: warning, device: a2}
            exp_annotations: {summary: a2 does not answer counter queries, description: *doctor}
