sources += files(
  'calendar.c',
  'date_pattern.c',
  'date_pattern_read.c',
  'date_pattern_write.c',
  'decimal.c',
  'float_digits.c',
  'natural.c',
  'number_text.c',
  'time_text.c',
  'time_zone.c',
  'type.c',
  'zone_rule.c',
)
