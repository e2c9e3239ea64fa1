/* Serves the running job's metrics over HTTP, for reading only. */
#pragma once
#include "app/watch/watch.h"
#include "runtime/remote/http_server.h"

/* As http_server_start(). */
MUST_CHECK bool metrics_server_start(const char *address, Watch *watch, HttpServer **server,
                                     Error *error);
