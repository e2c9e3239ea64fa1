sources += files(
  'counters.c',
  'report.c',
  'samples.c',
)
