sources += files(
  'http.c',
  'http_server.c',
  's3_address.c',
  's3_client.c',
  's3_login.c',
  'xml.c',
)
