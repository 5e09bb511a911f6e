# promtool test rules doctor-alerts.test.yml
rule_files: [doctor-alerts.yml]
evaluation_interval: 1m
tests:
  - name: an error that lasts fires, and a burst or information does not
    interval: 1m
    input_series:
      - series: lanescope_doctor_findings{instance="a",check="device-missing",severity="error",device="0000:19:00.0"}
        values: 1x10
      - series: lanescope_doctor_findings{instance="a",check="switch-errors",severity="error",device="0000:3b:00.0"}
        values: _ _ _ _ 1 1 stale
      - series: lanescope_doctor_findings{instance="a",check="link-idle",severity="info",device="0000:4c:00.0"}
        values: 1x10
    alert_rule_test:
      - { eval_time: 1m, alertname: LanescopeNodeUnfit, exp_alerts: [] }
      - eval_time: 5m
        alertname: LanescopeNodeUnfit
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, check: device-missing, device: '0000:19:00.0' }
            exp_annotations:
              summary: 'a is unfit for jobs: device-missing 0000:19:00.0'
              description: Drain the node. `lanescope doctor --expect FILE` there says what is wrong and what to do.

  - name: three faults in an hour fire, and one does not
    interval: 1m
    input_series:
      - { series: 'lanescope_doctor_fit{instance="a"}', values: 1 0 1x5 0 1x5 0 1x5 }
      - { series: 'lanescope_doctor_fit{instance="b"}', values: 1 0 1x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: LanescopeNodeOftenUnfit
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a has a fault that comes and goes
              description: The log of serve names the fault each time. Look for a link that flaps, or errors under load.

  - name: a warning on two devices is one alert
    interval: 1m
    input_series:
      - series: lanescope_doctor_findings{instance="a",check="aer-latched",severity="warning",device="0000:19:00.0"}
        values: 1x40
      - series: lanescope_doctor_findings{instance="a",check="aer-latched",severity="warning",device="0000:3b:00.0"}
        values: 1x40
    alert_rule_test:
      - { eval_time: 20m, alertname: LanescopeNodeWarning, exp_alerts: [] }
      - eval_time: 35m
        alertname: LanescopeNodeWarning
        exp_alerts:
          - exp_labels: { severity: info, instance: a, check: aer-latched }
            exp_annotations:
              summary: 'a has the warning aer-latched. Devices: 2'
              description: Run `lanescope doctor --expect FILE` on the node. If the warning is known, accept it in that file.

  - name: checks that have stopped fire
    interval: 1m
    input_series:
      - { series: 'lanescope_doctor_last_check_timestamp_seconds{instance="a"}', values: 0 60x20 }
      - { series: 'lanescope_doctor_last_check_timestamp_seconds{instance="b"}', values: 0+60x20 }
    alert_rule_test:
      - eval_time: 10m
        alertname: LanescopeChecksStale
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a has not been checked against its expected file for 5 minutes
              description: Read the log of serve, and look in the kernel log for a driver that hangs.
