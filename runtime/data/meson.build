sources += files(
  'batch.c',
  'hash_table.c',
  'keys.c',
  'row_codec.c',
  'scalar_text.c',
  'sort_key.c',
  'timed_items.c',
  'value_text.c',
  'vector.c',
)
