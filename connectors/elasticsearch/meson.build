sources += files(
  'bulk_client.c',
  'bulk_reply.c',
  'document_encoder.c',
  'elasticsearch.c',
  'index_name.c',
)
