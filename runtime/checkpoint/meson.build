sources += files(
  'archive.c',
  'checkpoint_file.c',
  'database.c',
  'entry_sort.c',
  'manifest.c',
  'marker.c',
  'reclaimer.c',
  'recovery.c',
  'scratch_database.c',
  'sorted_file.c',
  'store.c',
)
