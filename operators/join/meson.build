sources += files(
  'interval_join.c',
  'join.c',
  'join_pairs.c',
  'join_store.c',
  'lone_rows.c',
  'regular_join.c',
  'temporal_join.c',
  'time_slices.c',
  'window_join.c',
)
