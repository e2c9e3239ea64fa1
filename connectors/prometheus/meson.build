sources += files(
  'prometheus.c',
  'remote_write.c',
  'samples.c',
)
