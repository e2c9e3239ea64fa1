sources += files(
  'confinement.c',
  'options.c',
  'settings.c',
)
