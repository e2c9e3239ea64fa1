# Prometheus alert rules for weir. A job that does not run keeps its last figures, so the rules on
# figures leave such jobs out.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "weir at {{ $labels.instance }} does not answer, or refuses the token."

      - alert: WeirJobFailed
        expr: weir_job_state{state="FAILED"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} has failed, and will not restart by itself."

      - alert: WeirJobKeepsRestarting
        expr: increase(weir_restarts_total[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} has restarted at least three times in 15 minutes."

      - alert: WeirJobHasDiagnosis
        expr: >
          weir_diagnosis == 1
          unless on (instance, job_name) weir_job_state{state="RUNNING"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} has the diagnosis {{ $labels.kind }}. Its page gives the remedy."

      - alert: WeirJobFallsBehind
        expr: >
          (min_over_time(weir_job_lag[10m]) > 10000 and delta(weir_job_lag[10m]) > 0)
          unless on (instance, job_name) weir_job_state{state="RUNNING"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} reads more slowly than its input grows."

      - alert: WeirResultsAreDelayed
        expr: >
          weir_event_time_delay_seconds > 900
          and on (instance, job_name) sum by (instance, job_name) (rate(weir_records_read_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} reads records, but its watermark is over 15 minutes behind the clock."

      - alert: WeirJobDoesNotCommit
        expr: >
          increase(weir_commits_total[15m]) == 0
          and on (instance, job_name) sum by (instance, job_name) (rate(weir_records_read_total[15m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} has read records, but committed nothing for 15 minutes."

      - alert: WeirMemoryIsShort
        expr: weir_server_memory_used_bytes / weir_server_memory_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The jobs at {{ $labels.instance }} take over 90 % of the memory budget."
