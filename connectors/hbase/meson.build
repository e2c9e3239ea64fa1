sources += files(
  'hbase.c',
  'hbase_bytes.c',
  'hbase_gateway.c',
  'hbase_lookup.c',
  'hbase_multiget.c',
  'hbase_sink.c',
)
