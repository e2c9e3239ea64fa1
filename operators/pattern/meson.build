sources += files(
  'attempts.c',
  'conditions.c',
  'partitions.c',
  'pattern.c',
  'pattern_text.c',
  'stored_tables.c',
  'value_reader.c',
  'waiting_matches.c',
)
