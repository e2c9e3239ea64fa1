#include "connectors/formats/avro/binary.h"

const char avro_cut_off[] = "the record ends within a value";
const char avro_unknown_index[] = "it picks a branch or a symbol that the schema lacks";

static const char *skip_value(AvroInput *input, const char *at, const AvroSchema *schema,
                              int depth);

const char *avro_read_longest(AvroInput *input, const char *at, int64_t *value) {
    WireReader reader = {{at, VARINT_MAX_BYTES}};
    *value = wire_get_signed(&reader);
    const bool overflows = reader.failed || (reader.rest.length == 0 && (uint8_t)at[9] > 1);
    if (overflows && input->end - at >= VARINT_MAX_BYTES) {
        return avro_fail(input, "a number has more than 64 bits");
    }
    return overflows ? avro_fail(input, avro_cut_off) : avro_reach(input, reader.rest.data);
}

const char *avro_read_block(AvroInput *input, const char *at, size_t *count) {
    int64_t stated = 0;
    at = avro_read_long(input, at, &stated);
    *count = stated < 0 ? -(size_t)stated : (size_t)stated;
    if (at != NULL && stated < 0) {
        int64_t size_bytes = 0;
        at = avro_read_long(input, at, &size_bytes);
    }
    if (at == NULL) {
        return NULL;
    }
    if (*count > input->items_left) {
        return avro_fail(input, "a list claims more items than the record can hold");
    }
    input->items_left -= *count;
    return at;
}

static const char *skip_blocks(AvroInput *input, const char *at, const AvroSchema *schema,
                               int depth) {
    size_t count = 0;
    while (at != NULL && (at = avro_read_block(input, at, &count)) != NULL && count > 0) {
        for (size_t i = 0; at != NULL && i < count; i++) {
            Slice key;
            at = schema->kind == AVRO_MAP ? avro_read_sized(input, at, &key) : at;
            at = at == NULL ? NULL : skip_value(input, at, schema->item, depth);
        }
    }
    return at;
}

static const char *skip_nested(AvroInput *input, const char *at, const AvroSchema *schema,
                               int depth) {
    if (depth > AVRO_MOST_DEPTH) {
        return avro_fail(input, "its values nest too deep");
    }
    if (schema->kind != AVRO_RECORD) {
        return skip_blocks(input, at, schema, depth);
    }
    /* Empty records may hold each other many times over. */
    for (size_t i = 0; !schema->is_empty && at != NULL && i < schema->fields.count; i++) {
        at = skip_value(input, at, schema->fields.items[i].schema, depth);
    }
    return at;
}

static const char *skip_value(AvroInput *input, const char *at, const AvroSchema *schema,
                              int depth) {
    int64_t number = 0;
    size_t branch = 0;
    Slice bytes;
    switch (schema->kind) {
    case AVRO_NULL:
        return at;
    case AVRO_BOOLEAN:
        return avro_reach(input, at + 1);
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM:
        return avro_read_long(input, at, &number);
    case AVRO_FLOAT:
        return avro_reach(input, at + sizeof(float));
    case AVRO_DOUBLE:
        return avro_reach(input, at + sizeof(double));
    case AVRO_BYTES:
    case AVRO_STRING:
        return avro_read_sized(input, at, &bytes);
    case AVRO_FIXED:
        return avro_read_fixed(input, at, schema->size, &bytes);
    case AVRO_UNION:
        at = avro_read_index(input, at, schema->branches.count, &branch);
        return at == NULL ? NULL : skip_value(input, at, schema->branches.items[branch], depth);
    default:
        return skip_nested(input, at, schema, depth + 1);
    }
}

const char *avro_skip(AvroInput *input, const char *at, const AvroSchema *schema) {
    return skip_value(input, at, schema, 0);
}
