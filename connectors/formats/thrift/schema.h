/* What an IDL file defines. All of it lives in one arena, and is read-only once it is loaded. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

/* Of values in a record, and of types, constants and includes in the IDL. */
#define THRIFT_MOST_DEPTH 64
#define THRIFT_MOST_FIELDS 2048
#define THRIFT_UUID_BYTES 16

typedef enum ThriftProtocol {
    THRIFT_PROTOCOL_BINARY,
    THRIFT_PROTOCOL_COMPACT,
    THRIFT_PROTOCOL_COUNT,
} ThriftProtocol;

typedef enum ThriftKind {
    THRIFT_NONE, /* A name that is yet to be looked up, or a code that stands for no type. */
    THRIFT_BOOL,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_STRING,
    THRIFT_BINARY,
    THRIFT_UUID,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_ENUM,
    THRIFT_STRUCT, /* A union or an exception too. */
    THRIFT_KIND_COUNT,
} ThriftKind;

typedef struct ThriftFile ThriftFile;
typedef struct ThriftStruct ThriftStruct;
typedef struct ThriftEnum ThriftEnum;

/* Line and column count from 1, the column in characters. */
typedef struct ThriftPlace {
    const ThriftFile *file;
    uint32_t line;
    uint32_t column;
} ThriftPlace;

/* A name, and where it is written. Whatever is sorted by name begins with one. */
typedef struct ThriftName {
    const char *text;
    ThriftPlace place;
} ThriftName;

/* In a loaded file, a typedef's name has been replaced by what it stands for. */
typedef struct ThriftType {
    ThriftKind kind;
    uint32_t size; /* How many types it is made of, itself included. 0 until it is resolved. */
    struct ThriftType *parts[2]; /* An element, or a key and a value. */
    const ThriftStruct *structure;
    const ThriftEnum *enumeration;
    ThriftName name;
} ThriftType;

typedef enum ThriftValueKind {
    THRIFT_VALUE_INTEGER,
    THRIFT_VALUE_REAL,
    THRIFT_VALUE_TEXT,
    THRIFT_VALUE_NAME,
    THRIFT_VALUE_LIST,
    THRIFT_VALUE_MAP,
} ThriftValueKind;

/* A constant as it is written. */
typedef struct ThriftValue {
    ThriftValueKind kind;
    ThriftName spelling; /* Of a text, without its quotes and escapes. */
    int64_t integer;
    double real;
    LIST(const struct ThriftValue *) items; /* A map's keys and values alternate. */
} ThriftValue;

typedef struct ThriftField {
    ThriftName name;
    int32_t id;
    bool is_required;
    /* Its head as a number, where it follows the field before it, as most writers have it. */
    uint32_t usual_head[THRIFT_PROTOCOL_COUNT];
    ThriftType type;
    const ThriftValue *default_value; /* May be NULL. */
    /* That value as an element of a list would be written, and padded like a record. */
    Slice default_bytes[THRIFT_PROTOCOL_COUNT];
} ThriftField;

struct ThriftStruct {
    ThriftName name;
    bool is_union;
    LIST(ThriftField) fields; /* In order of id. */
    /* For ids below `near_id_count`, the field's index plus one, or 0. */
    const uint16_t *near_ids;
    size_t near_id_count;
    /* A bit for each field whose absence matters, as it is required or has a default. */
    const uint64_t *expected;
};

typedef struct ThriftMember {
    ThriftName name;
    int32_t number;
    Slice text; /* The name again. */
} ThriftMember;

struct ThriftEnum {
    ThriftName name;
    LIST(ThriftMember) members;  /* In order of number, and then as written. */
    const ThriftMember *by_name; /* The same in order of name. */
};

typedef struct ThriftDefinition {
    ThriftName name;
    ThriftType *type;
    const ThriftValue *value; /* NULL unless it is a constant. */
} ThriftDefinition;

typedef struct ThriftInclude {
    ThriftName path;
    const char *prefix; /* Of the names that it defines, with the dot. */
    const ThriftFile *file;
} ThriftInclude;

struct ThriftFile {
    const char *path;
    LIST(ThriftInclude) includes;
    LIST(ThriftDefinition) types;     /* In order of name. */
    LIST(ThriftDefinition) constants; /* In order of name. */
    LIST(ThriftStruct *) structs;     /* As written. */
};

/* Puts the file, line and column before the message. It is false. */
static inline bool thrift_error_place(Error *error, ThriftPlace place) {
    return error_context(error, "%s:%u:%u", place.file->path, place.line, place.column);
}

#define thrift_error_at(error, place, ...) \
    (error_fill(error, ERROR_SQL, (SqlPosition){0}, __VA_ARGS__), thrift_error_place(error, place))

/* Orders things that begin with a ThriftName, for qsort() and bsearch(). */
int thrift_name_compare(const void *a, const void *b);

/* Each is NULL if there is none. A name may have the prefix of a file that `file` includes. */
const ThriftDefinition *thrift_find_type(const ThriftFile *file, const char *name);
const ThriftDefinition *thrift_find_constant(const ThriftFile *file, const char *name);
const ThriftField *thrift_field_named(const ThriftStruct *structure, const char *name);
const ThriftField *thrift_field_search(const ThriftStruct *structure, int32_t id);
const ThriftMember *thrift_member_named(const ThriftEnum *enumeration, const char *name);
/* Of several with that number, the first. */
const ThriftMember *thrift_member_numbered(const ThriftEnum *enumeration, int64_t number);

/* Hints at the type that `name` may have been meant to be. It is false. */
bool thrift_suggest_type(Arena *arena, const ThriftFile *file, const char *name, Error *error);

/* The IDL's word for it. */
const char *thrift_kind_name(ThriftKind kind);
/* Such as "list<i32>" or "enum Colour". */
const char *thrift_type_text(Arena *arena, const ThriftType *type);
/* Reads the 36 characters of a UUID. */
MUST_CHECK bool thrift_uuid_parse(Slice text, char bytes[THRIFT_UUID_BYTES]);
Slice thrift_uuid_text(Arena *arena, const uint8_t bytes[THRIFT_UUID_BYTES]);

static inline const ThriftField *thrift_field_with_id(const ThriftStruct *structure, int32_t id) {
    if (UNLIKELY((size_t)id >= structure->near_id_count)) {
        return thrift_field_search(structure, id);
    }
    const size_t place = structure->near_ids[id];
    return place == 0 ? NULL : &structure->fields.items[place - 1];
}

static inline size_t thrift_part_count(ThriftKind kind) {
    return kind == THRIFT_MAP ? 2 : kind == THRIFT_LIST || kind == THRIFT_SET;
}

/* For an integer kind or an enum. */
static inline bool thrift_integer_fits(ThriftKind kind, int64_t value) {
    switch (kind) {
    case THRIFT_I8:
        return value == (int8_t)value;
    case THRIFT_I16:
        return value == (int16_t)value;
    case THRIFT_I64:
        return true;
    default:
        return value == (int32_t)value;
    }
}
