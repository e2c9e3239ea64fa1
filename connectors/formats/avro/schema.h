/* Avro schemas, parsed from their JSON. A schema lives in an arena, and may contain itself. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"
#include "runtime/types/type.h"

/* How deep a schema or a value may nest. */
#define AVRO_MOST_DEPTH 200
#define AVRO_UUID_BYTES 16

typedef enum AvroKind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
} AvroKind;

/* What the logical type says that a value stands for. */
typedef enum AvroMeaning {
    AVRO_PLAIN,
    AVRO_DECIMAL,
    AVRO_UUID,
    AVRO_DATE,
    AVRO_TIME,
    AVRO_TIMESTAMP,
} AvroMeaning;

typedef struct AvroSchema AvroSchema;
typedef LIST(const char *) AvroNames;

typedef struct AvroField {
    const char *name;
    AvroNames aliases;
    const AvroSchema *schema;
    const char *default_json; /* NULL if it has no default. */
} AvroField;

struct AvroSchema {
    AvroKind kind;
    const char *name; /* With its namespace. Of a fixed, an enum or a record. */
    AvroMeaning meaning;
    const char *logical_name;
    int64_t nanos_per_unit; /* Of a time or a timestamp. */
    int32_t precision;      /* These two, of a decimal. */
    int32_t scale;
    size_t size;   /* Of a fixed. */
    bool is_empty; /* Its values take no bytes. */
    AvroNames symbols;
    const char *default_symbol; /* May be NULL. */
    LIST(AvroField) fields;
    const AvroSchema *item; /* An array's elements, or a map's values. */
    LIST(const AvroSchema *) branches;
};

/* The named types that are defined so far, ordered by name. All zeroes is none. */
typedef LIST(AvroSchema *) AvroDefinitions;

/* schema.c */
/* Adds the types that `text` defines to `definitions`. A malformed text is an ERROR_DATA. */
MUST_CHECK bool avro_schema_parse(Arena *arena, const char *text, AvroDefinitions *definitions,
                                  const AvroSchema **schema, Error *error);
/* For messages, as in "long (timestamp-millis)". */
const char *avro_schema_text(Arena *arena, const AvroSchema *schema);
/* NULL if the record lacks it. */
const AvroField *avro_find_field(const AvroSchema *record, const char *name);
bool avro_find_symbol(const AvroSchema *enumeration, Slice symbol, size_t *index);
/* The schema itself if it is a record, or else a union's first record, or else NULL. */
const AvroSchema *avro_record_of(const AvroSchema *schema);

/* schema_fit.c */
/* Whether a column can stand for values of a schema that is no union, judging by the outermost
 * level of both. */
bool avro_can_read(const AvroSchema *schema, const Type *column);
bool avro_can_write(const AvroSchema *schema, const Type *column);
/* Of a time or a timestamp. A plain number counts milliseconds. */
int64_t avro_nanos_per_unit(const AvroSchema *schema);
/* That of the column, for bytes that do not say that they are a decimal. */
int32_t avro_decimal_scale(const AvroSchema *schema, const Type *column);

/* schema_default.c */
/* The field's default as it would be written. False if it does not fit the field's type. */
MUST_CHECK bool avro_default_bytes(Arena *arena, const AvroField *field, Slice *bytes);

/* schema_of_row.c */
/* The JSON of the schema that Flink gives a row. With `has_legacy_timestamps`, a TIMESTAMP is
 * marked as an instant. A type that Avro lacks is an ERROR_SQL. */
MUST_CHECK bool avro_schema_of_row(Arena *arena, const Type *row, bool has_legacy_timestamps,
                                   const char **text, Error *error);
