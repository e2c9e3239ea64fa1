/* Debezium's messages in Avro: records of the row before a change and the row after it. */
#include "connectors/formats/avro/avro.h"
#include "connectors/formats/debezium.h"
#include "connectors/formats/faults.h"
#include "connectors/formats/formats.h"

/* The members that are read after those of debezium.h. */
enum {
    MEMBER_INGESTION_TIME = DEBEZIUM_MEMBER_COUNT,
    MEMBER_SOURCE,
    MEMBER_COUNT
};

typedef struct DebeziumDecoder {
    void *messages;
    const size_t *metadata;
    size_t metadata_count;
    Arena arena;
} DebeziumDecoder;

typedef struct DebeziumEncoder {
    void *messages;
    const Type *row;
    Arena arena;
    Arena batch_arena;
} DebeziumEncoder;

/* The changes of a batch of messages. */
typedef struct Changes {
    size_t count;
    uint8_t *kinds;
    uint32_t *rows; /* Among all rows before, followed by all rows after. */
    uint32_t *messages;
    uint32_t *records;
} Changes;

/* All but the first are the fields of source_type, in order. */
static const MetadataField metadata[] = {
    DEBEZIUM_SHARED_METADATA,
    {0},
};

static const Type source_type = {
    .kind = TYPE_ROW,
    .field_count = 4,
    .fields = (const Field[]){{"ts_ms", &type_timestamp_ltz},
                              {"db", &type_string},
                              {"schema", &type_string},
                              {"table", &type_string}},
};

/* It may be null, as in the schema that Flink registers. */
static const Type *message_type(Arena *arena, const Type *row) {
    return debezium_message_type(arena, type_with_not_null(arena, row, false));
}

static bool check(const void *config, const Type *row, Error *error) {
    Arena arena = {0};
    const bool succeeded = avro_check(config, message_type(&arena, row), error);
    arena_free(&arena);
    return succeeded;
}

static bool check_written(void *config, const Type *row, const char *subject, Error *error) {
    Arena arena = {0};
    const bool succeeded = avro_check_encodable(config, message_type(&arena, row), subject, error);
    arena_free(&arena);
    return succeeded;
}

static void *open_with_metadata(const Format *format, const void *config, const Type *wanted,
                                const size_t *indexes, size_t count) {
    DebeziumDecoder *decoder = MEMORY_NEW(DebeziumDecoder, 1);
    *decoder = (DebeziumDecoder){.metadata = indexes, .metadata_count = count};
    Field members[MEMBER_COUNT] = {[MEMBER_INGESTION_TIME] = {"ts_ms", &type_timestamp_ltz},
                                   [MEMBER_SOURCE] = {"source", &source_type}};
    memcpy(members, message_type(&decoder->arena, wanted)->fields,
           DEBEZIUM_MEMBER_COUNT * sizeof(Field));
    const Type *message =
        type_row(&decoder->arena, members, count > 0 ? MEMBER_COUNT : DEBEZIUM_MEMBER_COUNT);
    decoder->messages = avro_decoder_type.open(format, config, message, message);
    return decoder;
}

static void *open_decoder(const Format *format, const void *config, const Type *declared,
                          const Type *wanted) {
    return open_with_metadata(format, config, wanted, NULL, 0);
}

static void close_decoder(void *untyped_decoder) {
    DebeziumDecoder *decoder = untyped_decoder;
    avro_decoder_type.close(decoder->messages);
    arena_free(&decoder->arena);
    free(decoder);
}

static bool prepare(void *untyped_decoder, const Slice *records, size_t record_count,
                    Error *error) {
    const DebeziumDecoder *decoder = untyped_decoder;
    return avro_decoder_type.prepare(decoder->messages, records, record_count, error);
}

static void add_change(Changes *changes, const Batch *messages, size_t message, Change kind) {
    changes->kinds[changes->count] = kind;
    changes->rows[changes->count] = (uint32_t)(message + change_adds(kind) * messages->row_count);
    changes->messages[changes->count] = (uint32_t)message;
    changes->records[changes->count++] = (uint32_t)origin_record(&messages->origin, message);
}

/* Returns the reason why the message is bad, or NULL. */
static const char *add_changes(Arena *arena, const Batch *messages, size_t message,
                               Changes *changes) {
    const Vector *operations = &messages->columns[DEBEZIUM_OPERATION];
    if (vector_is_null(operations, message)) {
        return "it has no \"op\", so it is not a change of Debezium's";
    }
    const DebeziumOperation operation = debezium_operation(operations->strings[message]);
    if (!operation.retracts && !operation.adds) {
        return arena_printf(arena, "its \"op\" is %s, which debezium-avro-confluent does not know",
                            fault_quote(arena, operations->strings[message]));
    }
    const char *fault = debezium_missing_row(
        operation, !vector_is_null(&messages->columns[DEBEZIUM_BEFORE], message),
        !vector_is_null(&messages->columns[DEBEZIUM_AFTER], message));
    if (fault == NULL && operation.retracts) {
        add_change(changes, messages, message, debezium_retraction(operation));
    }
    if (fault == NULL && operation.adds) {
        add_change(changes, messages, message, debezium_addition(operation));
    }
    return fault;
}

static Batch gather_changes(const DebeziumDecoder *decoder, Arena *arena, const Batch *messages,
                            const Changes *changes) {
    const Vector *members = messages->columns;
    const size_t field_count = members[DEBEZIUM_BEFORE].type->field_count;
    const size_t column_count = field_count + decoder->metadata_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, column_count);
    for (size_t i = 0; i < field_count; i++) {
        const Vector sides[] = {members[DEBEZIUM_BEFORE].children[i],
                                members[DEBEZIUM_AFTER].children[i]};
        const Vector both =
            vector_concat(arena, sides, (size_t[]){messages->row_count, messages->row_count}, 2);
        columns[i] = vector_gather(arena, &both, changes->rows, changes->count);
    }
    for (size_t i = 0; i < decoder->metadata_count; i++) {
        const size_t index = decoder->metadata[i];
        const Vector *values = index == 0 ? &members[MEMBER_INGESTION_TIME]
                                          : &members[MEMBER_SOURCE].children[index - 1];
        columns[field_count + i] = vector_gather(arena, values, changes->messages, changes->count);
    }
    return (Batch){changes->count, column_count, columns, changes->kinds,
                   .origin.record_of_row = changes->records};
}

static void decode(void *untyped_decoder, Arena *arena, const Slice *records, size_t record_count,
                   Decoded *decoded) {
    const DebeziumDecoder *decoder = untyped_decoder;
    Decoded messages = {0};
    avro_decoder_type.decode(decoder->messages, arena, records, record_count, &messages);
    Faults faults = {arena, record_count};
    for (size_t i = 0; i < messages.bad.count; i++) {
        const BadRecord *bad = &messages.bad.items[i];
        /* As in Flink, an empty value is taken for a tombstone. */
        if (records[bad->record].length > 0) {
            faults_add(&faults, bad->record, bad->field, bad->reason);
        }
    }
    const size_t most = 2 * messages.batch.row_count;
    Changes changes = {0, ARENA_ARRAY(arena, uint8_t, most), ARENA_ARRAY(arena, uint32_t, most),
                       ARENA_ARRAY(arena, uint32_t, most), ARENA_ARRAY(arena, uint32_t, most)};
    for (size_t message = 0; message < messages.batch.row_count; message++) {
        const char *reason = add_changes(arena, &messages.batch, message, &changes);
        if (reason != NULL) {
            faults_add(&faults, origin_record(&messages.batch.origin, message), NULL, reason);
        }
    }
    *decoded = (Decoded){gather_changes(decoder, arena, &messages.batch, &changes)};
    faults_report(&faults, decoded);
}

static void *open_encoder(const Format *format, const void *config, const Type *row,
                          const char *terminator) {
    DebeziumEncoder *encoder = MEMORY_NEW(DebeziumEncoder, 1);
    encoder->row = row;
    encoder->messages = avro_encoder_open(config, message_type(&encoder->arena, row));
    return encoder;
}

static bool encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                   Error *error) {
    DebeziumEncoder *encoder = untyped_encoder;
    arena_reset(&encoder->batch_arena);
    Vector members[DEBEZIUM_MEMBER_COUNT];
    const Vector rows = {.type = encoder->row, .children = batch->columns};
    debezium_write_messages(&encoder->batch_arena, batch, rows, members);
    const Batch messages = batch_with_columns(batch, members, DEBEZIUM_MEMBER_COUNT);
    return avro_encode(encoder->messages, &messages, output, ends, error);
}

static void close_encoder(void *untyped_encoder) {
    DebeziumEncoder *encoder = untyped_encoder;
    avro_encoder_close(encoder->messages);
    arena_free(&encoder->arena);
    arena_free(&encoder->batch_arena);
    free(encoder);
}

const Format debezium_avro_format = {
    .name = "debezium-avro-confluent",
    .help = "Debezium's change events, in Avro with a schema registry.",
    .options = avro_confluent_options,
    .config_size = sizeof(AvroConfig),
    .check = check,
    .check_written = check_written,
    .is_changelog = true,
    .metadata = metadata,
    .decoder =
        &(const DecoderType){open_decoder, decode, close_decoder, open_with_metadata, prepare},
    .encoder = &(const EncoderType){open_encoder, encode, close_encoder},
};
