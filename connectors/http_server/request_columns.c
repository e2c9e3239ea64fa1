#include "connectors/http_server/request_columns.h"

#include "connectors/http_server/collector_table.h"
#include "runtime/remote/http_server.h"
#include "runtime/text/utf8_mend.h"

#include <ctype.h>

typedef enum RequestMetadata {
    METADATA_QUERY,
    METADATA_VISITOR,
    METADATA_HEADERS,
    METADATA_METHOD,
    METADATA_PATH,
    METADATA_URI,
    METADATA_CLIENT,
    METADATA_ARRIVAL,
} RequestMetadata;

static const Field entry_fields[] = {{"key", &type_string}, {"value", &type_string}};
static const Type text_map = {.kind = TYPE_MAP, .field_count = 2, .fields = entry_fields};

const MetadataField request_metadata_fields[] = {
    [METADATA_QUERY] = {"query", &text_map,
                        .help = "The URL's parameters, decoded. Of two with one name the later."},
    [METADATA_VISITOR] = {"visitor_id", &type_string,
                          .help = "The cookie's value, or NULL if the table has no 'cookie'."},
    [METADATA_HEADERS] = {"headers", &text_map,
                          .help = "By their names in lower case. Repeats are joined by commas."},
    [METADATA_METHOD] = {"method", &type_string, .help = "`GET` or `POST`."},
    [METADATA_PATH] = {"path", &type_string, .help = "The URL's path, decoded."},
    [METADATA_URI] = {"uri", &type_string, .help = "The path and the query, as they were sent."},
    [METADATA_CLIENT] = {"client_address", &type_string,
                         .help = "The IP address at the other end of the connection."},
    [METADATA_ARRIVAL] = {"arrival_time", &type_timestamp_ltz,
                          .help = "When all of the request had come."},
    {0},
};

/* The entries of all maps of a column. */
typedef struct Entries {
    Arena *arena;
    LIST(Slice) keys;
    LIST(Slice) values;
    size_t start; /* Of the map that is being filled. */
} Entries;

BodyDecoder body_decoder_open(const TableAccess *access) {
    const FormatChoice choice = ((const CollectorConfig *)access->table->config)->format;
    const DecoderType *type = choice.format->decoder;
    return (BodyDecoder){type,
                         type->open(choice.format, choice.config, access->table->row, access->row)};
}

bool body_decoder_run(BodyDecoder decoder, Arena *arena, const Slice *records, size_t count,
                      Decoded *decoded, Error *error) {
    TRY(decoder_prepare(decoder.type, decoder.self, records, count, error));
    decoder.type->decode(decoder.self, arena, records, count, decoded);
    return true;
}

/* The value of a new key has no address. */
static Slice *value_of_key(Entries *entries, Slice key) {
    for (size_t i = entries->start; i < entries->keys.count; i++) {
        if (slice_equal(entries->keys.items[i], key)) {
            return &entries->values.items[i];
        }
    }
    ARENA_PUSH(entries->arena, &entries->keys, key);
    ARENA_PUSH(entries->arena, &entries->values, (Slice){0});
    return &entries->values.items[entries->values.count - 1];
}

/* Takes what comes before the separator off `rest`, and the separator too. */
static Slice take_until(Slice *rest, char separator) {
    const char *found = memchr(rest->data, separator, rest->length);
    const Slice head = {rest->data, found == NULL ? rest->length : (size_t)(found - rest->data)};
    *rest = slice_skip(*rest, head.length + (found != NULL));
    return head;
}

static Slice decode_part(Arena *arena, Slice part, bool is_of_query) {
    return utf8_mend(arena, http_target_decode(arena, part, is_of_query));
}

static void add_parameters(Entries *entries, Slice target) {
    take_until(&target, '?');
    while (target.length > 0) {
        Slice parameter = take_until(&target, '&');
        if (parameter.length > 0) {
            const Slice name = decode_part(entries->arena, take_until(&parameter, '='), true);
            *value_of_key(entries, name) = decode_part(entries->arena, parameter, true);
        }
    }
}

static Slice lower_case(Arena *arena, Slice text) {
    char *lower = arena_bytes(arena, text.length);
    for (size_t i = 0; i < text.length; i++) {
        lower[i] = (char)tolower((uint8_t)text.data[i]);
    }
    return (Slice){lower, text.length};
}

static void add_headers(Entries *entries, Slice headers) {
    Arena *arena = entries->arena;
    for (WireReader reader = {headers}; reader.rest.length > 0;) {
        const Slice name = utf8_mend(arena, lower_case(arena, wire_get_slice(&reader)));
        const Slice more = utf8_mend(arena, wire_get_slice(&reader));
        Slice *value = value_of_key(entries, name);
        *value = value->data == NULL
                     ? more
                     : slice_of(arena_printf(arena, "%.*s, %.*s", (int)value->length, value->data,
                                             (int)more.length, more.data));
    }
}

static void fill_maps(Arena *arena, const LogRecords *records, RequestMetadata field,
                      const Vector *column) {
    Entries entries = {arena};
    for (size_t i = 0; i < records->requests.count; i++) {
        entries.start = entries.keys.count;
        if (field == METADATA_QUERY) {
            add_parameters(&entries, records->requests.items[i].target);
        } else {
            add_headers(&entries, records->requests.items[i].headers);
        }
        column->lists[i] =
            (ListRange){(uint32_t)entries.start, (uint32_t)(entries.keys.count - entries.start)};
    }
    if (entries.keys.count > 0) {
        column->children[0] = (Vector){&type_string, .strings = entries.keys.items};
        column->children[1] = (Vector){&type_string, .strings = entries.values.items};
    }
}

static Slice text_of(Arena *arena, const StoredRequest *request, RequestMetadata field) {
    Slice target = request->target;
    switch (field) {
    case METADATA_VISITOR:
        return request->visitor;
    case METADATA_METHOD:
        return request->method;
    case METADATA_PATH:
        return decode_part(arena, take_until(&target, '?'), false);
    case METADATA_CLIENT:
        return request->client;
    default:
        return utf8_mend(arena, target);
    }
}

/* With a row per request. */
static Vector metadata_column(Arena *arena, const LogRecords *records, RequestMetadata field) {
    const size_t count = records->requests.count;
    Vector column = vector_new(arena, request_metadata_fields[field].type, count);
    if (column.type == &text_map) {
        fill_maps(arena, records, field, &column);
        return column;
    }
    for (size_t i = 0; i < count; i++) {
        const StoredRequest *request = &records->requests.items[i];
        if (field == METADATA_ARRIVAL) {
            column.ints[i] = request->arrived_at_ms;
            continue;
        }
        column.strings[i] = text_of(arena, request, field);
        if (field == METADATA_VISITOR && request->visitor.length == 0) {
            vector_ensure_nulls(arena, &column, count)[i] = true;
        }
    }
    return column;
}

/* Puts a row of NULLs among the batch's for each record without an address. The batch was decoded
 * from the others, whose places among all are `places`. */
static void add_empty_rows(Arena *arena, const Type *row, const LogRecords *records,
                           const uint32_t *places, Batch *batch) {
    const size_t null_row = batch->row_count;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, null_row + records->count);
    uint32_t *record_of_row = ARENA_ARRAY(arena, uint32_t, null_row + records->count);
    size_t count = 0;
    for (uint32_t record = 0, next = 0; record < records->count; record++) {
        if (records->records[record].data == NULL) {
            rows[count] = (uint32_t)null_row;
            record_of_row[count++] = record;
        }
        for (; next < null_row && places[origin_record(&batch->origin, next)] == record; next++) {
            rows[count] = next;
            record_of_row[count++] = record;
        }
    }
    Vector *columns = ARENA_ARRAY(arena, Vector, row->field_count);
    for (size_t i = 0; i < row->field_count; i++) {
        Vector all = vector_all_null(arena, row->fields[i].type, 1);
        if (null_row > 0) {
            all = vector_concat(arena, (Vector[]){batch->columns[i], all}, (size_t[]){null_row, 1},
                                2);
        }
        columns[i] = vector_gather(arena, &all, rows, count);
    }
    *batch = (Batch){count, row->field_count, columns, .origin.record_of_row = record_of_row};
}

static bool decode_bodies(const Type *row, BodyDecoder decoder, Arena *arena,
                          const LogRecords *records, Decoded *decoded, Error *error) {
    Slice *present = ARENA_ARRAY(arena, Slice, records->count);
    uint32_t *places = ARENA_ARRAY(arena, uint32_t, records->count);
    size_t count = 0;
    for (uint32_t record = 0; record < records->count; record++) {
        present[count] = records->records[record];
        places[count] = record;
        count += records->records[record].data != NULL;
    }
    TRY(count == 0 || body_decoder_run(decoder, arena, present, count, decoded, error));
    for (size_t i = 0; i < decoded->bad.count; i++) {
        decoded->bad.items[i].record = places[decoded->bad.items[i].record];
    }
    if (count < records->count) {
        add_empty_rows(arena, row, records, places, &decoded->batch);
    }
    return true;
}

static void add_metadata(const TableAccess *access, Arena *arena, const LogRecords *records,
                         Batch *batch) {
    const size_t field_count = access->row->field_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, field_count + access->metadata_count);
    for (size_t i = 0; i < field_count; i++) {
        columns[i] = batch->columns[i];
    }
    uint32_t *requests = ARENA_ARRAY(arena, uint32_t, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        requests[row] = records->request_of_record[origin_record(&batch->origin, row)];
    }
    for (size_t i = 0; i < access->metadata_count; i++) {
        const Vector column = metadata_column(arena, records, (RequestMetadata)access->metadata[i]);
        columns[field_count + i] = vector_gather(arena, &column, requests, batch->row_count);
    }
    *batch = batch_with_columns(batch, columns, field_count + access->metadata_count);
}

/* What stands for a request without a body in a message is its URL. */
static void set_origin(Arena *arena, const LogRecords *records, int64_t position, Origin *origin) {
    int64_t *offsets = ARENA_ARRAY(arena, int64_t, records->count);
    Slice *shown = ARENA_ARRAY(arena, Slice, records->count);
    for (size_t i = 0; i < records->count; i++) {
        offsets[i] = position + (int64_t)i;
        shown[i] = records->records[i].data != NULL
                       ? records->records[i]
                       : records->requests.items[records->request_of_record[i]].target;
    }
    origin->offsets = offsets;
    origin->records = shown;
}

bool request_columns_make(const TableAccess *access, BodyDecoder decoder, Arena *arena,
                          const LogRecords *records, int64_t position, Decoded *decoded,
                          Error *error) {
    TRY(decode_bodies(access->row, decoder, arena, records, decoded, error));
    add_metadata(access, arena, records, &decoded->batch);
    set_origin(arena, records, position, &decoded->batch.origin);
    return true;
}
