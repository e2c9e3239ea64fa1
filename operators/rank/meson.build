sources += files(
  'append_top.c',
  'earliest_row.c',
  'final_top.c',
  'first_rows.c',
  'rank.c',
  'standings.c',
  'stored_tables.c',
  'top_backlog.c',
  'top_list.c',
  'updating_top.c',
)
