#include "connectors/formats/avro/avro.h"
#include "connectors/formats/avro/writer.h"

typedef struct AvroEncoder {
    const AvroConfig *config;
    const Type *record;
    AvroTableSchema own;
    const AvroWriter *writer; /* NULL until the first batch, since opening cannot fail. */
    Slice head;               /* Of each record. */
    Arena arena;
} AvroEncoder;

static bool plan_writer(AvroEncoder *encoder, const AvroWriter **writer, Error *error) {
    const RegistryOptions *registry = &encoder->config->registry;
    if (registry->urls != NULL && registry->subject == NULL) {
        error_set(error, ERROR_SQL, "this sink's format needs the option 'subject'");
        return error_hint(error, "Only a Kafka table with one topic has a subject by default.");
    }
    const Type *record = encoder->record;
    TRY(avro_table_schema(&encoder->arena, encoder->config, record, &encoder->own, error));
    return avro_writer_create(&encoder->arena, encoder->own.schema,
                              encoder->own.is_bare ? record->fields[0].type : record, writer,
                              error) ||
           error_context(error, "the Avro schema does not fit the table");
}

bool avro_check_encodable(AvroConfig *config, const Type *record, const char *subject,
                          Error *error) {
    if (config->registry.subject == NULL) {
        config->registry.subject = subject;
    }
    AvroEncoder encoder = {config, record};
    const bool succeeded = plan_writer(&encoder, &encoder.writer, error);
    arena_free(&encoder.arena);
    return succeeded;
}

void *avro_encoder_open(const AvroConfig *config, const Type *record) {
    AvroEncoder *encoder = MEMORY_NEW(AvroEncoder, 1);
    encoder->config = config;
    encoder->record = arena_copy(&encoder->arena, record, sizeof(*record));
    return encoder;
}

void avro_encoder_close(void *untyped_encoder) {
    AvroEncoder *encoder = untyped_encoder;
    arena_free(&encoder->arena);
    free(encoder);
}

static bool find_head(AvroEncoder *encoder, Error *error) {
    RegistryClient *registry = registry_client_create(&encoder->config->registry);
    uint32_t id = 0;
    const bool succeeded = registry_find_id(registry, encoder->own.text, &id, error);
    registry_client_destroy(registry);
    const char head[CONFLUENT_HEAD_BYTES] = {0, (char)(id >> 24), (char)(id >> 16), (char)(id >> 8),
                                             (char)id};
    encoder->head = arena_slice(&encoder->arena, (Slice){head, sizeof(head)});
    return succeeded;
}

static bool begin(AvroEncoder *encoder, Error *error) {
    const AvroWriter *writer = NULL;
    TRY(plan_writer(encoder, &writer, error));
    TRY(encoder->config->registry.urls == NULL || find_head(encoder, error));
    encoder->writer = writer;
    return true;
}

bool avro_encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                 Error *error) {
    AvroEncoder *encoder = untyped_encoder;
    TRY(encoder->writer != NULL || begin(encoder, error));
    const Vector rows = {.type = encoder->record, .children = batch->columns};
    const Vector *values = encoder->own.is_bare ? batch->columns : &rows;
    for (size_t row = 0; row < batch->row_count; row++) {
        buffer_append_slice(output, encoder->head);
        TRY(avro_write(encoder->writer, values, row, output, error));
        ends[row] = output->length;
    }
    return true;
}
