sources += files(
  'http.c',
  'http_loop.c',
  'http_server.c',
  'listen_address.c',
  's3_address.c',
  's3_call.c',
  's3_client.c',
  's3_login.c',
  's3_uploads.c',
  'xml.c',
)
