/* Which SQL types and Avro types stand for each other. */
#include "connectors/formats/avro/schema.h"
#include "runtime/types/calendar.h"

static bool is_plain_or(const AvroSchema *schema, AvroMeaning meaning) {
    return schema->meaning == AVRO_PLAIN || schema->meaning == meaning;
}

bool avro_can_write(const AvroSchema *schema, const Type *column) {
    const AvroKind kind = schema->kind;
    const bool is_integer = kind == AVRO_INT || kind == AVRO_LONG;
    const bool is_binary = kind == AVRO_BYTES || kind == AVRO_FIXED;
    switch (column->kind) {
    case TYPE_BOOLEAN:
        return kind == AVRO_BOOLEAN;
    case TYPE_FLOAT:
        return kind == AVRO_FLOAT;
    case TYPE_DOUBLE:
        return kind == AVRO_DOUBLE;
    case TYPE_DECIMAL:
        return is_binary && is_plain_or(schema, AVRO_DECIMAL);
    case TYPE_CHAR:
    case TYPE_VARCHAR:
        return kind == AVRO_STRING || kind == AVRO_ENUM || schema->meaning == AVRO_UUID ||
               (kind == AVRO_BYTES && schema->meaning == AVRO_PLAIN);
    case TYPE_BINARY:
    case TYPE_VARBINARY:
        return is_binary;
    case TYPE_DATE:
        return kind == AVRO_INT && is_plain_or(schema, AVRO_DATE);
    case TYPE_TIME:
        return is_integer && is_plain_or(schema, AVRO_TIME);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ:
        return kind == AVRO_LONG && is_plain_or(schema, AVRO_TIMESTAMP);
    case TYPE_ARRAY:
        return kind == AVRO_ARRAY;
    case TYPE_MAP:
    case TYPE_MULTISET:
        return kind == AVRO_MAP && type_is_text(column->fields[0].type);
    case TYPE_ROW:
        return kind == AVRO_RECORD;
    default:
        return type_is_integer(column) && is_integer;
    }
}

/* With the promotions of Avro's rules for resolution. */
bool avro_can_read(const AvroSchema *schema, const Type *column) {
    const AvroKind kind = schema->kind;
    return avro_can_write(schema, column) || (kind == AVRO_STRING && type_is_binary(column)) ||
           (type_is_floating(column) && kind >= AVRO_INT && kind <= AVRO_FLOAT);
}

int64_t avro_nanos_per_unit(const AvroSchema *schema) {
    return schema->meaning == AVRO_PLAIN ? NANOS_PER_MILLI : schema->nanos_per_unit;
}

int32_t avro_decimal_scale(const AvroSchema *schema, const Type *column) {
    return schema->meaning == AVRO_DECIMAL ? schema->scale : column->scale;
}
