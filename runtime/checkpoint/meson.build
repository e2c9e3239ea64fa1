sources += files(
  'archive.c',
  'checkpoint_file.c',
  'database.c',
  'entry_sort.c',
  'manifest.c',
  'marker.c',
  'recovery.c',
  'store.c',
)
