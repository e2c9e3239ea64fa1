# For `promtool test rules`. Each alert has a job that draws it and one that must not.
rule_files:
  - ../deploy/alerts.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="weir",instance="a"}', values: "1 0x30"}
      - {series: 'up{job="weir",instance="b"}', values: "1 0 1x30"}
      - {series: 'weir_server_memory_used_bytes{instance="a"}', values: "95x30"}
      - {series: 'weir_server_memory_budget_bytes{instance="a"}', values: "100x30"}
      - {series: 'weir_server_memory_used_bytes{instance="b"}', values: "50x30"}
      - {series: 'weir_server_memory_budget_bytes{instance="b"}', values: "100x30"}

      - {series: 'weir_job_state{job_name="ill",state="RUNNING"}', values: "1x30"}
      - {series: 'weir_job_state{job_name="ill",state="FAILED"}', values: "0x30"}
      - {series: 'weir_job_state{job_name="dead",state="RUNNING"}', values: "0x30"}
      - {series: 'weir_job_state{job_name="dead",state="FAILED"}', values: "1x30"}
      - {series: 'weir_diagnosis{job_name="ill",kind="slow_sink"}', values: "1x30"}
      - {series: 'weir_diagnosis{job_name="dead",kind="poison_record"}', values: "1x30"}
      - {series: 'weir_diagnosis{job_name="well",kind="slow_sink"}', values: "0x27 1x2"}
      - {series: 'weir_restarts_total{job_name="ill"}', values: "0+1x30"}
      - {series: 'weir_restarts_total{job_name="well"}', values: "0x25 1x5"}
      - {series: 'weir_job_lag{job_name="ill"}', values: "20000+1000x30"}
      - {series: 'weir_job_lag{job_name="well"}', values: "900000-1000x30"}

      - {series: 'weir_records_read_total{job_name="ill",node="0"}', values: "0+100x30"}
      - {series: 'weir_records_read_total{job_name="well",node="0"}', values: "0+100x30"}
      - {series: 'weir_records_read_total{job_name="quiet",node="0"}', values: "7x30"}
      - {series: 'weir_event_time_delay_seconds{job_name="ill"}', values: "1000+60x30"}
      - {series: 'weir_event_time_delay_seconds{job_name="well"}', values: "5x30"}
      - {series: 'weir_event_time_delay_seconds{job_name="quiet"}', values: "1000+60x30"}
      - {series: 'weir_commits_total{job_name="ill"}', values: "3x30"}
      - {series: 'weir_commits_total{job_name="well"}', values: "0+6x30"}
      - {series: 'weir_commits_total{job_name="quiet"}', values: "3x30"}
    alert_rule_test:
      - {eval_time: 2m, alertname: WeirDown, exp_alerts: []}
      - eval_time: 30m
        alertname: WeirDown
        exp_alerts:
          - exp_labels: {severity: critical, job: weir, instance: a}
            exp_annotations: {summary: "weir at a does not answer, or refuses the token."}
      - eval_time: 30m
        alertname: WeirJobFailed
        exp_alerts:
          - exp_labels: {severity: critical, job_name: dead, state: FAILED}
            exp_annotations: {summary: "Job dead has failed, and will not restart by itself."}
      - eval_time: 30m
        alertname: WeirJobKeepsRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job_name: ill}
            exp_annotations: {summary: Job ill has restarted at least three times in 15 minutes.}
      - eval_time: 30m
        alertname: WeirJobHasDiagnosis
        exp_alerts:
          - exp_labels: {severity: warning, job_name: ill, kind: slow_sink}
            exp_annotations: {summary: Job ill has the diagnosis slow_sink. Its page gives the remedy.}
      - eval_time: 30m
        alertname: WeirJobFallsBehind
        exp_alerts:
          - exp_labels: {severity: warning, job_name: ill}
            exp_annotations: {summary: Job ill reads more slowly than its input grows.}
      - eval_time: 30m
        alertname: WeirResultsAreDelayed
        exp_alerts:
          - exp_labels: {severity: warning, job_name: ill}
            exp_annotations:
              summary: Job ill reads records, but its watermark is over 15 minutes behind the clock.
      - eval_time: 30m
        alertname: WeirJobDoesNotCommit
        exp_alerts:
          - exp_labels: {severity: critical, job_name: ill}
            exp_annotations: {summary: "Job ill has read records, but committed nothing for 15 minutes."}
      - eval_time: 30m
        alertname: WeirMemoryIsShort
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The jobs at a take over 90 % of the memory budget.}
