# Prometheus alert rules for GPUs. A GPU that is lost fires LanescopeDeviceLost, in alerts.yml.
groups:
  - name: lanescope-gpus
    rules:
      # The codes: 48 and 95 are ECC errors, 62 a halted controller, 64 a failed remapping, 74 NVLink, 79 off the bus,
      # 119 and 120 the GSP firmware. With a state folder their totals last until the next boot, and so does the alert:
      # the range carries it over a restart of Lanescope. The ECC errors 92 and 94 leave the GPU usable, and pass.
      - alert: GpuHardwareXid
        expr: |
          max_over_time(gpu_xid_errors_total{code=~"48|62|64|74|79|95|119|120"}[5m]) > 0
            or time() - max_over_time(gpu_xid_last_timestamp_seconds{code=~"92|94"}[5m]) < 1800
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} reported XID {{ $labels.code }}'
          description: Drain the node, save the output of `nvidia-bug-report.sh`, and reboot. If it comes back, replace the GPU.

      # By time and not by increase(), which misses a counter that first appears at 1.
      - alert: GpuOtherXid
        expr: time() - gpu_xid_last_timestamp_seconds{code!~"48|62|64|74|79|92|94|95|119|120"} < 1800
        labels:
          severity: info
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} reported XID {{ $labels.code }}'
          description: Tell the job's owner, since most of these come from the application. Test the GPU if other jobs get it too.

      - alert: GpuUncorrectedMemoryError
        expr: sum without (severity) (increase(gpu_ecc_errors_total{severity="uncorrected"}[30m])) > 0
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} had an uncorrected memory error'
          description: Restart the job from a checkpoint. Drain the node, and reset the GPU so that it retires the faulty memory.

      - alert: GpuRowRemapFailed
        expr: gpu_row_remap_failed == 1
        labels:
          severity: critical
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} could not replace a faulty memory row'
          description: Drain the node, and have the GPU replaced.

      - alert: GpuRowRemapPending
        expr: gpu_row_remap_pending == 1
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} has a faulty memory row to replace'
          description: Reset the GPU, or reboot, when its job has ended.

      - alert: GpuNeedsRecovery
        expr: gpu_recovery_action > 0
        labels:
          severity: critical
        annotations:
          summary: 'The driver asks for recovery action {{ $value }} on GPU {{ $labels.device }} on {{ $labels.instance }}'
          description: Drain the node. For action 2 reboot it, and for any other reset the GPU once its processes have ended.

      # Only beside a link that is up: on a card without a bridge, all are down.
      - alert: GpuNvlinkDown
        expr: gpu_nvlink_up == 0 and on (instance, device) gpu_nvlink_up == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'NVLink {{ $labels.link }} of GPU {{ $labels.device }} on {{ $labels.instance }} is down'
          description: Drain the node, read `nvidia-smi nvlink -s` and the fabric manager's log, and reset the GPUs.

      - alert: GpuPcieErrors
        expr: max without (type) (increase(gpu_pcie_errors_total{type!="unsupported_request"}[10m])) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} has errors on its PCIe link'
          description: Run `lanescope doctor` on the node. If they go on, reseat the GPU or its riser at the next drain.

      # Not the power cap, which a busy GPU is meant to reach.
      - alert: GpuSlowedDown
        expr: avg_over_time(gpu_throttled{reason=~"hardware_.*|software_thermal|power_brake"}[5m]) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is slowed down by {{ $labels.reason }}'
          description: For a thermal reason check the cooling, and for any other the power supplies and their cables.

      - alert: GpuHot
        expr: gpu_temperature_celsius{sensor=~"gpu|edge"} > 87 or gpu_temperature_celsius > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is at {{ $value }} °C ({{ $labels.sensor }})'
          description: Check the fans or the coolant, and the inlet temperature. Drain the node if it keeps rising.

      - alert: GpuPcieBytesUndercounted
        expr: rate(gpu_pcie_unobserved_seconds_total[10m]) > 0.01
        for: 10m
        labels:
          severity: info
        annotations:
          summary: 'GPU {{ $labels.device }} on {{ $labels.instance }} is read too seldom to count all its PCIe bytes'
          description: Give Lanescope a shorter --interval, and no CPU limit. Until then its PCIe totals are lower bounds.
