# Prometheus alert rules for "lanescope serve --expect FILE". "lanescope doctor --expect FILE" on the node says more.
groups:
  - name: lanescope-doctor
    rules:
      # What has only happened once, such as a burst of errors, is a finding for a minute, and so does not fire this.
      - alert: LanescopeNodeUnfit
        expr: max without (severity) (lanescope_doctor_findings{severity="error"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} is unfit for jobs: {{ $labels.check }} {{ $labels.device }}'
          description: Drain the node. `lanescope doctor --expect FILE` there says what is wrong and what to do.

      - alert: LanescopeNodeOftenUnfit
        expr: changes(lanescope_doctor_fit[1h]) >= 6
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has a fault that comes and goes'
          description: The log of serve names the fault each time. Look for a link that flaps, or errors under load.

      # One alert for each check, however many devices it names. The expected file can accept what is known.
      - alert: LanescopeNodeWarning
        expr: count without (severity, device) (lanescope_doctor_findings{severity="warning"})
        for: 30m
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.instance }} has the warning {{ $labels.check }}. Devices: {{ $value }}'
          description: Run `lanescope doctor --expect FILE` on the node. If the warning is known, accept it in that file.

      - alert: LanescopeChecksStale
        expr: time() - lanescope_doctor_last_check_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has not been checked against its expected file for 5 minutes'
          description: Read the log of serve, and look in the kernel log for a driver that hangs.
