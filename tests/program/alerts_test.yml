# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For promtool test rules. What is named "a" should alert, and what is named "b" just should not.
rule_files: [../../userspace/packaging/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'node_infiniband_state_id{device="a"}', values: 4x5 1x10}
      - {series: 'node_infiniband_state_id{device="a2"}', values: 2x15}
      - {series: 'node_infiniband_physical_state_id{device="a2"}', values: 5x15}
      - {series: 'node_infiniband_state_id{device="a3",instance="alone"}', values: 1x15}
      - {series: 'node_infiniband_state_id{device="b"}', values: 4x15}
      - {series: 'node_infiniband_state_id{device="b2"}', values: 1x15}
      - {series: 'node_infiniband_physical_state_id{device="b2"}', values: 2x15}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandPortDown", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{device="a2"}', value: 1}
          - {labels: '{device="a3",instance="alone"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_rate_bytes_per_second{device="a"}', values: 50000000000x5 25000000000x10}
      - {series: 'node_infiniband_rate_bytes_per_second{device="a2"}', values: 6000000000x15}
      - {series: 'ibpma_width_lanes{device="a2"}', values: 1x15}
      - {series: 'node_infiniband_rate_bytes_per_second{device="b"}', values: 25000000000x15}
      - {series: 'ibpma_width_lanes{device="b"}', values: 1x15}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandPortSlow", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{device="a2"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_devices{instance="a"}', values: 8x5 7x10}
      - {series: 'ibpma_devices{instance="b"}', values: 7x5 8x10}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandDeviceMissing", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_symbol_error_total{device="a"}', values: 5x30 126x60}
      - {series: 'node_infiniband_link_downed_total{device="a2"}', values: 7x30 8x60}
      - {series: 'node_infiniband_local_link_integrity_errors_total{device="a3"}', values: 0x30 1x60}
      - {series: 'node_infiniband_excessive_buffer_overrun_errors_total{device="a4"}', values: 0x30 1x60}
      - {series: 'node_infiniband_symbol_error_total{device="b"}', values: 60000+2x91}
      - {series: 'node_infiniband_link_downed_total{device="b2"}', values: 7x30 0x60}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandErrorRate", alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{device="a2"}', value: 1}
          - {labels: '{device="a3"}', value: 1}
          - {labels: '{device="a4"}', value: 1}
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandErrorRate", alertstate="firing"})
        eval_time: 91m
        exp_samples: []

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_link_downed_total{device="a"}', values: 7x30 8 9 10x9}
      - {series: 'node_infiniband_link_downed_total{device="b"}', values: 7x30 8 9x10}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandLinkFlapping", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{device="a"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'node_infiniband_port_errors_received_total{device="a"}', values: 0+1x30}
      - {series: 'node_infiniband_port_discards_transmitted_total{device="a2"}', values: 0+1x30}
      - {series: 'ibpma_loss_events_total{device="a3",counter="packet_seq_err"}', values: 0+1x30}
      - {series: 'ibpma_loss_events_total{device="b",counter="packet_seq_err"}', values: 0x20 9x10}
      - {series: 'ibpma_no_buffer_events_total{device="a",counter="out_of_buffer"}', values: 0+1x30}
      - {series: 'ibpma_no_buffer_events_total{device="b",counter="out_of_buffer"}', values: 9x30}
      - {series: 'ibpma_congestion_events_total{device="a",counter="np_cnp_sent"}', values: 0+1x30}
      - {series: 'ibpma_congestion_events_total{device="b",counter="np_cnp_sent"}', values: 9x30}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandPacketLoss", alertstate="firing"})
        eval_time: 24m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{device="a2"}', value: 1}
          - {labels: '{device="a3"}', value: 1}
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandNoBuffers", alertstate="firing"})
        eval_time: 24m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandCongestionControl", alertstate="firing"})
        eval_time: 24m
        exp_samples:
          - {labels: '{device="a"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_port_transmit_wait_total{guid="a"}', values: 0+10000000000x30}
      - {series: 'ibpma_fabric_port_transmit_wait_total{guid="b"}', values: 0+9000000000x30}
      - {series: 'ibpma_fabric_wait_tick_bytes{guid="a"}', values: 8x30}
      - {series: 'ibpma_fabric_capacity_bytes_per_second{guid="a"}', values: 12500000000x30}
      - {series: 'ibpma_fabric_wait_tick_bytes{guid="b"}', values: 8x30}
      - {series: 'ibpma_fabric_capacity_bytes_per_second{guid="b"}', values: 12500000000x30}
      - {series: 'ibpma_fabric_port_transmit_wait_total{guid="a2"}', values: 0x10 4294967295x20}
      - {series: 'ibpma_fabric_saturated{guid="a2",counter="port_xmit_wait"}', values: _x11 1x20}
      - {series: 'node_infiniband_port_transmit_wait_total{device="a3"}', values: 0x10 4294967295x20}
      - {series: 'ibpma_saturated{device="a3",counter="port_xmit_wait"}', values: _x11 1x20}
      - {series: 'node_infiniband_port_transmit_wait_total{device="b2"}', values: 0+90000000000x30}
      - {series: 'ibpma_capacity_bytes_per_second{device="b2"}', values: 12500000000x30}
      - {series: 'node_infiniband_port_transmit_wait_total{device="b3"}', values: 4294967295x30}
      - {series: 'ibpma_saturated{device="b3",counter="port_xmit_wait"}', values: 1x30}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandCongestion", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{guid="a"}', value: 1}
          - {labels: '{guid="a2"}', value: 1}
          - {labels: '{device="a3"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_saturated{device="a"}', values: 1x20}
      - {series: 'ibpma_fabric_saturated{guid="a2"}', values: 1x20}
      - {series: 'ibpma_saturated{device="b"}', values: 1x10 stale}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandCounterStuck", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandCounterStuck", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{guid="a2"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_device_up{device="a"}', values: 0x10}
      - {series: 'ibpma_device_up{device="a2"}', values: 1x10}
      - {series: 'ibpma_stale{device="a2",counter="symbol_error"}', values: 1x10}
      - {series: 'ibpma_stale{device="a2",counter="link_downed"}', values: 1x10}
      - {series: 'ibpma_device_up{device="b"}', values: 1x6 0x3}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandDeviceUnreadable", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{device="a"}', value: 1}
          - {labels: '{device="a2"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_state_id{guid="a",peer_guid="x"}', values: 1x10}
      - {series: 'ibpma_fabric_state_id{guid="a2",peer_guid="y"}', values: 4x3 stale}
      - {series: 'ibpma_fabric_state_id{guid="a2"}', values: _x4 1x7}
      - {series: 'ibpma_fabric_state_id{guid="b"}', values: 1x10}
      - {series: 'ibpma_fabric_state_id{guid="b2",peer_guid="z"}', values: 4x10}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricLinkDown", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{guid="a",peer_guid="x"}', value: 1}
          - {labels: '{guid="a2"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_rate_bytes_per_second{guid="a"}', values: 50000000000x5 25000000000x10}
      - {series: 'ibpma_fabric_rate_bytes_per_second{guid="a2"}', values: 6000000000x15}
      - {series: 'ibpma_fabric_width_lanes{guid="a2"}', values: 1x15}
      - {series: 'ibpma_fabric_rate_bytes_per_second{guid="b"}', values: 25000000000x15}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricLinkSlow", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{guid="a"}', value: 1}
          - {labels: '{guid="a2"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_up', values: 1x15 0x10}
      - {series: 'ibpma_fabric_port_up{guid="a"}', values: 1x3 stale}
      - {series: 'ibpma_fabric_port_up{guid="b"}', values: 1x15 stale}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricNodeMissing", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{guid="a"}', value: 1}
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricNodeMissing", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_symbol_error_total{guid="a"}', values: 5x30 126x60}
      - {series: 'ibpma_fabric_link_downed_total{guid="a2"}', values: 7x30 8x60}
      - {series: 'ibpma_fabric_local_link_integrity_errors_total{guid="a3"}', values: 0x30 1x60}
      - {series: 'ibpma_fabric_excessive_buffer_overrun_errors_total{guid="a4"}', values: 0x30 1x60}
      - {series: 'ibpma_fabric_symbol_error_total{guid="b"}', values: 60000+2x91}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricErrorRate", alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{guid="a"}', value: 1}
          - {labels: '{guid="a2"}', value: 1}
          - {labels: '{guid="a3"}', value: 1}
          - {labels: '{guid="a4"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'ibpma_fabric_up{instance="a"}', values: 0x10}
      - {series: 'ibpma_fabric_holes{instance="a2"}', values: 3x10}
      - {series: 'ibpma_fabric_up{instance="b"}', values: 1x10}
      - {series: 'ibpma_fabric_holes{instance="b"}', values: 0x7 1x2}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="InfiniBandFabricUnreadable", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a"}', value: 1}
          - {labels: '{instance="a2"}', value: 1}
