#include "app/state/entry_json.h"

#include "operators/aggregate/stored_tables.h"
#include "runtime/data/row_codec.h"
#include "runtime/data/value_text.h"
#include "runtime/text/json_text.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>

/* Years 0 and 9999. */
#define EARLIEST_SHOWN_MS INT64_C(-62167219200000)
#define LATEST_SHOWN_MS INT64_C(253402300799999)

typedef struct EntryReader {
    WireReader bytes;
    Arena *arena;
    Buffer *json;
    int64_t last_time_ms;
    uint64_t count;
} EntryReader;

static void write_vector_value(const Vector *vector, size_t row, Buffer *json);

static void separate(Buffer *json) {
    const char last = json->data[json->length - 1];
    if (last != '{' && last != '[') {
        buffer_append_char(json, ',');
    }
}

static void begin_member(const char *name, Buffer *json) {
    separate(json);
    json_write_text(json, slice_of(name));
    buffer_append_char(json, ':');
}

/* A ROW, or one element of a map. */
static void write_fields(const Vector *vector, size_t row, Buffer *json) {
    buffer_append_char(json, '{');
    for (size_t i = 0; i < vector->type->field_count; i++) {
        begin_member(vector->type->fields[i].name, json);
        write_vector_value(&vector->children[i], row, json);
    }
    buffer_append_char(json, '}');
}

static void write_list(const Vector *vector, ListRange list, Buffer *json) {
    buffer_append_char(json, '[');
    for (size_t at = list.start; at < list.start + list.length; at++) {
        separate(json);
        if (vector->type->kind == TYPE_ARRAY) {
            write_vector_value(&vector->children[0], at, json);
        } else {
            write_fields(vector, at, json);
        }
    }
    buffer_append_char(json, ']');
}

static void write_vector_value(const Vector *vector, size_t row, Buffer *json) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row)) {
        buffer_append_text(json, "null");
    } else if (type->kind == TYPE_BOOLEAN) {
        buffer_append_text(json, vector->bools[row] ? "true" : "false");
    } else if (type_is_text(type)) {
        json_write_text(json, vector->strings[row]);
    } else if (type_is_binary(type)) {
        json_write_bytes(json, vector->strings[row]);
    } else if (type->kind == TYPE_ROW) {
        write_fields(vector, row, json);
    } else if (type_is_nested(type)) {
        write_list(vector, vector->lists[row], json);
    } else {
        const bool is_number =
            type_is_numeric(type) && (!type_is_floating(type) || isfinite(vector->doubles[row]));
        buffer_append_text(json, is_number ? "" : "\"");
        value_format(vector, row, time_zone_utc(), json);
        buffer_append_text(json, is_number ? "" : "\"");
    }
}

static void write_number(int64_t number, Buffer *json) {
    if (number == INT64_MAX || number == INT64_MIN) {
        buffer_append_text(json, "null");
    } else {
        buffer_printf(json, "%" PRId64, number);
    }
}

void entry_write_time(int64_t time_ms, Buffer *json) {
    if (time_ms < EARLIEST_SHOWN_MS || time_ms > LATEST_SHOWN_MS) {
        write_number(time_ms, json);
    } else {
        buffer_append_char(json, '"');
        value_format(&(Vector){.type = &type_timestamp, .ints = &time_ms}, 0, time_zone_utc(),
                     json);
        buffer_append_char(json, '"');
    }
}

static void write_hex(Slice bytes, Buffer *json) {
    buffer_append_char(json, '"');
    for (size_t at = 0; at < bytes.length; at++) {
        buffer_printf(json, "%02x", (uint8_t)bytes.data[at]);
    }
    buffer_append_char(json, '"');
}

static void read_value(EntryReader *reader, const LayoutPart *part) {
    Vector value;
    Error damage;
    const bool is_read = part->kind == PART_VALUE
                             ? rows_decode(reader->arena, &(Field){.type = part->type}, 1,
                                           &reader->bytes.rest, 1, &value, &damage)
                             : accumulator_read_result(part, reader->arena, &reader->bytes, &value);
    reader->bytes.failed |= !is_read;
    if (!reader->bytes.failed) {
        write_vector_value(&value, 0, reader->json);
    }
}

static int64_t read_time(EntryReader *reader, PartKind kind) {
    WireReader *bytes = &reader->bytes;
    switch (kind) {
    case PART_TIME:
        reader->last_time_ms = wire_get_signed(bytes);
        return reader->last_time_ms;
    case PART_TIME_OFFSET:
        return (int64_t)((uint64_t)reader->last_time_ms + (uint64_t)wire_get_signed(bytes));
    case PART_TIME_WORD:
        return (int64_t)wire_get_u64(bytes);
    default:
        return (int64_t)(be64toh(wire_get_u64(bytes)) ^ (UINT64_C(1) << 63));
    }
}

static Slice read_prefix(WireReader *bytes) {
    uint32_t length = UINT32_MAX;
    if (bytes->rest.length >= sizeof(length)) {
        memcpy(&length, bytes->rest.data + bytes->rest.length - sizeof(length), sizeof(length));
    }
    return wire_get_bytes(bytes, length);
}

static void read_scalar(EntryReader *reader, const LayoutPart *part) {
    WireReader *bytes = &reader->bytes;
    Buffer *json = reader->json;
    switch (part->kind) {
    case PART_VALUE:
    case PART_ACCUMULATOR:
        read_value(reader, part);
        break;
    case PART_COUNT:
        reader->count = wire_get_varint(bytes);
        buffer_printf(json, "%" PRIu64, reader->count);
        break;
    case PART_VARINT:
        buffer_printf(json, "%" PRIu64, wire_get_varint(bytes));
        break;
    case PART_SIGNED:
        write_number(wire_get_signed(bytes), json);
        break;
    case PART_FLAG:
        buffer_append_text(json, wire_get_varint(bytes) != 0 ? "true" : "false");
        break;
    case PART_ORDINAL:
        buffer_printf(json, "%" PRIu64, be64toh(wire_get_u64(bytes)));
        break;
    case PART_TEXT:
        json_write_text(
            json, value_bytes_as_text(reader->arena, wire_get_bytes(bytes, bytes->rest.length)));
        break;
    case PART_PREFIX:
        write_hex(read_prefix(bytes), json);
        break;
    case PART_BYTES:
        write_hex(wire_get_bytes(bytes, part->name[0] == '\0' ? 0 : bytes->rest.length), json);
        wire_get_bytes(bytes, bytes->rest.length);
        break;
    default:
        entry_write_time(read_time(reader, part->kind), json);
    }
}

static void read_parts(EntryReader *reader, const LayoutParts *parts);

/* The parts of a group without a name are members of the object around it. */
static void read_group_once(EntryReader *reader, const LayoutPart *group) {
    const bool is_object = group->name[0] != '\0';
    buffer_append_text(reader->json, is_object ? "{" : "");
    read_parts(reader, &group->parts);
    buffer_append_text(reader->json, is_object ? "}" : "");
}

static void read_slice(EntryReader *reader, const LayoutPart *group) {
    EntryReader inner = *reader;
    inner.bytes = (WireReader){.rest = wire_get_slice(&reader->bytes)};
    if (inner.bytes.rest.length > 0) {
        read_group_once(&inner, group);
    } else if (group->name[0] != '\0') {
        buffer_append_text(reader->json, "null");
    }
    reader->bytes.failed |= inner.bytes.failed || inner.bytes.rest.length > 0;
}

static void read_repeats(EntryReader *reader, const LayoutPart *group) {
    const uint64_t count = group->kind == PART_LIST ? reader->count : UINT64_MAX;
    buffer_append_char(reader->json, '[');
    for (uint64_t i = 0; i < count && reader->bytes.rest.length > 0 && !reader->bytes.failed; i++) {
        const size_t length_before = reader->bytes.rest.length;
        separate(reader->json);
        read_group_once(reader, group);
        reader->bytes.failed |= reader->bytes.rest.length == length_before;
    }
    buffer_append_char(reader->json, ']');
}

static void read_part(EntryReader *reader, const LayoutPart *part) {
    const size_t length_before = reader->json->length;
    if (part->name[0] != '\0') {
        begin_member(part->name, reader->json);
    }
    if (part->kind == PART_SLICE) {
        read_slice(reader, part);
    } else if (part->kind == PART_LIST || part->kind == PART_SERIES) {
        read_repeats(reader, part);
    } else if (part->kind >= PART_GROUP) {
        read_group_once(reader, part);
    } else {
        read_scalar(reader, part);
        reader->json->length = part->name[0] == '\0' ? length_before : reader->json->length;
    }
}

static void read_parts(EntryReader *reader, const LayoutParts *parts) {
    for (size_t i = 0; i < parts->count && !reader->bytes.failed; i++) {
        if (parts->items[i].kind != PART_IF || reader->count > 0) {
            read_part(reader, &parts->items[i]);
        }
    }
}

static EntryReader begin_object(const LayoutParts *parts, Slice bytes, Arena *arena, Buffer *json) {
    EntryReader reader = {{.rest = bytes}, arena, json};
    buffer_append_char(json, '{');
    read_parts(&reader, parts);
    return reader;
}

static void end_object(const EntryReader *reader, size_t start, Slice bytes) {
    if (reader->bytes.failed || reader->bytes.rest.length > 0) {
        reader->json->length = start;
        buffer_append_text(reader->json, "{\"hex\":");
        write_hex(bytes, reader->json);
    }
    buffer_append_char(reader->json, '}');
}

void entry_write_scope(const ParsedLayout *layout, ScopeId scope, Arena *arena, Buffer *json) {
    char bytes[2 * VARINT_MAX_BYTES];
    const char *end =
        varint_write(varint_write(bytes, zigzag_of(scope.major)), zigzag_of(scope.minor));
    begin_object(&layout->scope, (Slice){bytes, (size_t)(end - bytes)}, arena, json);
    buffer_append_char(json, '}');
}

void entry_write_key(const ParsedLayout *layout, Slice key, Arena *arena, Buffer *json) {
    const size_t start = json->length;
    const EntryReader reader = begin_object(&layout->key, key, arena, json);
    end_object(&reader, start, key);
}

void entry_write_value(const ParsedLayout *layout, Slice value, Arena *arena, Buffer *json) {
    const size_t start = json->length;
    EntryReader reader = begin_object(&layout->value, value, arena, json);
    if (reader.bytes.rest.length > 0 && reader.bytes.rest.data[0] == WRITE_TIME_TAG) {
        wire_get_byte(&reader.bytes);
        begin_member("written_at", json);
        entry_write_time((int64_t)wire_get_varint(&reader.bytes), json);
    }
    end_object(&reader, start, value);
}
