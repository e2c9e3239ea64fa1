sources += files(
  'counters.c',
  'history.c',
  'key_sample.c',
  'meters.c',
  'reject_log.c',
  'report.c',
  'samples.c',
)
