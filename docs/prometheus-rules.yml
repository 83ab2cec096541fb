# Every API host gives the same values, so each rule takes one for all hosts. Give each project a scrape job.
groups:
  - name: recaudit-models
    rules:
      - alert: RecommenderFailsPolicy
        expr: max by (job, model) (recaudit_model_verdict{verdict="fail"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "The newest version of {{ $labels.model }} fails its policy."

      - alert: RecommenderVerdictInconclusive
        expr: max by (job, model) (recaudit_model_verdict{verdict="inconclusive"}) == 1
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has had no clear verdict for three days. A metric may be missing."

      - alert: RecommenderNotAudited
        expr: time() - max by (job, model) (recaudit_model_last_success_timestamp_seconds) > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "No audit of {{ $labels.model }} has succeeded for two days."

      - alert: RecommenderNotWatched
        expr: max by (job, model, state) (recaudit_model_state{state=~"out_of_date|not_monitored"}) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "Nothing says how {{ $labels.model }} is doing now: it is {{ $labels.state }}."

      - alert: RecommenderMonitorInTrouble
        expr: max by (job, model, kind) (recaudit_alerts_firing{kind=~"audit_failed|audit_overdue|no_new_snapshot"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A monitor of {{ $labels.model }} reports {{ $labels.kind }}."

      # Drift in small daily steps passes every change rule unless a baseline is pinned.
      - alert: RecommenderCoverageSliding
        expr: |
          max by (job, model) (recaudit_model_metric{metric="coverage", group=""})
            < 0.8 * max by (job, model) (max_over_time(recaudit_model_metric{metric="coverage", group=""}[14d]))
        labels: {severity: warning}
        annotations:
          summary: "Coverage of {{ $labels.model }} is a fifth below its two-week high."

      - alert: RecauditNotScraped
        expr: absent(recaudit_model_last_success_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus sees no audited model, so the rules above cannot fire.
