#include "app/infer/reading.h"

#include "connectors/registry.h"

#include <assert.h>

typedef struct Reading {
    Arena *arena;
    Arena chunk_arena;
    const DecoderType *decoder_type;
    void *decoder;
    DecodedVisitor *visit;
    void *context;
    size_t record_count;
    size_t bad_count;
    const char *first_reason;
} Reading;

FormatChoice reading_format(Arena *arena, const PropertyList *options) {
    static const Option table[] = {{"format", OPTION_FORMAT}, {0}};
    const OptionSchema schema = {"a table", table, sizeof(FormatChoice), registry_formats};
    void *choice = NULL;
    Error unused;
    const bool were_checked =
        options_bind(arena, &schema, options, (SqlPosition){0}, &choice, NULL, &unused);
    assert(were_checked);
    (void)were_checked;
    return *(FormatChoice *)choice;
}

PropertyList reading_options(Arena *arena, const char *format) {
    PropertyList options = {0};
    ARENA_PUSH(arena, &options, (Property){"format", format});
    return options;
}

void reading_add_option(Arena *arena, PropertyList *options, const char *name, const char *value) {
    const char *key = arena_printf(arena, "%s.%s", options->items[0].value, name);
    ARENA_PUSH(arena, options, (Property){key, value});
}

Decoded reading_decode(Arena *arena, FormatChoice format, const Type *row,
                       const SampleRecords *records) {
    const DecoderType *type = format.format->decoder;
    void *decoder = type->open(format.format, format.config, row, row);
    Decoded decoded = {0};
    type->decode(decoder, arena, records->items, records->count, &decoded);
    /* The path of a nested field is in the decoder's memory. */
    for (size_t i = 0; i < decoded.bad.count; i++) {
        BadRecord *bad = &decoded.bad.items[i];
        bad->field = bad->field == NULL ? NULL : arena_strdup(arena, bad->field);
    }
    type->close(decoder);
    return decoded;
}

static void decode_chunk(void *context, const SampleChunk *chunk) {
    Reading *reading = context;
    Decoded decoded = {0};
    arena_reset(&reading->chunk_arena);
    reading->decoder_type->decode(reading->decoder, &reading->chunk_arena, chunk->records,
                                  chunk->count, &decoded);
    if (decoded.bad.count > 0 && reading->first_reason == NULL) {
        const BadRecord *bad = &decoded.bad.items[0];
        reading->first_reason = arena_printf(reading->arena, "record %zu: %s",
                                             reading->record_count + bad->record + 1, bad->reason);
    }
    reading->record_count += chunk->count;
    reading->bad_count += decoded.bad.count;
    if (reading->visit != NULL) {
        reading->visit(reading->context, chunk, &decoded);
    }
}

static void note_counts(const Reading *reading, FormatChoice format, SampleEnd end,
                        InferredTable *table) {
    Arena *arena = reading->arena;
    ARENA_PUSH(arena, &table->notes,
               arena_printf(arena, "Inferred from %s%zu record%s.",
                            end == SAMPLE_EXHAUSTED ? "" : "a sample of ", reading->record_count,
                            reading->record_count == 1 ? "" : "s"));
    if (reading->bad_count == 0) {
        return;
    }
    ARENA_PUSH(arena, &table->notes,
               arena_printf(arena, "%zu of them cannot be read, such as %s", reading->bad_count,
                            reading->first_reason));
    const char *name = format.format->name;
    const char *skipping =
        strcmp(name, "raw") == 0
            ? "set 'raw.charset'"
            : arena_printf(arena, "skip it with '%s.ignore-parse-errors' = 'true'", name);
    ARENA_PUSH(arena, &table->notes,
               arena_printf(arena,
                            "A job fails at such a record. Keep it aside with the setting "
                            "'dead-letter.table', or %s.",
                            skipping));
}

bool reading_run(Arena *arena, const Sample *sample, const Type *row, DecodedVisitor *visit,
                 void *context, InferredTable *table, Error *error) {
    const FormatChoice format = reading_format(arena, &table->options);
    Reading reading = {arena, .decoder_type = format.format->decoder, .visit = visit,
                       .context = context};
    reading.decoder = reading.decoder_type->open(format.format, format.config, row, row);
    const SampleEnd end = sample_visit(sample, format, SIZE_MAX, decode_chunk, &reading);
    reading.decoder_type->close(reading.decoder);
    arena_free(&reading.chunk_arena);
    if (end == SAMPLE_HAS_LONG_RECORD) {
        return error_set(error, ERROR_DATA,
                         "record %zu is larger than %zu MiB, the limit for a record",
                         reading.record_count + 1, RECORD_MOST_BYTES / MIB);
    }
    if (reading.bad_count > 0 && reading.bad_count == reading.record_count) {
        return error_set(error, ERROR_DATA, "no record can be read as %s: %s", format.format->name,
                         reading.first_reason);
    }
    table->record_count = reading.record_count;
    table->bad_count = reading.bad_count;
    note_counts(&reading, format, end, table);
    return true;
}
