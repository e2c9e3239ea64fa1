sources += files(
  'encoded_rows.c',
  'refused_rows.c',
)
