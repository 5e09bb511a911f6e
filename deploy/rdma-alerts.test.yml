# promtool test rules rdma-alerts.test.yml. In each case port 1 must fire, and port 2 must not.
rule_files: [rdma-alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'infiniband_port_state{instance="a",adapter="m",port="1"}', values: 4x15 1x15 }
      - { series: 'infiniband_port_state{instance="a",adapter="m",port="2"}', values: 1x30 }
      - { series: 'infiniband_port_state_changes_total{instance="a",adapter="m",port="2"}', values: 0x30 }
    alert_rule_test:
      - alertname: RdmaPortDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a is no longer active
              description: Drain the node. If `ibstat` says Initializing check the subnet manager, and otherwise the cable and the switch port.

  - interval: 1m
    input_series:
      - { series: 'infiniband_port_state_changes_total{instance="a",adapter="m",port="1"}', values: 0+1x30 }
      - { series: 'infiniband_port_state_changes_total{instance="a",adapter="m",port="2"}', values: 0x15 3x15 }
      - { series: 'infiniband_port_rate_bytes_per_second{instance="a",adapter="m",port="1"}', values: 50x15 25x15 }
      - { series: 'infiniband_port_rate_bytes_per_second{instance="a",adapter="m",port="2"}', values: 25x30 }
    alert_rule_test:
      - alertname: RdmaPortFlapping
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a keeps going down and up
              description: Drain the node, then clean and reseat the cable at both ends. If it goes on, replace the transceiver.
      - alertname: RdmaPortSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a has trained to a lower rate
              description: Compare its width and speed in `ibstat` with the other ports. Reseat the cable, and reset the port.

  - interval: 1m
    input_series:
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="1",type="symbol"}', values: 0+5x30 }
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="2",type="symbol"}', values: 900x30 }
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="2",type="transmit_discard"}', values: 0+5x30 }
      - {
          series: 'infiniband_errors_total{instance="a",adapter="m",port="1",type="retries_exceeded"}',
          values: 0x25 1x5,
        }
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="2",type="retries_exceeded"}', values: 4x30 }
      - {
          series: 'infiniband_retransmission_events_total{instance="a",adapter="m",port="1",type="ack_timeout"}',
          values: 0+6000x30,
        }
      - {
          series: 'infiniband_retransmission_events_total{instance="a",adapter="m",port="2",type="out_of_sequence"}',
          values: 0+6000x30,
        }
    alert_rule_test:
      - alertname: RdmaLinkErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a has link errors
              description: Clean and reseat the cable at the next drain. If they go on, replace it or try another switch port.
      - alertname: RdmaRetriesExceeded
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a gave up on a transfer
              description: A job has lost a connection. Look for a peer that went down at that time, then at the switches between them.
      - alertname: RdmaPacketLoss
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: info, instance: a, adapter: m, port: '1' }
            exp_annotations:
              summary: m port 1 on a keeps sending packets again
              description: Look for discards on the switches. With RoCE, check that PFC and ECN are set alike on them and on the adapter.

  - interval: 1m
    input_series:
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="1",type="symbol"}', values: 65535x70 }
      - { series: 'infiniband_errors_total{instance="a",adapter="m",port="2",type="symbol"}', values: 255x70 }
    alert_rule_test:
      - alertname: RdmaErrorCounterFull
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: info, instance: a, adapter: m, port: '1', type: symbol }
            exp_annotations:
              summary: m port 1 on a counts no more symbol errors
              description: Clear the port's counters with `perfquery -R`, and see whether they rise again.
