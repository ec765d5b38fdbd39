# For `promtool test rules`. One sample every 5 minutes.
rule_files: [railwright-alerts.yml]
evaluation_interval: 5m
tests:
  - name: an issue pages once, across a failed scrape, and ends when it is resolved
    interval: 5m
    input_series:
      - series: railwright_issue{rule="port-down", subject="gpu1 mlx5_0:1", severity="error"}
        values: 1 1 stale 1 1 stale
      - series: railwright_issue{rule="optics", subject="leaf1:3", severity="warning"}
        values: 1 stale
    alert_rule_test:
      - eval_time: 10m
        alertname: RailwrightIssue
        exp_alerts:
          - &down
            exp_labels: {rule: port-down, subject: "gpu1 mlx5_0:1", severity: critical}
            exp_annotations:
              summary: port-down at gpu1 mlx5_0:1
              description: "`railwright explain port-down` says how to confirm and repair it."
          - exp_labels: {rule: optics, subject: "leaf1:3", severity: warning}
            exp_annotations:
              summary: optics at leaf1:3
              description: "`railwright explain optics` says how to confirm and repair it."
      - {eval_time: 25m, alertname: RailwrightIssue, exp_alerts: [*down]}
      - {eval_time: 45m, alertname: RailwrightIssue, exp_alerts: []}

  - name: the doctor's notes do not page
    interval: 5m
    input_series:
      - {series: 'railwright_fault{rule="optics", host="a", part="mlx5_0", severity="info"}', values: 1 1}
      - {series: 'railwright_fault{rule="memlock", host="b", part="ulimit", severity="error"}', values: 1 1}
    alert_rule_test:
      - eval_time: 5m
        alertname: RailwrightFault
        exp_alerts:
          - exp_labels: {rule: memlock, host: b, part: ulimit, severity: critical}
            exp_annotations:
              summary: memlock at b ulimit
              description: "`railwright explain memlock` says how to confirm and repair it."

  - name: a cron job that has stopped
    interval: 5m
    input_series:
      - {series: railwright_last_run_timestamp_seconds, values: 0x400}
      - {series: railwright_history_last_run_timestamp_seconds, values: 0x400}
    alert_rule_test:
      - {eval_time: 25h, alertname: RailwrightDoctorStale, exp_alerts: []}
      - {eval_time: 25h, alertname: RailwrightHistoryStale, exp_alerts: []}
      - {eval_time: 25h, alertname: RailwrightMetricsMissing, exp_alerts: []}
      - eval_time: 27h
        alertname: RailwrightDoctorStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: railwright doctor has not run for 1d 3h 0m 0s}
      - eval_time: 27h
        alertname: RailwrightHistoryStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "railwright history has not run, or has had no new data, for 1d 3h 0m 0s"}
      - eval_time: 36h
        alertname: RailwrightMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No railwright metrics are scraped, so no fault can raise an alert"}

  - name: history still runs, on sweeps that have stopped
    interval: 5m
    input_series:
      - {series: railwright_history_last_run_timestamp_seconds, values: 0+300x700}
      - {series: railwright_history_last_data_timestamp_seconds, values: 0x700}
    alert_rule_test:
      - {eval_time: 49h, alertname: RailwrightHistoryStale, exp_alerts: []}
      - eval_time: 51h
        alertname: RailwrightHistoryStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "railwright history has not run, or has had no new data, for 2d 3h 0m 0s"}

  - name: no data is not fine, but a rule that never had evidence is no news
    interval: 5m
    input_series:
      - {series: 'railwright_history_verdict{verdict="cannot-tell"}', values: 0 1x40}
      - {series: 'railwright_rule_checked{rule="optics"}', values: 1 0x40}
      - {series: 'railwright_rule_checked{rule="pfc"}', values: 0x41}
    alert_rule_test:
      - {eval_time: 1h, alertname: RailwrightHistoryCannotTell, exp_alerts: []}
      - eval_time: 3h
        alertname: RailwrightHistoryCannotTell
        exp_alerts:
          - exp_labels: {verdict: cannot-tell, severity: warning}
            exp_annotations: {summary: railwright history lacks the data to tell whether the cluster is fine}
      - eval_time: 3h
        alertname: RailwrightRuleUnchecked
        exp_alerts:
          - exp_labels: {rule: optics, severity: info}
            exp_annotations: {summary: "optics has lost its evidence, and is no longer checked"}

  - name: a silence that ends tomorrow, and a link that keeps failing
    interval: 5m
    input_series:
      - {series: 'railwright_issue_silenced_until_timestamp_seconds{ticket="OPS-1"}', values: 90000x30}
      - {series: 'railwright_offender_episodes{subject="leaf1:3"}', values: 2 2 3}
    alert_rule_test:
      - {eval_time: 30m, alertname: RailwrightSilenceEnding, exp_alerts: []}
      - eval_time: 2h
        alertname: RailwrightSilenceEnding
        exp_alerts:
          - exp_labels: {ticket: OPS-1, severity: info}
            exp_annotations: {summary: "OPS-1 expires within a day, and its fault is still there"}
      - {eval_time: 5m, alertname: RailwrightRepeatOffender, exp_alerts: []}
      - eval_time: 10m
        alertname: RailwrightRepeatOffender
        exp_alerts:
          - exp_labels: {subject: "leaf1:3", severity: info}
            exp_annotations: {summary: "leaf1:3 has failed 3 times"}
