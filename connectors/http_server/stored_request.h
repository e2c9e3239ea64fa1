/* A request as the log holds it, in the terms of wire.h:
 *
 *   signed   when it arrived, in milliseconds since 1970
 *   slice    the method
 *   slice    the path and the query, as they were sent
 *   slice    the client's IP address, as text
 *   slice    the visitor's id, or nothing
 *   slice    the headers: for each a slice of its name, and one of its value
 *   varint   the number of records in its body
 *   slice    each of them
 *
 * A request without a body has no record here, and counts as one. */
#pragma once
#include "runtime/base/wire.h"

typedef struct StoredRequest {
    int64_t arrived_at_ms;
    Slice method;
    Slice target;
    Slice client;
    Slice visitor;
    Slice headers;
    size_t record_count;
} StoredRequest;

void stored_request_put(Buffer *stored, const StoredRequest *request, const Slice *records);
/* Leaves the reader at its records. */
StoredRequest stored_request_get(WireReader *stored);

/* How far it moves the log's positions. */
static inline size_t stored_request_span(const StoredRequest *request) {
    return MAX(request->record_count, 1);
}
