/* Any bytes give valid rows or bad records, and the same ones whether records are decoded together
 * or one by one. $WEIR_FUZZ_FORMAT names the format.
 *
 * An input is a CREATE TABLE, a NUL, and a file. The table gives the columns and the format's
 * options, so those vary too. For a format that has no framing, the file is messages, each after
 * its length as a varint. $WEIR_FUZZ_REGISTRY is the schema registry, for formats that need one. */
#include "connectors/registry.h"
#include "runtime/base/wire.h"
#include "runtime/data/row_codec.h"
#include "runtime/text/utf8.h"
#include "sql/parse/statement.h"
#include "tests/fuzz/fuzzing.h"

#include <limits.h>

#define MOST_RECORDS 200

typedef struct Trial {
    Arena arena;
    const Format *format;
    void *config;
    const Type *declared;
    const Type *wanted;
    size_t *metadata;
    size_t metadata_count;
} Trial;

static const Format *chosen_format(void) {
    const char *name = getenv("WEIR_FUZZ_FORMAT");
    const Format *const *format = registry_formats;
    while (name != NULL && *format != NULL && strcmp((*format)->name, name) != 0) {
        format++;
    }
    REQUIRE(name != NULL && *format != NULL);
    return *format;
}

/* An input may not choose whom to call, or how. */
static PropertyList with_own_registry(Arena *arena, const PropertyList *given) {
    const Property registry = {"url", getenv("WEIR_FUZZ_REGISTRY")};
    const Property *schema = property_find(given, "schema");
    REQUIRE(registry.value != NULL);
    PropertyList options = {0};
    ARENA_PUSH(arena, &options, registry);
    if (schema != NULL) {
        ARENA_PUSH(arena, &options, *schema);
    }
    return options;
}

static bool bind_options(Trial *trial, const PropertyList *options) {
    const Format *format = trial->format;
    const Slice prefix = slice_of(arena_printf(&trial->arena, "%s.", format->name));
    PropertyList own = {0};
    for (size_t i = 0; i < options->count; i++) {
        Property option = options->items[i];
        if (slice_starts_with(slice_of(option.key), prefix)) {
            option.key += prefix.length;
            ARENA_PUSH(&trial->arena, &own, option);
        }
    }
    if (slice_ends_with(slice_of(format->name), SLICE("-confluent"))) {
        own = with_own_registry(&trial->arena, &own);
    }
    /* An option may name a file, but only one in the working folder. */
    char working_folder[PATH_MAX];
    REQUIRE(realpath(".", working_folder) != NULL);
    const Confinement confinement = {{&(const char *){working_folder}, 1}};
    const OptionSchema schema = {format->name, format->options, format->config_size,
                                 .confinement = &confinement};
    Error error = {0};
    return options_bind(&trial->arena, &schema, &own, (SqlPosition){0}, &trial->config, NULL,
                        &error) &&
           (format->load == NULL ||
            format->load(&trial->arena, trial->config, TABLE_SOURCE, &confinement, &error)) &&
           format->check(trial->config, trial->declared, &error);
}

static bool declare(Trial *trial, Slice text) {
    Variables variables = {.given = &(PropertyList){0}};
    StatementList statements = {0};
    Error error = {0};
    TRY(parse_script(&trial->arena, text, &variables, &statements, &error));
    TRY(statements.count == 1 && statements.items[0]->syntax_errors.count == 0);
    const TableDefinition *table = &statements.items[0]->table;
    Field *fields = ARENA_NEW(&trial->arena, Field, table->columns.count);
    Type row = {.fields = fields};
    for (size_t i = 0; i < table->columns.count; i++) {
        const ColumnDefinition *column = &table->columns.items[i];
        size_t earlier = 0;
        if (column->kind == COLUMN_PHYSICAL &&
            !type_find_field(&row, column->name.text, &earlier)) {
            fields[row.field_count++] = (Field){column->name.text, column->type};
        }
    }
    trial->declared = type_row(&trial->arena, fields, row.field_count);
    return row.field_count > 0 && bind_options(trial, &table->options);
}

/* As a query would, half of the inputs leave out some columns, and some ask for the metadata. */
static void choose_columns(Trial *trial, size_t choice) {
    const Type *declared = trial->declared;
    Field *fields = ARENA_NEW(&trial->arena, Field, declared->field_count);
    size_t count = 0;
    for (size_t i = 0; i < declared->field_count; i++) {
        if (choice % 2 == 0 || (choice / 2 + i) % 3 != 0) {
            fields[count++] = declared->fields[i];
        }
    }
    trial->wanted = type_row(&trial->arena, fields, count);
    const MetadataField *metadata = choice % 5 == 0 ? trial->format->metadata : NULL;
    LIST(size_t) indexes = {0};
    for (size_t i = 0; metadata != NULL && metadata[i].name != NULL; i++) {
        ARENA_PUSH(&trial->arena, &indexes, i);
    }
    trial->metadata = indexes.items;
    trial->metadata_count = indexes.count;
}

static void *open_decoder(const Trial *trial) {
    const DecoderType *type = trial->format->decoder;
    return trial->metadata_count == 0
               ? type->open(trial->format, trial->config, trial->declared, trial->wanted)
               : type->open_with_metadata(trial->format, trial->config, trial->wanted,
                                          trial->metadata, trial->metadata_count);
}

/* On the heap with exactly the promised padding, so that ASan sees any load past it. */
static Slice padded(Slice bytes) {
    char *copy = memory_alloc(bytes.length + RECORD_PADDING_BYTES);
    memset(bytes_copy(copy, bytes.data, bytes.length), '1', RECORD_PADDING_BYTES);
    return (Slice){copy, bytes.length};
}

static void frame_messages(Framing *framing) {
    WireReader reader = {framing->bytes};
    while (reader.rest.length > 0 && framing->record_count < framing->most_records) {
        framing->records[framing->record_count++] = wire_get_slice(&reader);
    }
    framing->consumed_bytes = framing->bytes.length - reader.rest.length;
}

/* The records of the file, and then all of it as one record, as a message may hold anything. */
static size_t cut_records(const Trial *trial, Slice file, Slice *records) {
    Framing framing = {.bytes = padded(file),
                       .is_file_start = true,
                       .is_file_end = true,
                       .records = records,
                       .most_records = MOST_RECORDS - 1};
    if (trial->format->frame == NULL) {
        frame_messages(&framing);
    } else {
        trial->format->frame(trial->config, &framing);
    }
    REQUIRE(framing.consumed_bytes == file.length ||
            (framing.consumed_bytes < file.length && framing.record_count == MOST_RECORDS - 1));
    for (size_t i = 0; i < framing.record_count; i++) {
        records[i] = padded(records[i]);
    }
    records[framing.record_count] = framing.bytes;
    return framing.record_count + 1;
}

static void check_value(const Vector *vector, size_t row) {
    const Type *type = vector->type;
    if (type->kind == TYPE_ROW) {
        for (size_t i = 0; i < type->field_count; i++) {
            REQUIRE(!vector_is_null(vector, row) || vector_is_null(&vector->children[i], row));
            check_value(&vector->children[i], row);
        }
    } else if (type_is_nested(type)) {
        const ListRange list = vector->lists[row];
        for (size_t i = 0; i < list.length * type->field_count; i++) {
            check_value(&vector->children[i % type->field_count],
                        list.start + i / type->field_count);
        }
    } else if (type_is_text(type) && !vector_is_null(vector, row)) {
        REQUIRE(utf8_valid_length(vector->strings[row]) == vector->strings[row].length);
    }
}

/* Appends the rows to `rows`. Returns the number of bad records. */
static size_t decode(const Trial *trial, void *decoder, const Slice *records, size_t count,
                     Buffer *rows) {
    Arena arena = {0};
    Decoded decoded = {0};
    REQUIRE(decoder_prepare(trial->format->decoder, decoder, records, count, &(Error){0}));
    trial->format->decoder->decode(decoder, &arena, records, count, &decoded);
    const Batch *batch = &decoded.batch;
    REQUIRE(batch->column_count == trial->wanted->field_count + trial->metadata_count);
    const Slice *encoded =
        rows_encode(&arena, batch->columns, batch->column_count, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        REQUIRE(origin_record(&batch->origin, row) < count);
        for (size_t i = 0; i < batch->column_count; i++) {
            check_value(&batch->columns[i], row);
        }
        buffer_append_text(rows, change_text(batch_change(batch, row)));
        buffer_append_slice(rows, encoded[row]);
    }
    for (size_t i = 0; i < decoded.bad.count; i++) {
        REQUIRE(decoded.bad.items[i].record < count && decoded.bad.items[i].reason[0] != '\0');
    }
    arena_free(&arena);
    return decoded.bad.count;
}

static void decode_both_ways(const Trial *trial, const Slice *records, size_t count) {
    Buffer singly = {0};
    size_t bad_count = 0;
    void *decoder = open_decoder(trial);
    for (size_t i = 0; i < count; i++) {
        bad_count += decode(trial, decoder, &records[i], 1, &singly);
    }
    trial->format->decoder->close(decoder);

    /* The last record goes alone, since a bad one would keep the others from the fast path. The
     * second pass uses what the decoder has learnt in the first. */
    decoder = open_decoder(trial);
    for (size_t pass = 0; pass < 2; pass++) {
        Buffer together = {0};
        size_t found = count == 1 ? 0 : decode(trial, decoder, records, count - 1, &together);
        found += decode(trial, decoder, &records[count - 1], 1, &together);
        REQUIRE(found == bad_count && slice_equal(buffer_slice(&together), buffer_slice(&singly)));
        buffer_free(&together);
    }
    trial->format->decoder->close(decoder);
    buffer_free(&singly);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Slice input = {(const char *)data, size};
    const size_t table_length = strnlen(input.data, size);
    Trial trial = {.format = chosen_format()};
    if (table_length < size && declare(&trial, (Slice){input.data, table_length})) {
        choose_columns(&trial, table_length);
        Slice records[MOST_RECORDS];
        const size_t count = cut_records(&trial, slice_skip(input, table_length + 1), records);
        decode_both_ways(&trial, records, count);
        for (size_t i = 0; i < count; i++) {
            free((char *)records[i].data);
        }
    }
    arena_free(&trial.arena);
    return 0;
}
