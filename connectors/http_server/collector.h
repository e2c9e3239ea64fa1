/* Answers the requests that reach a table's port, once they are durable in its log. */
#pragma once
#include "connectors/http_server/collector_table.h"
#include "connectors/http_server/request_log.h"

typedef struct Collector Collector;

/* Borrows the context and the log, of which it is the writer. Stop it even after a failure. */
MUST_CHECK bool collector_start(const SourceContext *context, RequestLog *log,
                                Collector **collector, Error *error);
/* Once it returns, the log grows no more. Accepts NULL. */
void collector_stop(Collector *collector);
