sources += files(
  'frames.c',
  'over.c',
  'over_sorted.c',
  'over_time.c',
  'row_queue.c',
  'sliding_extreme.c',
  'sorted_frames.c',
  'stored_tables.c',
)
