# promtool test rules gpu-alerts.test.yml. Each case has a series that must fire, and one that must not.
rule_files: [gpu-alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'gpu_xid_last_timestamp_seconds{instance="a",device="d",code="79"}', values: _x10 600x50 }
      - { series: 'gpu_xid_last_timestamp_seconds{instance="a",device="d",code="13"}', values: _x10 600x50 }
    alert_rule_test:
      - alertname: GpuHardwareXid
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, device: d, code: '79' }
            exp_annotations: { summary: GPU d on a reported XID 79 }
      - alertname: GpuOtherXid
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: info, instance: a, device: d, code: '13' }
            exp_annotations: { summary: GPU d on a reported XID 13 }
      - alertname: GpuHardwareXid
        eval_time: 45m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'gpu_ecc_errors_total{instance="a",device="d",severity="uncorrected"}', values: 0x15 1x15 }
      - { series: 'gpu_ecc_errors_total{instance="a",device="e",severity="uncorrected"}', values: 2x30 }
      - { series: 'gpu_ecc_errors_total{instance="a",device="e",severity="corrected"}', values: 0+1x30 }
      - { series: 'gpu_row_remap_failed{instance="a",device="d"}', values: 1x30 }
      - { series: 'gpu_row_remap_failed{instance="a",device="e"}', values: 0x30 }
    alert_rule_test:
      - alertname: GpuUncorrectedMemoryError
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, device: d }
            exp_annotations: { summary: GPU d on a had an uncorrected memory error }
      - alertname: GpuRowRemapFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, device: d }
            exp_annotations: { summary: GPU d on a could not replace a faulty memory row }

  - interval: 1m
    input_series:
      - { series: 'gpu_pcie_errors_total{instance="a",device="d",type="replay"}', values: 0+5x30 }
      - { series: 'gpu_pcie_errors_total{instance="a",device="e",type="replay"}', values: 900x30 }
      - { series: 'gpu_pcie_unobserved_seconds_total{instance="a",device="d"}', values: 0+3x30 }
      - { series: 'gpu_pcie_unobserved_seconds_total{instance="a",device="e"}', values: 0+0.1x30 }
    alert_rule_test:
      - alertname: GpuPcieErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, device: d }
            exp_annotations: { summary: GPU d on a has errors on its PCIe link }
      - alertname: GpuPcieBytesUndercounted
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: info, instance: a, device: d }
            exp_annotations: { summary: GPU d on a is read too seldom to count all its PCIe bytes }

  - interval: 1m
    input_series:
      - { series: 'gpu_throttled{instance="a",device="d",reason="power_brake"}', values: 1x30 }
      - { series: 'gpu_throttled{instance="a",device="d",reason="power_cap"}', values: 1x30 }
      - { series: 'gpu_temperature_celsius{instance="a",device="d",sensor="gpu"}', values: 90x30 }
      - { series: 'gpu_temperature_celsius{instance="a",device="d",sensor="memory"}', values: 90x30 }
    alert_rule_test:
      - alertname: GpuSlowedDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, device: d, reason: power_brake }
            exp_annotations: { summary: GPU d on a is slowed down by power_brake }
      - alertname: GpuHot
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, device: d, sensor: gpu }
            exp_annotations: { summary: GPU d on a is at 90 °C (gpu) }
