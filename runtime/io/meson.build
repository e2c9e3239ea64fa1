sources += files(
  'refused_rows.c',
)
