#include "connectors/kafka/encoder.h"

#include "connectors/kafka/metadata.h"
#include "connectors/kafka/topic_filter.h"
#include "runtime/base/wire.h"
#include "runtime/io/encoded_rows.h"

#include <inttypes.h>

struct KafkaEncoder {
    const TableAccess *access;
    const KafkaConfig *config;
    Arena arena; /* For one batch. */
    void *key_encoder;
    void *value_encoder;
    KafkaTopicFilter *filter; /* Made when a row first names its topic. */
    size_t most_record_bytes;
    Refusals refusals; /* In the arena, by row. */
};

/* A batch's keys or its values. */
typedef struct EncodedPart {
    EncodedRows rows;
    const uint8_t *nulls;
} EncodedPart;

/* A batch's metadata columns. Each is NULL if it is not written. */
typedef struct Envelopes {
    const Vector *topics;
    const Vector *timestamps;
    const Vector *headers;
    const Vector *header_pair; /* Their names, and their values. */
} Envelopes;

bool kafka_encoder_check(const TableAccess *access, Error *error) {
    const Table *table = access->table;
    const KafkaConfig *config = table->config;
    if (config->topics.count != 1 && !kafka_metadata_is_used(access, KAFKA_METADATA_TOPIC)) {
        error_at(error, table->position, "a sink with several topics needs each row's topic");
        return error_hint(error, "Add the column `topic` STRING METADATA.");
    }
    if (kafka_metadata_is_used(access, KAFKA_METADATA_HEADERS) &&
        kafka_metadata_is_used(access, KAFKA_METADATA_HEADER_LIST)) {
        error_at(error, table->position, "'headers' and 'header-list' cannot both be written");
        return error_hint(error, "Declare one of the two columns VIRTUAL.");
    }
    return true;
}

static void *open_part(const KafkaPart *part) {
    return part->row == NULL ? NULL
                             : part->format.format->encoder->open(
                                   part->format.format, part->format.config, part->row, "");
}

KafkaEncoder *kafka_encoder_open(const TableAccess *access, size_t most_record_bytes) {
    const KafkaConfig *config = access->table->config;
    KafkaEncoder *encoder = MEMORY_NEW(KafkaEncoder, 1);
    *encoder = (KafkaEncoder){access, config, .key_encoder = open_part(&config->key),
                              .value_encoder = open_part(&config->value),
                              .most_record_bytes = most_record_bytes};
    return encoder;
}

void kafka_encoder_close(KafkaEncoder *encoder) {
    if (encoder->config->key.row != NULL) {
        encoder->config->key.format.format->encoder->close(encoder->key_encoder);
    }
    encoder->config->value.format.format->encoder->close(encoder->value_encoder);
    kafka_topic_filter_destroy(encoder->filter);
    arena_free(&encoder->arena);
    free(encoder);
}

static bool encode_part(Arena *arena, const KafkaPart *part, void *part_encoder, const Batch *batch,
                        Buffer *output, EncodedPart *encoded, Error *error) {
    Vector *columns = ARENA_ARRAY(arena, Vector, part->row->field_count);
    for (size_t i = 0; i < part->row->field_count; i++) {
        columns[i] = batch->columns[part->columns[i]];
    }
    encoded->nulls = kafka_part_is_nullable(part) ? columns[0].nulls : NULL;
    /* An empty key or value differs from a null one only in having an address. */
    buffer_reserve(output, 1);
    const Batch projected = batch_with_columns(batch, columns, part->row->field_count);
    return encode_rows(part->format.format, part_encoder, arena, &projected, output, &encoded->rows,
                       error);
}

static const Vector *metadata_of(const TableAccess *access, const Batch *batch,
                                 KafkaMetadata field) {
    size_t column = 0;
    return kafka_metadata_column(access, field, &column) ? &batch->columns[column] : NULL;
}

static Envelopes envelopes_of(const KafkaEncoder *encoder, const Batch *batch) {
    const TableAccess *access = encoder->access;
    const Vector *map = metadata_of(access, batch, KAFKA_METADATA_HEADERS);
    const Vector *list = metadata_of(access, batch, KAFKA_METADATA_HEADER_LIST);
    Envelopes envelopes = {.timestamps = metadata_of(access, batch, KAFKA_METADATA_TIMESTAMP)};
    if (encoder->config->topics.count != 1) {
        envelopes.topics = metadata_of(access, batch, KAFKA_METADATA_TOPIC);
    }
    if (map != NULL || list != NULL) {
        envelopes.headers = map != NULL ? map : list;
        envelopes.header_pair = map != NULL ? map->children : list->children[0].children;
    }
    return envelopes;
}

/* These two return why Kafka would not take the row, or NULL. */
static const char *put_topic(KafkaEncoder *encoder, const Vector *topics, size_t row,
                             Buffer *output) {
    if (vector_is_null(topics, row)) {
        return "a row has NULL for its topic";
    }
    const Slice topic = topics->strings[row];
    const bool is_known =
        row > 0 && encoder->refusals.count == 0 && slice_equal(topic, topics->strings[row - 1]);
    if (!is_known && !kafka_topic_filter_accepts(encoder->filter, topic)) {
        return arena_printf(
            &encoder->arena, "a row is for the topic \"%.*s\", which '%s' rules out",
            SLICE_SHOWN(topic), encoder->config->topic_pattern != NULL ? "topic-pattern" : "topic");
    }
    wire_put_slice(output, topic);
    return NULL;
}

static const char *put_timestamp(Arena *arena, const Vector *timestamps, size_t row,
                                 Buffer *output) {
    const bool is_given = timestamps != NULL && !vector_is_null(timestamps, row);
    /* Kafka has no negative timestamps, and librdkafka would take 0 for the present time. */
    if (is_given && timestamps->ints[row] <= 0) {
        return arena_printf(arena,
                            "a record's timestamp must be after the start of 1970, not %" PRId64
                            " ms from it",
                            timestamps->ints[row]);
    }
    wire_put_varint(output, is_given ? (uint64_t)timestamps->ints[row] : 0);
    return NULL;
}

/* As in Flink, a header whose name is NULL is left out. */
static void put_headers(const Envelopes *envelopes, size_t row, Buffer *output) {
    if (envelopes->headers == NULL || vector_is_null(envelopes->headers, row)) {
        wire_put_varint(output, 0);
        return;
    }
    const ListRange range = envelopes->headers->lists[row];
    const Vector *names = &envelopes->header_pair[0];
    const Vector *values = &envelopes->header_pair[1];
    size_t count = 0;
    for (size_t i = range.start; i < range.start + range.length; i++) {
        count += !vector_is_null(names, i);
    }
    wire_put_varint(output, count);
    for (size_t i = range.start; i < range.start + range.length; i++) {
        if (!vector_is_null(names, i)) {
            wire_put_slice(output, names->strings[i]);
            wire_put_varint(output, !vector_is_null(values, i));
            wire_put_slice(output, vector_is_null(values, i) ? SLICE("") : values->strings[i]);
        }
    }
}

/* Returns the size of the row's headers. */
static size_t put_envelope(KafkaEncoder *encoder, const Envelopes *envelopes, size_t row,
                           Buffer *output) {
    const char *fault =
        envelopes->topics == NULL ? NULL : put_topic(encoder, envelopes->topics, row, output);
    if (fault == NULL) {
        fault = put_timestamp(&encoder->arena, envelopes->timestamps, row, output);
    }
    if (fault != NULL) {
        ARENA_PUSH(&encoder->arena, &encoder->refusals, (Refusal){row, fault});
    }
    const size_t length_before = output->length;
    put_headers(envelopes, row, output);
    return envelopes->headers == NULL ? 0 : output->length - length_before;
}

/* Each row is refused once, for the first reason that is found. */
static void refuse(KafkaEncoder *encoder, Refusal refusal) {
    Refusals *refusals = &encoder->refusals;
    if (refusals->count == 0 || refusals->items[refusals->count - 1].row != refusal.row) {
        ARENA_PUSH(&encoder->arena, refusals, refusal);
    }
}

static void refuse_for_size(KafkaEncoder *encoder, const Envelopes *envelopes, size_t row,
                            size_t bytes) {
    const Slice topic = envelopes->topics != NULL ? envelopes->topics->strings[row]
                                                  : slice_of(encoder->config->topics.items[0]);
    const char *reason =
        arena_printf(&encoder->arena,
                     "a record of %zu bytes for topic \"%.*s\" is larger than the %zu that "
                     "'properties.max.request.size' and the topic's max.message.bytes allow",
                     bytes, SLICE_SHOWN(topic), encoder->most_record_bytes);
    refuse(encoder, (Refusal){row, reason, .is_too_large = true});
}

static void address_parcel(const KafkaConfig *config, KafkaParcel *parcel) {
    if (config->topics.count == 1) {
        buffer_append_text(&parcel->topic, config->topics.items[0]);
    }
    if (config->partitioner == KAFKA_PARTITIONER_FIXED) {
        parcel->routing = KAFKA_ROUTING_BY_WORKER;
    } else {
        parcel->routing = config->key.row != NULL ? KAFKA_ROUTING_BY_KEY : KAFKA_ROUTING_IN_TURN;
    }
}

static bool is_present(const EncodedPart *part, size_t row) {
    return part->rows.ends != NULL && (part->nulls == NULL || !part->nulls[row]);
}

/* Adds every row, and notes those that Kafka would not take. */
static bool encode_all(KafkaEncoder *encoder, const Batch *batch, KafkaParcel *parcel,
                       Error *error) {
    const KafkaConfig *config = encoder->config;
    Arena *arena = &encoder->arena;
    size_t bytes_before = parcel->keys.length + parcel->values.length;
    EncodedPart keys = {0};
    EncodedPart values = {0};
    TRY(config->key.row == NULL ||
        encode_part(arena, &config->key, encoder->key_encoder, batch, &parcel->keys, &keys, error));
    TRY(encode_part(arena, &config->value, encoder->value_encoder, batch, &parcel->values, &values,
                    error));
    const Envelopes envelopes = envelopes_of(encoder, batch);
    const bool has_envelopes =
        envelopes.topics != NULL || envelopes.timestamps != NULL || envelopes.headers != NULL;
    TRY(envelopes.topics == NULL || encoder->filter != NULL ||
        kafka_topic_filter_create(config, &encoder->filter, error));
    const bool is_upsert = encoder->access->table->changelog == CHANGELOG_UPSERTS;
    for (size_t row = 0; row < batch->row_count; row++) {
        const bool is_tombstone = is_upsert && !change_adds(batch_change(batch, row));
        const KafkaParcelRecord record = {keys.rows.ends == NULL ? 0 : keys.rows.ends[row],
                                          values.rows.ends[row], is_present(&keys, row),
                                          !is_tombstone && is_present(&values, row)};
        size_t bytes = record.key_end + record.value_end - bytes_before;
        bytes_before += bytes;
        bytes += has_envelopes ? put_envelope(encoder, &envelopes, row, &parcel->envelopes) : 0;
        const char *misfit = record.has_key ? encoded_misfit(&keys.rows, row) : NULL;
        if (misfit == NULL && record.has_value) {
            misfit = encoded_misfit(&values.rows, row);
        }
        if (UNLIKELY(misfit != NULL)) {
            refuse(encoder, (Refusal){row, misfit});
        }
        if (UNLIKELY(bytes > encoder->most_record_bytes) && !is_tombstone) {
            refuse_for_size(encoder, &envelopes, row, bytes);
        }
        LIST_PUSH(&parcel->records, record);
    }
    return true;
}

bool kafka_encoder_encode(KafkaEncoder *encoder, const Batch *batch, KafkaParcel *parcel,
                          Error *error) {
    arena_reset(&encoder->arena);
    encoder->refusals = (Refusals){0};
    if (parcel->topic.length == 0) {
        address_parcel(encoder->config, parcel);
    }
    const KafkaParcel before = *parcel;
    TRY(encode_all(encoder, batch, parcel, error));
    if (LIKELY(encoder->refusals.count == 0)) {
        return true;
    }
    parcel->records.count = before.records.count;
    parcel->keys.length = before.keys.length;
    parcel->values.length = before.values.length;
    parcel->envelopes.length = before.envelopes.length;
    uint8_t *is_refused = arena_zeroed(&encoder->arena, batch->row_count);
    for (size_t i = 0; i < encoder->refusals.count; i++) {
        is_refused[encoder->refusals.items[i].row] = true;
    }
    const Batch rest = batch_without(&encoder->arena, batch, is_refused);
    return rest.row_count == 0 || encode_all(encoder, &rest, parcel, error);
}

const Refusals *kafka_encoder_refusals(const KafkaEncoder *encoder) {
    return &encoder->refusals;
}
