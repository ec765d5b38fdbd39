# Alert rules for the metrics that `railwright history --metrics` and `railwright doctor --prometheus` write.
# Faults are read over 15 minutes, so that a failed scrape does not page for them again.
# The limits on age suit a daily run. Lower them if yours is more frequent.
groups:
  - name: railwright-history
    rules:
      - alert: RailwrightIssue
        expr: max_over_time(railwright_issue{severity="error"}[15m])
        labels: {severity: critical}
        annotations: &issue
          summary: "{{ $labels.rule }} at {{ $labels.subject }}"
          description: "`railwright explain {{ $labels.rule }}` says how to confirm and repair it."
      - alert: RailwrightIssue
        expr: max_over_time(railwright_issue{severity="warning"}[15m])
        labels: {severity: warning}
        annotations: *issue
      - alert: RailwrightRepeatOffender
        expr: max_over_time(railwright_offender_episodes[15m]) >= 3
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.subject }} has failed {{ $value }} times"
      - alert: RailwrightHistoryCannotTell
        expr: railwright_history_verdict{verdict="cannot-tell"} == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "railwright history lacks the data to tell whether the cluster is fine"
      # A dated folder counts from its midnight, so the newest may be two days old before the next run.
      - alert: RailwrightHistoryStale
        expr: >-
          time() - railwright_history_last_run_timestamp_seconds > 26 * 3600
          or time() - railwright_history_last_data_timestamp_seconds > 50 * 3600
        labels: {severity: warning}
        annotations:
          summary: "railwright history has not run, or has had no new data, for {{ $value | humanizeDuration }}"

  - name: railwright-doctor
    rules:
      - alert: RailwrightFault
        expr: max_over_time(railwright_fault{severity="error"}[15m])
        labels: {severity: critical}
        annotations: &fault
          summary: "{{ $labels.rule }} at {{ $labels.host }} {{ $labels.part }}"
          description: "`railwright explain {{ $labels.rule }}` says how to confirm and repair it."
      - alert: RailwrightFault
        expr: max_over_time(railwright_fault{severity="warning"}[15m])
        labels: {severity: warning}
        annotations: *fault
      - alert: RailwrightRuleUnchecked
        expr: railwright_rule_checked == 0 and max_over_time(railwright_rule_checked[3d]) == 1
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.rule }} has lost its evidence, and is no longer checked"
      - alert: RailwrightDoctorStale
        expr: time() - railwright_last_run_timestamp_seconds > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "railwright doctor has not run for {{ $value | humanizeDuration }}"

  - name: railwright
    rules:
      - alert: RailwrightSilenceEnding
        expr: >-
          (railwright_issue_silenced_until_timestamp_seconds or railwright_fault_silenced_until_timestamp_seconds)
          - time() < 24 * 3600
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.ticket }} expires within a day, and its fault is still there"
      - alert: RailwrightMetricsMissing
        expr: absent(railwright_history_last_run_timestamp_seconds or railwright_last_run_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "No railwright metrics are scraped, so no fault can raise an alert"
