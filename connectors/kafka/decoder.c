#include "connectors/kafka/decoder.h"

#include "connectors/kafka/config.h"
#include "connectors/kafka/metadata_reader.h"
#include "connectors/long_record.h"

/* Decodes the wanted columns that come from the key, or those that come from the value. */
typedef struct PartDecoder {
    const DecoderType *type;
    void *self;
    const Type *wanted;
    size_t *columns; /* For each wanted field, its place in a batch. */
} PartDecoder;

struct KafkaDecoder {
    Arena arena;
    const TableAccess *access;
    bool is_upsert;
    /* The wanted metadata of the value's format, which follows the value's fields. */
    LIST(size_t) value_metadata;
    PartDecoder value;
    PartDecoder key; /* All zeroes if no column needs the key. */
};

/* What becomes of each record whose key or value gave no row. */
typedef struct Losses {
    uint8_t *is_lost;
    const BadRecord **faults; /* NULL for one that the format has passed over. */
} Losses;

/* A column that `preferred` holds too is left to that part. */
static PartDecoder choose_fields(Arena *arena, const TableAccess *access, const KafkaPart *part,
                                 const KafkaPart *preferred) {
    Field *fields = ARENA_NEW(arena, Field, part->row->field_count);
    size_t *columns = ARENA_NEW(arena, size_t, part->row->field_count);
    size_t count = 0;
    for (size_t i = 0; i < part->row->field_count; i++) {
        const char *name = access->table->row->fields[part->columns[i]].name;
        const bool is_taken =
            preferred != NULL &&
            kafka_part_holds(preferred, preferred->row->field_count, part->columns[i]);
        if (!is_taken && type_find_field(access->row, name, &columns[count])) {
            fields[count] =
                (Field){part->row->fields[i].name, access->row->fields[columns[count]].type};
            count++;
        }
    }
    return (PartDecoder){part->format.format->decoder, NULL, type_row(arena, fields, count),
                         columns};
}

static PartDecoder open_part(PartDecoder decoder, const KafkaPart *part) {
    decoder.self =
        decoder.type->open(part->format.format, part->format.config, part->row, decoder.wanted);
    return decoder;
}

static PartDecoder open_value(KafkaDecoder *decoder) {
    const TableAccess *access = decoder->access;
    const KafkaConfig *config = access->table->config;
    /* A deletion has only its key. */
    const KafkaPart *preferred = decoder->is_upsert ? &config->key : NULL;
    PartDecoder value = choose_fields(&decoder->arena, access, &config->value, preferred);
    for (size_t i = 0; i < access->metadata_count; i++) {
        if (access->metadata[i] >= KAFKA_METADATA_COUNT) {
            ARENA_PUSH(&decoder->arena, &decoder->value_metadata,
                       access->metadata[i] - KAFKA_METADATA_COUNT);
        }
    }
    if (decoder->value_metadata.count == 0) {
        return open_part(value, &config->value);
    }
    value.self = value.type->open_with_metadata(
        config->value.format.format, config->value.format.config, value.wanted,
        decoder->value_metadata.items, decoder->value_metadata.count);
    return value;
}

KafkaDecoder *kafka_decoder_open(const TableAccess *access) {
    const KafkaConfig *config = access->table->config;
    KafkaDecoder *decoder = MEMORY_NEW(KafkaDecoder, 1);
    Arena *arena = &decoder->arena;
    decoder->access = access;
    decoder->is_upsert = access->table->changelog == CHANGELOG_UPSERTS;
    decoder->value = open_value(decoder);
    if (config->key.row != NULL) {
        const PartDecoder key =
            choose_fields(arena, access, &config->key, decoder->is_upsert ? NULL : &config->value);
        if (key.wanted->field_count > 0) {
            decoder->key = open_part(key, &config->key);
        }
    }
    return decoder;
}

void kafka_decoder_close(KafkaDecoder *decoder) {
    decoder->value.type->close(decoder->value.self);
    if (decoder->key.type != NULL) {
        decoder->key.type->close(decoder->key.self);
    }
    arena_free(&decoder->arena);
    free(decoder);
}

KafkaWanted kafka_decoder_wants(const KafkaDecoder *decoder) {
    const TableAccess *access = decoder->access;
    const KafkaConfig *config = access->table->config;
    return (KafkaWanted){
        .keys = decoder->key.type != NULL,
        .timestamps = kafka_metadata_is_used(access, KAFKA_METADATA_TIMESTAMP) ||
                      kafka_metadata_is_used(access, KAFKA_METADATA_TIMESTAMP_TYPE),
        .headers = kafka_metadata_is_used(access, KAFKA_METADATA_HEADERS) ||
                   kafka_metadata_is_used(access, KAFKA_METADATA_HEADER_LIST),
        .tombstones = decoder->is_upsert || kafka_part_is_nullable(&config->value),
    };
}

/* Decodes those of `parts` that are not null. The result's records count among all of them. */
static Decoded decode_present(const PartDecoder *decoder, Arena *arena, const Slice *parts,
                              size_t count) {
    Slice *present = ARENA_ARRAY(arena, Slice, count);
    uint32_t *records = ARENA_ARRAY(arena, uint32_t, count);
    size_t present_count = 0;
    for (size_t record = 0; record < count; record++) {
        present[present_count] = parts[record];
        records[present_count] = (uint32_t)record;
        present_count += parts[record].data != NULL;
    }
    Decoded decoded = {0};
    decoder->type->decode(decoder->self, arena, present, present_count, &decoded);
    uint32_t *record_of_row = ARENA_ARRAY(arena, uint32_t, decoded.batch.row_count);
    for (size_t row = 0; row < decoded.batch.row_count; row++) {
        record_of_row[row] = records[origin_record(&decoded.batch.origin, row)];
    }
    decoded.batch.origin.record_of_row = record_of_row;
    for (size_t i = 0; i < decoded.bad.count; i++) {
        decoded.bad.items[i].record = records[decoded.bad.items[i].record];
    }
    return decoded;
}

static void note_faults(const Decoded *decoded, const Losses *losses) {
    for (size_t i = 0; i < decoded->bad.count; i++) {
        losses->is_lost[decoded->bad.items[i].record] = true;
        losses->faults[decoded->bad.items[i].record] = &decoded->bad.items[i];
    }
}

/* For each record its row, or else the one after the last. */
static const uint32_t *rows_of_records(Arena *arena, const Batch *batch, const Slice *parts,
                                       size_t count, const Losses *losses) {
    const uint32_t no_row = (uint32_t)batch->row_count;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t record = 0; record < count; record++) {
        rows[record] = no_row;
    }
    for (uint32_t row = 0; row < no_row; row++) {
        const size_t record = origin_record(&batch->origin, row);
        if (rows[record] != no_row) {
            const BadRecord fault = {record, NULL, "it holds several rows"};
            losses->is_lost[record] = true;
            losses->faults[record] = arena_copy(arena, &fault, sizeof(fault));
        }
        rows[record] = row;
    }
    for (size_t record = 0; record < count; record++) {
        losses->is_lost[record] |= rows[record] == no_row && parts[record].data != NULL;
    }
    return rows;
}

/* Gives exactly one row per record, which is all NULL where the part is null or lost. */
static Decoded decode_one_each(const PartDecoder *decoder, Arena *arena, const Slice *parts,
                               size_t count, const Losses *losses) {
    const Decoded present = decode_present(decoder, arena, parts, count);
    note_faults(&present, losses);
    const uint32_t *rows = rows_of_records(arena, &present.batch, parts, count, losses);
    const size_t column_count = decoder->wanted->field_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, column_count);
    for (size_t i = 0; i < column_count; i++) {
        const Vector pieces[] = {present.batch.columns[i],
                                 vector_all_null(arena, decoder->wanted->fields[i].type, 1)};
        const Vector all = vector_concat(arena, pieces, (size_t[]){present.batch.row_count, 1}, 2);
        columns[i] = vector_gather(arena, &all, rows, count);
    }
    return (Decoded){{count, column_count, columns}, .ignored_count = present.ignored_count};
}

static Vector spread_over_rows(Arena *arena, Vector per_record, const Batch *batch) {
    const uint32_t *records = batch->origin.record_of_row;
    return records == NULL ? per_record
                           : vector_gather(arena, &per_record, records, batch->row_count);
}

static void add_key_columns(const KafkaDecoder *decoder, const KafkaRecords *records,
                            const Losses *losses, Decoded *decoded) {
    Arena *arena = records->arena;
    const Losses key_losses = {losses->is_lost,
                               ARENA_NEW(arena, const BadRecord *, records->count)};
    const Decoded keys =
        decode_one_each(&decoder->key, arena, records->keys, records->count, &key_losses);
    decoded->ignored_count += keys.ignored_count;
    for (size_t i = 0; i < keys.batch.column_count; i++) {
        decoded->batch.columns[decoder->key.columns[i]] =
            spread_over_rows(arena, keys.batch.columns[i], &decoded->batch);
    }
    for (size_t record = 0; record < records->count; record++) {
        if (key_losses.faults[record] != NULL) {
            BadRecord fault = *key_losses.faults[record];
            fault.reason = arena_printf(arena, "in the record's key: %s", fault.reason);
            losses->faults[record] = arena_copy(arena, &fault, sizeof(fault));
        }
    }
}

static void drop_lost(Arena *arena, const Losses *losses, size_t record_count, Decoded *decoded) {
    memset(&decoded->bad, 0, sizeof(decoded->bad));
    for (size_t record = 0; record < record_count; record++) {
        if (losses->faults[record] != NULL) {
            ARENA_PUSH(arena, &decoded->bad, *losses->faults[record]);
        }
    }
    Batch *batch = &decoded->batch;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, batch->row_count);
    uint32_t *records = ARENA_ARRAY(arena, uint32_t, batch->row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        rows[kept_count] = (uint32_t)row;
        records[kept_count] = (uint32_t)origin_record(&batch->origin, row);
        kept_count += !losses->is_lost[records[kept_count]];
    }
    if (kept_count < batch->row_count) {
        *batch = batch_gather(arena, batch, rows, kept_count);
        batch->origin.record_of_row = records;
    }
}

/* Puts the value's columns in their places among all, and adds the metadata. */
static void lay_out_columns(const KafkaDecoder *decoder, const KafkaRecords *records,
                            Batch *batch) {
    const TableAccess *access = decoder->access;
    const size_t field_count = access->row->field_count;
    Vector *columns = ARENA_ARRAY(records->arena, Vector, field_count + access->metadata_count);
    for (size_t i = 0; i < decoder->value.wanted->field_count; i++) {
        columns[decoder->value.columns[i]] = batch->columns[i];
    }
    size_t next_of_value = decoder->value.wanted->field_count;
    for (size_t i = 0; i < access->metadata_count; i++) {
        if (access->metadata[i] >= KAFKA_METADATA_COUNT) {
            columns[field_count + i] = batch->columns[next_of_value++];
            continue;
        }
        const Vector per_record = kafka_metadata_read(records, (KafkaMetadata)access->metadata[i]);
        columns[field_count + i] = spread_over_rows(records->arena, per_record, batch);
    }
    *batch = batch_with_columns(batch, columns, field_count + access->metadata_count);
}

static void decode_values(const KafkaDecoder *decoder, const KafkaRecords *records,
                          Decoded *decoded) {
    const PartDecoder *value = &decoder->value;
    value->type->decode(value->self, records->arena, records->values, records->count, decoded);
}

static void mark_upserts(const KafkaRecords *records, Batch *batch) {
    uint8_t *changes = ARENA_ARRAY(records->arena, uint8_t, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        const bool has_value = records->values[origin_record(&batch->origin, row)].data != NULL;
        changes[row] = has_value ? CHANGE_UPDATE_AFTER : CHANGE_DELETE;
    }
    batch->changes = changes;
}

static void decode_and_join(const KafkaDecoder *decoder, const KafkaRecords *records,
                            Decoded *decoded) {
    Arena *arena = records->arena;
    const Losses losses = {arena_zeroed(arena, records->count),
                           ARENA_NEW(arena, const BadRecord *, records->count)};
    if (records->has_tombstones) {
        *decoded =
            decode_one_each(&decoder->value, arena, records->values, records->count, &losses);
    } else {
        decode_values(decoder, records, decoded);
        note_faults(decoded, &losses);
    }
    lay_out_columns(decoder, records, &decoded->batch);
    if (decoder->key.type != NULL) {
        add_key_columns(decoder, records, &losses, decoded);
    }
    drop_lost(arena, &losses, records->count, decoded);
}

static void decode_records(const KafkaDecoder *decoder, const KafkaRecords *records,
                           Decoded *decoded) {
    if (records->has_tombstones || decoder->key.type != NULL) {
        decode_and_join(decoder, records, decoded);
    } else {
        decode_values(decoder, records, decoded);
        lay_out_columns(decoder, records, &decoded->batch);
    }
    if (decoder->is_upsert) {
        mark_upserts(records, &decoded->batch);
    }
}

static bool is_too_long(const KafkaRecords *records, size_t record) {
    return records->values[record].length > RECORD_MOST_BYTES ||
           (records->keys != NULL && records->keys[record].length > RECORD_MOST_BYTES);
}

bool kafka_decoder_prepare(KafkaDecoder *decoder, const KafkaRecords *records, Error *error) {
    const PartDecoder *key = &decoder->key;
    const PartDecoder *value = &decoder->value;
    const size_t count = records->count - is_too_long(records, records->count - 1);
    TRY(key->type == NULL || decoder_prepare(key->type, key->self, records->keys, count, error));
    return decoder_prepare(value->type, value->self, records->values, count, error);
}

void kafka_decoder_decode(KafkaDecoder *decoder, const KafkaRecords *records, Decoded *decoded) {
    /* A record that is too long has ended the cursor's read, so it is the last. */
    KafkaRecords fitting = *records;
    fitting.count -= is_too_long(records, records->count - 1);
    if (fitting.count > 0) {
        decode_records(decoder, &fitting, decoded);
    }
    if (fitting.count < records->count) {
        decoded_add_too_long(decoded, records->arena, records->values, fitting.count);
    }
    decoded->batch.origin.offsets = records->offsets;
    decoded->batch.origin.records = records->values;
}
