#include "app/infer/envelope.h"

#include "app/infer/reading.h"
#include "runtime/base/hash.h"

typedef enum Member {
    MEMBER_BEFORE,
    MEMBER_AFTER,
    MEMBER_DATA,
    MEMBER_OLD,
    MEMBER_TYPE,
    MEMBER_PAYLOAD,
    MEMBER_SOURCE,
    MEMBER_TABLE,
    MEMBER_CANAL_KEY,
    MEMBER_MAXWELL_KEY,
    MEMBER_MYSQL_TYPES,
    MEMBER_COUNT,
} Member;

static const char *const member_names[MEMBER_COUNT] = {
    "before",    "after",  "data",  "old",     "type",
    "payload",   "source", "table", "pkNames", "primary_key_columns",
    "mysqlType",
};

typedef struct Message {
    Slice values[MEMBER_COUNT]; /* As JSON, or empty. */
    size_t other_count;
} Message;

typedef struct Dialect {
    const char *format;
    bool has_schema;
    bool is_distinctive; /* Or else an ordinary event might have its "type" and "data". */
} Dialect;

static const Dialect dialects[] = {
    {"debezium-json", .is_distinctive = true},
    {"debezium-json", .has_schema = true, .is_distinctive = true},
    {"canal-json"},
    {"maxwell-json"},
};

static JsonReader reader_of(Arena *arena, Slice json) {
    return (JsonReader){{json.data, json.length}, arena};
}

static Message read_message(Arena *arena, Slice json) {
    JsonReader reader = reader_of(arena, json);
    Message message = {0};
    size_t at = json_shapes_start(&reader.text);
    if (json_peek(&reader.text, at) != '{') {
        return message;
    }
    for (bool is_first = true; json_next_item(&reader, &reader.text, &at, is_first, '}');
         is_first = false) {
        Slice key;
        const size_t start = json_read_key(&reader, &reader.text, at, &key);
        at = json_skip_value(&reader, start, 0);
        size_t member = 0;
        while (member < MEMBER_COUNT && !slice_equal(key, slice_of(member_names[member]))) {
            member++;
        }
        if (member == MEMBER_COUNT) {
            message.other_count++;
        } else if (at <= json.length && json.data[start] != 'n') {
            message.values[member] = (Slice){json.data + start, at - start};
        }
    }
    return message;
}

/* It names its table, or has nothing but the change, as Flink and weir write it. */
static bool comes_from_database(Arena *arena, Slice record) {
    const Message message = read_message(arena, record);
    return message.values[MEMBER_TABLE].length > 0 || message.other_count == 0;
}

bool envelope_recognize(Arena *arena, const SampleRecords *head, size_t json_count,
                        PropertyList *options, Envelopes *envelopes) {
    for (const Dialect *dialect = dialects; dialect < dialects + COUNT_OF(dialects); dialect++) {
        PropertyList tried = reading_options(arena, dialect->format);
        if (dialect->has_schema) {
            reading_add_option(arena, &tried, "schema-include", "true");
        }
        const Decoded decoded =
            reading_decode(arena, reading_format(arena, &tried), type_row(arena, NULL, 0), head);
        if (decoded.batch.row_count > 0 && 2 * (head->count - decoded.bad.count) > json_count &&
            (dialect->is_distinctive ||
             comes_from_database(arena, head->items[origin_record(&decoded.batch.origin, 0)]))) {
            *options = tried;
            *envelopes = (Envelopes){dialect->has_schema};
            return true;
        }
    }
    return false;
}

static void remember_first(Arena *arena, Slice *first, Slice json, bool *has_others) {
    if (first->length == 0 && json.length > 0) {
        *first = arena_slice_padded(arena, json, RECORD_PADDING_BYTES);
    }
    *has_others |= json.length > 0 && !slice_equal(*first, json);
}

static bool begins_with_any(Slice text, const char *const *prefixes) {
    while (*prefixes != NULL && !slice_starts_with(text, slice_of(*prefixes))) {
        prefixes++;
    }
    return *prefixes != NULL;
}

/* Canal sends every value as a string, so only the column's type tells a number from a code. */
static void declare_column(Shape *column, Slice type) {
    static const char *const integers[] = {"TINYINT", "SMALLINT", "MEDIUMINT", "INT",
                                           "BIGINT",  "YEAR",     NULL};
    static const char *const floats[] = {"FLOAT", "DOUBLE", "REAL", NULL};
    static const char *const decimals[] = {"DECIMAL", "NUMERIC", NULL};
    const char *comma = memchr(type.data, ',', type.length);
    Numerals declared = {.has_fractions = begins_with_any(type, floats),
                         .is_declared_decimal = begins_with_any(type, decimals)};
    if (declared.is_declared_decimal && comma != NULL) {
        declared.scale = (int64_t)MIN(strtoul(comma + 1, NULL, 10), DECIMAL_MAX_PRECISION);
    }
    if (declared.has_fractions || declared.is_declared_decimal || begins_with_any(type, integers)) {
        column->takes_numerals = true;
        column->kinds |= SHAPE_NUMBER;
        numerals_merge(&column->numerals, &declared);
    }
}

static void declare_columns(Shapes *shapes, Arena *scratch, Slice types) {
    JsonReader reader = reader_of(scratch, types);
    size_t at = 0;
    for (bool is_first = true;
         types.data[0] == '{' && json_next_item(&reader, &reader.text, &at, is_first, '}');
         is_first = false) {
        Slice name;
        Slice type;
        const size_t start = json_read_key(&reader, &reader.text, at, &name);
        at = json_skip_value(&reader, start, 0);
        Shape *column = shape_member(shapes, &shapes->row, NULL, name);
        if (column != NULL && json_peek(&reader.text, start) == '"') {
            json_read_string(&reader, &reader.text, start, true, &type);
            declare_column(column,
                           slice_of(arena_upper_case(scratch, arena_string(scratch, type))));
        }
    }
}

void envelope_add(Envelopes *envelopes, Shapes *shapes, JsonReader *reader) {
    Arena *scratch = reader->arena;
    Message message = read_message(scratch, (Slice){reader->text.bytes, reader->text.length});
    if (envelopes->has_schema) {
        const Slice decimal = SLICE("org.apache.kafka.connect.data.Decimal");
        envelopes->has_encoded_decimals |=
            memmem(reader->text.bytes, reader->text.length, decimal.data, decimal.length) != NULL;
        message = read_message(scratch, message.values[MEMBER_PAYLOAD]);
    }
    const Slice *values = message.values;
    if (values[MEMBER_BEFORE].length + values[MEMBER_AFTER].length + values[MEMBER_DATA].length ==
        0) {
        return;
    }
    const Slice table = values[MEMBER_TABLE].length > 0
                            ? values[MEMBER_TABLE]
                            : read_message(scratch, values[MEMBER_SOURCE]).values[MEMBER_TABLE];
    const Slice key =
        values[values[MEMBER_CANAL_KEY].length > 0 ? MEMBER_CANAL_KEY : MEMBER_MAXWELL_KEY];
    remember_first(shapes->arena, &envelopes->table_name, table, &envelopes->has_several_tables);
    remember_first(shapes->arena, &envelopes->key_names, key, &envelopes->has_several_keys);
    const Slice types = values[MEMBER_MYSQL_TYPES];
    if (types.length > 0 && hash_bytes(types) != envelopes->types_hash) {
        envelopes->types_hash = hash_bytes(types);
        declare_columns(shapes, scratch, types);
    }
    static const Member row_members[] = {MEMBER_AFTER, MEMBER_BEFORE, MEMBER_DATA, MEMBER_OLD};
    for (size_t i = 0; i < COUNT_OF(row_members); i++) {
        JsonReader rows = reader_of(scratch, values[row_members[i]]);
        json_shapes_add_rows(shapes, &rows, 0);
    }
}

/* None, unless each is a column. */
static InferredTexts key_columns(Arena *arena, Slice names, const Type *row) {
    JsonReader reader = reader_of(arena, names);
    InferredTexts columns = {0};
    size_t at = 0;
    for (bool is_first = true; json_peek(&reader.text, 0) == '[' &&
                               json_next_item(&reader, &reader.text, &at, is_first, ']');
         is_first = false) {
        Slice name;
        size_t index = 0;
        if (json_peek(&reader.text, at) != '"') {
            return (InferredTexts){0};
        }
        at = json_read_string(&reader, &reader.text, at, true, &name);
        if (!type_find_field(row, arena_string(arena, name), &index)) {
            return (InferredTexts){0};
        }
        ARENA_PUSH(arena, &columns, row->fields[index].name);
    }
    return columns;
}

void envelope_finish(Arena *arena, const Envelopes *envelopes, InferredTable *table) {
    ARENA_PUSH(arena, &table->notes,
               "The records are changes, so a query sees the database's rows as they now are.");
    if (envelopes->has_encoded_decimals) {
        ARENA_PUSH(arena, &table->notes,
                   "Debezium has encoded its decimals, which are therefore STRINGs of base64. Give "
                   "its connector decimal.handling.mode=string.");
    }
    if (envelopes->has_several_tables) {
        const bool is_canal = strcmp(table->options.items[0].value, "canal-json") == 0;
        ARENA_PUSH(arena, &table->notes,
                   arena_printf(arena, "They come from several tables, whose columns are mixed.%s",
                                is_canal ? " 'canal-json.table.include' picks one." : ""));
    } else if (!envelopes->has_several_keys) {
        table->primary_key = key_columns(arena, envelopes->key_names, table->row);
    }
}
