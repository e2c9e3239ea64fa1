sources += files(
  'base64.c',
  'byte_scan.c',
  'byte_scan_avx2.c',
  'json_syntax.c',
  'json_text.c',
  'json_values.c',
  'regex.c',
  'utf8.c',
  'utf8_mend.c',
  'visible_text.c',
)
