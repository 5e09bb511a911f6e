# Prometheus alert rules for InfiniBand and RoCE ports. The thresholds are starting points.
groups:
  - name: lanescope-rdma
    rules:
      # 4 is active. A port that has been down all along is taken to be unused.
      - alert: RdmaPortDown
        expr: |
          infiniband_port_state < 4
            and (infiniband_port_state_changes_total > 0 or max_over_time(infiniband_port_state[1d:10m]) >= 4)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} is no longer active'
          description: Drain the node. If `ibstat` says Initializing check the subnet manager, and otherwise the cable and the switch port.

      - alert: RdmaPortFlapping
        expr: increase(infiniband_port_state_changes_total[30m]) > 5
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} keeps going down and up'
          description: Drain the node, then clean and reseat the cable at both ends. If it goes on, replace the transceiver.

      - alert: RdmaPortSlow
        expr: infiniband_port_rate_bytes_per_second < max_over_time(infiniband_port_rate_bytes_per_second[1d:10m])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} has trained to a lower rate'
          description: Compare its width and speed in `ibstat` with the other ports. Reseat the cable, and reset the port.

      - alert: RdmaLinkErrors
        expr: sum without (type) (increase(infiniband_errors_total{type=~"symbol|link_.*|receive|icrc"}[10m])) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} has link errors'
          description: Clean and reseat the cable at the next drain. If they go on, replace it or try another switch port.

      - alert: RdmaRetriesExceeded
        expr: sum without (type) (increase(infiniband_errors_total{type="retries_exceeded"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} gave up on a transfer'
          description: A job has lost a connection. Look for a peer that went down at that time, then at the switches between them.

      # Not packets out of sequence, which adaptive routing causes by design.
      - alert: RdmaPacketLoss
        expr: sum without (type) (rate(infiniband_retransmission_events_total{type=~"ack_timeout|sequence_error"}[5m])) > 10
        for: 15m
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} keeps sending packets again'
          description: Look for discards on the switches. With RoCE, check that PFC and ECN are set alike on them and on the adapter.

      # These registers stop at their top, and RdmaLinkErrors then sees nothing.
      - alert: RdmaErrorCounterFull
        expr: |
          infiniband_errors_total{type=~"symbol|receive"} == 65535
            or infiniband_errors_total{type=~"link_down|link_recovery"} == 255
            or infiniband_errors_total{type="link_integrity"} == 15
        for: 1h
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.adapter }} port {{ $labels.port }} on {{ $labels.instance }} counts no more {{ $labels.type }} errors'
          description: Clear the port's counters with `perfquery -R`, and see whether they rise again.
