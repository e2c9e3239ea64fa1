sources += files(
  'body_records.c',
  'collector.c',
  'collector_source.c',
  'collector_table.c',
  'log_block.c',
  'log_cursor.c',
  'request_columns.c',
  'request_log.c',
  'stored_request.c',
  'visitors.c',
)
