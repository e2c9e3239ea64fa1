/* Finds each record's schema, and has it read by the plan for that schema. */
#include "connectors/formats/avro/avro.h"
#include "connectors/formats/avro/reader.h"

#include <assert.h>

/* Past this, all are forgotten and fetched anew. */
#define MOST_CACHED_BYTES (32 * MIB)
#define GUID_HEAD_BYTES 17
/* Registries count their ids up from 1. */
#define LIKELY_IDS (1 << 24)

typedef struct CachedPlan {
    uint32_t id;
    AvroStep plan;
    bool is_missing; /* Which is asked again for each batch, as the schema may yet come. */
} CachedPlan;

typedef struct AvroDecoder {
    const Type *record;
    ColumnBuilder *rows;
    AvroTableSchema own;
    AvroStep own_plan;        /* Or that of the file which is being read. */
    const char *file_schema;  /* NULL for messages. It is in `cache_arena`, with its plan. */
    RegistryClient *registry; /* NULL if all records have one schema. */
    LIST(CachedPlan) cache;
    size_t last_used;
    Arena cache_arena;
    Arena arena;
} AvroDecoder;

static AvroStep plan_for(const AvroDecoder *decoder, Arena *arena, const AvroSchema *writer) {
    const AvroSchema *reader = decoder->own.schema;
    if (!avro_is_bare(writer, decoder->record)) {
        return avro_plan(arena, writer, reader, decoder->rows, NULL);
    }
    const bool is_wanted = decoder->rows->vector->type->field_count > 0;
    return avro_plan(arena, writer, decoder->own.is_bare ? reader : NULL,
                     is_wanted ? decoder->rows->children : NULL, decoder->record->fields[0].name);
}

static bool open_own_schema(AvroDecoder *decoder, const AvroConfig *config, const Type *record,
                            const Type *wanted, Error *error) {
    Arena *arena = &decoder->arena;
    decoder->record = record;
    decoder->rows = column_builder_create(arena, type_with_not_null(arena, wanted, true));
    TRY(avro_table_schema(arena, config, record, &decoder->own, error));
    decoder->own_plan = plan_for(decoder, arena, decoder->own.schema);
    return true;
}

bool avro_check_decodable(const AvroConfig *config, const Type *record, Error *error) {
    AvroDecoder decoder = {0};
    bool succeeded = open_own_schema(&decoder, config, record, record, error);
    const AvroStep *misfit = succeeded ? avro_plan_misfit(&decoder.own_plan) : NULL;
    if (misfit != NULL) {
        succeeded = error_set(error, ERROR_SQL, "the Avro schema does not fit \"%s\": %s",
                              misfit->path == NULL ? "the table" : misfit->path, misfit->fault);
    }
    arena_free(&decoder.arena);
    return succeeded;
}

static void *open_decoder(const Format *format, const void *untyped_config, const Type *declared,
                          const Type *wanted) {
    const AvroConfig *config = untyped_config;
    AvroDecoder *decoder = MEMORY_NEW(AvroDecoder, 1);
    Error unused;
    const bool was_checked = open_own_schema(
        decoder, config, type_with_not_null(&decoder->arena, declared, true), wanted, &unused);
    assert(was_checked);
    (void)was_checked;
    if (config->registry.urls != NULL) {
        decoder->registry = registry_client_create(&config->registry);
    }
    return decoder;
}

static void close_decoder(void *untyped_decoder) {
    AvroDecoder *decoder = untyped_decoder;
    registry_client_destroy(decoder->registry);
    free(decoder->cache.items);
    arena_free(&decoder->cache_arena);
    arena_free(&decoder->arena);
    free(decoder);
}

void avro_decoder_expect(void *untyped_decoder, const char *schema_text) {
    AvroDecoder *decoder = untyped_decoder;
    if (decoder->file_schema != NULL && strcmp(decoder->file_schema, schema_text) == 0) {
        return;
    }
    Arena *arena = &decoder->cache_arena;
    arena_reset(arena);
    decoder->file_schema = arena_strdup(arena, schema_text);
    const AvroSchema *writer = NULL;
    const bool is_valid =
        avro_schema_parse(arena, schema_text, &(AvroDefinitions){0}, &writer, &(Error){0});
    assert(is_valid);
    (void)is_valid;
    decoder->own_plan = plan_for(decoder, arena, writer);
}

ALWAYS_INLINE bool read_id(Slice record, uint32_t *id) {
    TRY(record.length >= CONFLUENT_HEAD_BYTES && record.data[0] == 0);
    *id = __builtin_bswap32(load_u32(record.data + 1));
    return true;
}

ALWAYS_INLINE const AvroStep *find_plan(AvroDecoder *decoder, uint32_t id) {
    for (size_t i = 0, place = decoder->last_used; i < decoder->cache.count; i++, place++) {
        place = place < decoder->cache.count ? place : 0;
        if (decoder->cache.items[place].id == id) {
            decoder->last_used = place;
            return &decoder->cache.items[place].plan;
        }
    }
    return NULL;
}

static void trim_cache(AvroDecoder *decoder) {
    if (decoder->cache_arena.held_bytes > MOST_CACHED_BYTES) {
        arena_free(&decoder->cache_arena);
        decoder->cache.count = 0;
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < decoder->cache.count; i++) {
        decoder->cache.items[kept_count] = decoder->cache.items[i];
        kept_count += !decoder->cache.items[i].is_missing;
    }
    decoder->cache.count = kept_count;
}

static bool fetch_plan(AvroDecoder *decoder, uint32_t id, Error *error) {
    Arena *arena = &decoder->cache_arena;
    const AvroSchema *writer = NULL;
    Error problem = {0};
    if (registry_fetch_schema(decoder->registry, arena, id, &writer, &problem)) {
        LIST_PUSH(&decoder->cache, (CachedPlan){id, plan_for(decoder, arena, writer)});
        return true;
    }
    if (problem.code != ERROR_DATA) {
        *error = problem;
        return false;
    }
    const AvroStep refusal = {ACTION_FAULT, .fault = arena_strdup(arena, problem.message)};
    LIST_PUSH(&decoder->cache, (CachedPlan){id, refusal, .is_missing = true});
    return true;
}

static bool prepare(void *untyped_decoder, const Slice *records, size_t record_count,
                    Error *error) {
    AvroDecoder *decoder = untyped_decoder;
    trim_cache(decoder);
    for (size_t i = 0; decoder->registry != NULL && i < record_count; i++) {
        uint32_t id = 0;
        if (read_id(records[i], &id) && find_plan(decoder, id) == NULL) {
            TRY(fetch_plan(decoder, id, error));
        }
    }
    return true;
}

static const char *framing_fault(Arena *arena, Slice record) {
    if (record.length >= GUID_HEAD_BYTES && record.data[0] == 1) {
        return "it begins with byte 1, as if a GUID named its schema; only byte 0 and a 4-byte id "
               "are supported";
    }
    if (slice_starts_with(record, SLICE("\xc3\x01"))) {
        return "it has Avro's single-object encoding; only byte 0 and a 4-byte id are supported";
    }
    return arena_printf(arena,
                        "%s does not begin with byte 0 and a schema's 4-byte id; an id in a header "
                        "such as __value_schema_id is not supported, and 'avro' reads records "
                        "without one",
                        fault_quote(arena, record));
}

static void read_framed(AvroDecoder *decoder, Slice record, size_t index, Faults *faults) {
    uint32_t id = 0;
    if (UNLIKELY(!read_id(record, &id))) {
        faults_add(faults, index, NULL, framing_fault(faults->arena, record));
        return;
    }
    const AvroStep *plan = find_plan(decoder, id);
    assert(plan != NULL);
    avro_read_record(plan, slice_skip(record, CONFLUENT_HEAD_BYTES), index, faults);
}

static void read_plain(const AvroDecoder *decoder, Slice record, size_t index, Faults *faults) {
    avro_read_record(&decoder->own_plan, record, index, faults);
    BadRecord *bad = faults->by_record == NULL ? NULL : &faults->by_record[index];
    uint32_t id = 0;
    if (UNLIKELY(bad != NULL) && bad->reason != NULL && decoder->file_schema == NULL &&
        read_id(record, &id) && id > 0 && id < LIKELY_IDS) {
        bad->reason =
            arena_printf(faults->arena, "%s; if it begins with a schema's id, use 'avro-confluent'",
                         bad->reason);
    }
}

static void decode(void *untyped_decoder, Arena *arena, const Slice *records, size_t record_count,
                   Decoded *decoded) {
    AvroDecoder *decoder = untyped_decoder;
    Faults faults = {arena, record_count};
    column_builder_start(decoder->rows, arena, record_count);
    for (size_t i = 0; i < record_count; i++) {
        if (decoder->registry != NULL) {
            read_framed(decoder, records[i], i, &faults);
        } else {
            read_plain(decoder, records[i], i, &faults);
        }
    }
    const Vector rows = column_builder_finish(decoder->rows, arena, record_count);
    *decoded = (Decoded){.batch = {record_count, rows.type->field_count, rows.children}};
    faults_report(&faults, decoded);
}

const DecoderType avro_decoder_type = {open_decoder, decode, close_decoder, .prepare = prepare};
