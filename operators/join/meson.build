sources += files(
  'interval_join.c',
  'interval_side.c',
  'join.c',
  'join_pairs.c',
  'join_store.c',
  'lone_rows.c',
  'regular_join.c',
  'regular_side.c',
  'stored_tables.c',
  'temporal_join.c',
  'time_slices.c',
  'window_join.c',
)
