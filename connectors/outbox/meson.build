sources += files(
  'courier.c',
  'gathering.c',
  'outbox.c',
)
