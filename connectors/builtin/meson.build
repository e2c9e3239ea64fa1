sources += files(
  'blackhole.c',
  'datagen.c',
  'feed.c',
  'field_recipe.c',
  'field_values.c',
  'java_text.c',
  'print.c',
  'print_output.c',
  'record_lines.c',
  'table_printer.c',
  'text_table.c',
)
