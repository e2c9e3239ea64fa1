sources += files(
  'last_changes.c',
  'net_changes.c',
  'normalize.c',
  'owned_row.c',
  'row_output.c',
  'spilled_changes.c',
)
