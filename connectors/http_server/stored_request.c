#include "connectors/http_server/stored_request.h"

void stored_request_put(Buffer *stored, const StoredRequest *request, const Slice *records) {
    wire_put_signed(stored, request->arrived_at_ms);
    wire_put_slice(stored, request->method);
    wire_put_slice(stored, request->target);
    wire_put_slice(stored, request->client);
    wire_put_slice(stored, request->visitor);
    wire_put_slice(stored, request->headers);
    wire_put_varint(stored, request->record_count);
    for (size_t i = 0; i < request->record_count; i++) {
        wire_put_slice(stored, records[i]);
    }
}

StoredRequest stored_request_get(WireReader *stored) {
    StoredRequest request = {.arrived_at_ms = wire_get_signed(stored)};
    request.method = wire_get_slice(stored);
    request.target = wire_get_slice(stored);
    request.client = wire_get_slice(stored);
    request.visitor = wire_get_slice(stored);
    request.headers = wire_get_slice(stored);
    request.record_count = wire_get_varint(stored);
    return request;
}
