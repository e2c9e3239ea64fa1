sources += files(
  'http_sink.c',
)
