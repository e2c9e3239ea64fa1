app_sources += files(
  'line_trial.c',
  'parser_job.c',
  'parser_task.c',
  'pattern_table.c',
)
