# Prometheus alert rules for GPUs. A GPU that is lost fires LanescopeDeviceLost, in alerts.yml.
groups:
  - name: lanescope-gpus
    rules:
      # By time and not by increase(), which misses a counter that first appears at 1.
      # The codes: 48, 92, 94 and 95 are ECC errors, 62 a halted controller, 64 a failed remapping, 74 NVLink,
      # 79 off the bus, 119 and 120 the GSP firmware. Most others come from a faulty application.
      - alert: GpuHardwareXid
        expr: time() - gpu_xid_last_timestamp_seconds{code=~"48|62|64|74|79|92|94|95|119|120"} < 1800
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} reported XID {{ $labels.code }}'

      - alert: GpuOtherXid
        expr: time() - gpu_xid_last_timestamp_seconds{code!~"48|62|64|74|79|92|94|95|119|120"} < 1800
        labels:
          severity: info
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} reported XID {{ $labels.code }}'

      - alert: GpuUncorrectedMemoryError
        expr: sum without (severity) (increase(gpu_ecc_errors_total{severity="uncorrected"}[30m])) > 0
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} had an uncorrected memory error'

      - alert: GpuRowRemapFailed
        expr: gpu_row_remap_failed == 1
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} could not replace a faulty memory row'

      - alert: GpuPcieErrors
        expr: max without (type) (increase(gpu_pcie_errors_total{type!="unsupported_request"}[10m])) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} has errors on its PCIe link'

      # Not the power cap, which a busy GPU is meant to reach.
      - alert: GpuSlowedDown
        expr: avg_over_time(gpu_throttled{reason=~"hardware_.*|software_thermal|power_brake"}[5m]) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is slowed down by {{ $labels.reason }}'

      - alert: GpuHot
        expr: gpu_temperature_celsius{sensor=~"gpu|edge"} > 87 or gpu_temperature_celsius > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is at {{ $value }} °C ({{ $labels.sensor }})'

      - alert: GpuPcieBytesUndercounted
        expr: rate(gpu_pcie_unobserved_seconds_total[10m]) > 0.01
        for: 10m
        labels:
          severity: info
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is read too seldom to count all its PCIe bytes'
