/* As in Flink, an update is written as a deletion and an insertion, each a message of its own. */
#include "connectors/formats/cdc.h"
#include "connectors/formats/formats.h"

typedef struct CdcEncoder {
    const CdcDialect *dialect;
    const Type *row;
    const Type *message;
    bool wraps_message;
    void *json;
    Arena arena;
    Arena batch_arena;
} CdcEncoder;

static void *cdc_encoder_open(const Format *format, const void *untyped_config, const Type *row,
                              const char *terminator) {
    const CdcDialect *dialect = format->dialect;
    const CdcConfig *config = untyped_config;
    CdcEncoder *encoder = MEMORY_NEW(CdcEncoder, 1);
    encoder->dialect = dialect;
    encoder->row = row;
    encoder->message = dialect->written_type(&encoder->arena, row);
    encoder->wraps_message = config->includes_schema;
    const Type *wrapped = type_row(&encoder->arena, &(Field){"payload", encoder->message}, 1);
    encoder->json =
        json_encoder_type.open(&json_format, &config->json,
                               encoder->wraps_message ? wrapped : encoder->message, terminator);
    return encoder;
}

static bool cdc_encode(void *untyped_encoder, const Batch *batch, Buffer *output, size_t *ends,
                       Error *error) {
    CdcEncoder *encoder = untyped_encoder;
    Arena *arena = &encoder->batch_arena;
    arena_reset(arena);
    const size_t member_count = encoder->message->field_count;
    Vector *members = ARENA_NEW(arena, Vector, member_count);
    const Vector rows = {.type = encoder->row, .children = batch->columns};
    encoder->dialect->write(arena, batch, rows, members);
    Vector payloads = {.type = encoder->message, .children = members};
    const Batch messages = encoder->wraps_message
                               ? batch_with_columns(batch, &payloads, 1)
                               : batch_with_columns(batch, members, member_count);
    return json_encoder_type.encode(encoder->json, &messages, output, ends, error);
}

static void cdc_encoder_close(void *untyped_encoder) {
    CdcEncoder *encoder = untyped_encoder;
    json_encoder_type.close(encoder->json);
    arena_free(&encoder->arena);
    arena_free(&encoder->batch_arena);
    free(encoder);
}

const EncoderType cdc_encoder_type = {cdc_encoder_open, cdc_encode, cdc_encoder_close};

Vector cdc_operation_names(Arena *arena, const Batch *batch, Slice if_added, Slice if_retracted) {
    const Vector names = vector_new(arena, &type_string, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        names.strings[row] = change_adds(batch_change(batch, row)) ? if_added : if_retracted;
    }
    return names;
}
