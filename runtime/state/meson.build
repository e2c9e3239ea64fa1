sources += files(
  'delta.c',
  'ordered_map.c',
  'row_lists.c',
  'state_table.c',
  'timer_queue.c',
  'write_order.c',
)
