# Prometheus alert rules. The thresholds are starting points, not limits from a data sheet.
groups:
  - name: lanescope-fabric
    rules:
      # Recoveries are left out: each change of link speed is one, and an idle GPU changes speed.
      - alert: PcieSwitchPortErrors
        expr: sum without (type) (increase(pcie_switch_port_errors_total{type!="recovery"}[10m])) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Port {{ $labels.port }} of switch {{ $labels.switch }} on {{ $labels.instance }} has link errors'

      - alert: PcieCorrectableErrors
        expr: increase(pcie_aer_messages_total{severity="correctable"}[10m]) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.device }} on {{ $labels.instance }} reports correctable PCIe errors'

      - alert: PcieUncorrectableError
        expr: sum without (severity) (increase(pcie_aer_messages_total{severity!="correctable"}[30m])) > 0
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.device }} on {{ $labels.instance }} reported an uncorrectable PCIe error'

      # Width and not speed, which a GPU lowers while it is idle.
      - alert: PcieLinkNarrow
        expr: pcie_link_width_lanes < pcie_link_expected_width_lanes
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'The link of {{ $labels.device }} on {{ $labels.instance }} runs on only {{ $value }} of its lanes'

      - alert: PcieSwitchPortSaturated
        expr: |
          1 - rate(pcie_switch_port_utilization_ratio_bucket{le="0.9"}[5m])
            / ignoring (le) rate(pcie_switch_port_utilization_ratio_count[5m]) > 0.25
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            Port {{ $labels.port }} of switch {{ $labels.switch }} on {{ $labels.instance }} is over 90% full
            ({{ $labels.direction }}) for {{ $value | humanizePercentage }} of the time

      - alert: PcieSwitchHot
        expr: pcie_switch_temperature_celsius > 95
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Switch {{ $labels.switch }} on {{ $labels.instance }} is at {{ $value }} °C'

  - name: lanescope-health
    rules:
      - alert: LanescopeDeviceLost
        expr: lanescope_source_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.source }} {{ or $labels.device "(all devices)" }} on {{ $labels.instance }} does not answer'

      - alert: LanescopeDown
        expr: up{job="lanescope"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Lanescope on {{ $labels.instance }} cannot be scraped'

      - alert: LanescopeSinkFailing
        expr: increase(lanescope_sink_failures_total[5m]) + increase(lanescope_sink_dropped_batches_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'Sink {{ $labels.sink }} on {{ $labels.instance }} is failing or losing batches'
