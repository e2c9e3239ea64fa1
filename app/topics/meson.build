app_sources += files(
  'grep.c',
  'record_line.c',
  'topic_access.c',
  'topic_ddl.c',
  'topic_start.c',
  'topic_tasks.c',
)
