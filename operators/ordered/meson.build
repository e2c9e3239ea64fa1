sources += files(
  'ordered_buffer.c',
  'stored_tables.c',
  'time_sort.c',
  'waiting_rows.c',
)
