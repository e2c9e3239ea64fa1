#include "connectors/http_server/body_records.h"

#include "connectors/formats/formats.h"
#include "connectors/formats/lines.h"
#include "connectors/http_server/collector_table.h"
#include "runtime/base/compression.h"
#include "runtime/text/json_syntax.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <strings.h>

#define RECORDS_AT_ONCE 1024

BodyRecords body_records_open(const TableAccess *access, bool refuses_bad_records) {
    return (BodyRecords){access,
                         refuses_bad_records ? body_decoder_open(access) : (BodyDecoder){0}};
}

void body_records_close(BodyRecords *body) {
    if (body->judge.type != NULL) {
        body->judge.type->close(body->judge.self);
    }
    arena_free(&body->arena);
    buffer_free(&body->unpacked);
    free(body->records.items);
}

static bool refuse_size(const CollectorConfig *config, HttpCall *call, Error *error) {
    call->status = MHD_HTTP_CONTENT_TOO_LARGE;
    return error_set(error, ERROR_DATA, "a body may have %" PRId64 " bytes, packed or unpacked",
                     config->most_body_bytes);
}

/* navigator.sendBeacon() cannot set a header, so lines that look packed are taken to be so. */
static bool find_compression(const Format *format, HttpCall *call, Compression *kind,
                             Error *error) {
    const char *coding = http_call_header(call, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (coding == NULL || coding[0] == '\0') {
        *kind = format->frame != NULL ? compression_of_bytes(buffer_slice(&call->body))
                                      : COMPRESSION_NONE;
    } else if (strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0) {
        *kind = COMPRESSION_GZIP;
    } else if (strcasecmp(coding, "identity") != 0) {
        call->status = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
        return error_set(error, ERROR_DATA, "the only Content-Encoding that is taken is gzip");
    }
    /* A few bytes of zstd can claim a window of many megabytes. */
    *kind = *kind == COMPRESSION_GZIP ? COMPRESSION_GZIP : COMPRESSION_NONE;
    return true;
}

/* The result is padded. */
static bool unpack(BodyRecords *body, HttpCall *call, Slice *bytes, Error *error) {
    const CollectorConfig *config = body->access->table->config;
    const size_t most_bytes = (size_t)config->most_body_bytes;
    Compression kind = COMPRESSION_NONE;
    TRY(find_compression(config->format.format, call, &kind, error));
    Buffer *plain = &call->body;
    if (kind != COMPRESSION_NONE) {
        plain = &body->unpacked;
        plain->length = 0;
        if (!decompress_past(kind, buffer_slice(&call->body), most_bytes, plain, error)) {
            call->status = MHD_HTTP_BAD_REQUEST;
            return false;
        }
    }
    buffer_reserve(plain, RECORD_PADDING_BYTES);
    *bytes = buffer_slice(plain);
    return bytes->length <= most_bytes || refuse_size(config, call, error);
}

/* One value, such as an array of events, may be spread over many lines. */
static bool is_one_json_value(Arena *arena, Slice bytes) {
    bytes = lines_strip(bytes);
    if (memchr(bytes.data, '\n', bytes.length) == NULL) {
        return false;
    }
    JsonReader reader = {{bytes.data, bytes.length}, arena};
    const size_t end = json_skip_value(&reader, json_skip_space(&reader.text, 0), 0);
    return json_skip_space(&reader.text, end) == bytes.length;
}

static void cut_records(BodyRecords *body, Slice bytes) {
    const FormatChoice choice = ((const CollectorConfig *)body->access->table->config)->format;
    if (choice.format->frame == NULL ||
        (choice.format == &json_format && is_one_json_value(&body->arena, bytes))) {
        LIST_PUSH(&body->records, bytes);
        return;
    }
    Slice records[RECORDS_AT_ONCE];
    Framing framing = {bytes, true, true, records, COUNT_OF(records)};
    do {
        choice.format->frame(choice.config, &framing);
        for (size_t i = 0; i < framing.record_count; i++) {
            LIST_PUSH(&body->records, records[i]);
        }
        framing.bytes = slice_skip(framing.bytes, framing.consumed_bytes);
        framing.is_file_start = false;
    } while (framing.bytes.length > 0 && framing.consumed_bytes > 0);
}

static bool judge_absence(const Type *row, HttpCall *call, Error *error) {
    for (size_t i = 0; i < row->field_count; i++) {
        if (row->fields[i].type->not_null) {
            call->status = MHD_HTTP_BAD_REQUEST;
            return error_set(error, ERROR_DATA, "a body is needed, since %s is NOT NULL",
                             row->fields[i].name);
        }
    }
    return true;
}

static bool judge_records(BodyRecords *body, HttpCall *call, Error *error) {
    TRY(call->body.length > 0 || judge_absence(body->access->table->row, call, error));
    for (size_t first = 0; first < body->records.count; first += RECORDS_AT_ONCE) {
        const size_t count = MIN(body->records.count - first, RECORDS_AT_ONCE);
        Decoded decoded = {0};
        arena_reset(&body->arena);
        if (!body_decoder_run(body->judge, &body->arena, body->records.items + first, count,
                              &decoded, error)) {
            /* The cause may name a service, which is nothing for a client to know. */
            call->status = MHD_HTTP_SERVICE_UNAVAILABLE;
            return error_set(error, ERROR_UNAVAILABLE, "the records' schema cannot be had now");
        }
        if (decoded.bad.count > 0) {
            const BadRecord *bad = &decoded.bad.items[0];
            call->status = MHD_HTTP_BAD_REQUEST;
            return error_set(error, ERROR_DATA, "record %zu%s%s: %s", first + bad->record + 1,
                             bad->field == NULL ? "" : ", field ",
                             bad->field == NULL ? "" : bad->field, bad->reason);
        }
    }
    return true;
}

bool body_records_take(BodyRecords *body, HttpCall *call, Error *error) {
    body->records.count = 0;
    TRY(!call->is_too_large || refuse_size(body->access->table->config, call, error));
    Slice bytes = {0};
    TRY(call->body.length == 0 || unpack(body, call, &bytes, error));
    if (bytes.length > 0) {
        arena_reset(&body->arena);
        cut_records(body, bytes);
    }
    return body->judge.type == NULL || judge_records(body, call, error);
}
