#include "connectors/kafka/producer.h"

#include "connectors/kafka/producer_failure.h"
#include "connectors/kafka/size_limits.h"
#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/base/wire.h"

#define QUEUE_FULL_PAUSE_MS 2
/* A broker thread spins while it has records that are due but must wait for the answer to their
 * partition's last request. So records are rarely due: those of a transaction, which nobody sees
 * before its commit anyway, linger until their batch is full, and a flush is a series of nudges. */
#define TRANSACTION_LINGER_MS 1000
#define LINGER_MS 20
#define NUDGE_MS 1
#define FLUSH_PAUSE_MS 4
/* So that a commit has only the last part of its transaction to wait for. */
#define NUDGES_PER_COMMIT_INTERVAL 4
/* A broker says at first that it does not know a topic which it has just begun to create. */
#define CREATION_PATIENCE_MS 4000
#define PARTITION_COUNT_AGE_MS 300000
#define DELIVERY_TIMEOUT_MS 120000

typedef struct Topic {
    rd_kafka_topic_t *handle;
    size_t partition_count;
    int64_t counted_at_ms;
    size_t turn;            /* Which partition records without a key go to. */
    uint64_t latest_parcel; /* The one that `turn` is for. */
} Topic;

static const Property default_properties[] = {
    /* The hash that Java's client uses, so that a key's records stay in their partition. */
    {"partitioner", "murmur2_random"},
    {"batch.size", "1000000"},
    {"batch.num.messages", "10000"},
};

static PropertyList producer_properties(Arena *arena, const PropertyList *given) {
    PropertyList list = {0};
    kafka_properties_add_all(
        arena, &list,
        &(PropertyList){(Property *)default_properties, COUNT_OF(default_properties)});
    kafka_properties_add_number(arena, &list, "message.max.bytes", KAFKA_DEFAULT_REQUEST_BYTES);
    if (kafka_properties_against_idempotence(given) == NULL) {
        kafka_properties_add(arena, &list, "enable.idempotence", "true");
    }
    kafka_properties_add_all(arena, &list, given);
    kafka_properties_add(arena, &list, "allow.auto.create.topics", "true");
    kafka_properties_add(arena, &list, "delivery.report.only.error", "true");

    /* A record that could never fit in the queue would wait for ever. */
    const int64_t record_kib = kafka_property_number(&list, "message.max.bytes", 0) / 1024 + 1;
    const int64_t queue_kib = kafka_property_number(&list, "queue.buffering.max.kbytes", 0);
    kafka_properties_add_number(arena, &list, "queue.buffering.max.kbytes",
                                MAX(queue_kib, record_kib));
    /* librdkafka does not let a record outlast its transaction, though Java's client does. */
    int64_t delivery_ms = kafka_property_number(&list, "delivery.timeout.ms", DELIVERY_TIMEOUT_MS);
    int64_t linger_ms = LINGER_MS;
    if (property_find(&list, "transactional.id") != NULL) {
        linger_ms = TRANSACTION_LINGER_MS;
        const int64_t transaction_ms = kafka_property_number(&list, "transaction.timeout.ms", 0);
        delivery_ms = kafka_property_number(&list, "delivery.timeout.ms", transaction_ms);
        delivery_ms = MIN(delivery_ms, transaction_ms);
    }
    kafka_properties_add_number(arena, &list, "delivery.timeout.ms", delivery_ms);
    if (property_find(given, "linger.ms") == NULL) {
        kafka_properties_add_number(arena, &list, "linger.ms", MIN(linger_ms, delivery_ms / 4));
    }
    return list;
}

static void measure_queue(KafkaProducer *producer, const PropertyList *properties) {
    const int64_t bytes =
        kafka_property_number(properties, "queue.buffering.max.kbytes", 0) * (int64_t)KIB;
    const int64_t records = kafka_property_number(properties, "queue.buffering.max.messages", 0);
    const int64_t batch_records = kafka_property_number(properties, "batch.num.messages", 0);
    producer->batch_bytes = kafka_property_number(properties, "batch.size", 0);
    producer->batches_in_full_queue =
        MIN(bytes / MAX(producer->batch_bytes, 1), records / MAX(batch_records, 1));
}

bool kafka_producer_open(KafkaProducer *producer, const char *servers,
                         const PropertyList *properties, int64_t commit_interval_ms,
                         const atomic_bool *is_cancelled, Error *error) {
    const char *id = kafka_property_text(properties, "transactional.id", NULL);
    *producer = (KafkaProducer){.is_cancelled = is_cancelled,
                                .topics = hash_table_new(sizeof(Topic)),
                                .transactional_id = id == NULL ? NULL : memory_strdup(id),
                                .commit_interval_ms = commit_interval_ms,
                                .transaction_timeout_ms =
                                    kafka_property_number(properties, "transaction.timeout.ms", 0)};
    Arena arena = {0};
    const PropertyList all = producer_properties(&arena, properties);
    measure_queue(producer, &all);
    const bool succeeded =
        kafka_client_create(KAFKA_PRODUCER, servers, &all, &producer->client, error);
    arena_free(&arena);
    return succeeded && kafka_client_connect(producer->client, error);
}

void kafka_producer_close(KafkaProducer *producer) {
    for (size_t i = 0; i < producer->topics.records.count; i++) {
        rd_kafka_topic_destroy(((Topic *)producer->topics.records.items[i])->handle);
    }
    hash_table_free(&producer->topics);
    kafka_client_destroy(producer->client);
    free(producer->messages.items);
    free(producer->transactional_id);
}

static rd_kafka_resp_err_t count_partitions(KafkaProducer *producer, Topic *topic, int timeout_ms) {
    const rd_kafka_resp_err_t code = kafka_client_count_partitions(
        producer->client, topic->handle, timeout_ms, &topic->partition_count);
    topic->counted_at_ms = clock_steady_ms();
    return code;
}

static bool await_partitions(KafkaProducer *producer, Topic *topic, Error *error) {
    const char *name = rd_kafka_topic_name(topic->handle);
    KafkaAttempts attempts = kafka_attempts(producer->client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = count_partitions(producer, topic, attempts.timeout_ms);
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
            clock_steady_ms() - attempts.started_ms > CREATION_PATIENCE_MS) {
            error_set(error, ERROR_REFUSED,
                      "the topic \"%s\" does not exist, and the broker does not create it", name);
            return error_hint(error, "Create it, or correct the option 'topic'.");
        }
    } while (kafka_attempt_again(&attempts, code));
    return code == 0 ||
           kafka_client_fail(producer->client, code, error, "write the topic \"%s\" to", name);
}

static bool find_topic(KafkaProducer *producer, Slice name, Topic **found, Error *error) {
    void *record = NULL;
    hash_table_upsert(&producer->topics, &(KeyBatch){1, &name, (uint64_t[]){hash_bytes(name)}},
                      &record);
    Topic *topic = record;
    *found = topic;
    if (topic->handle == NULL) {
        char *text = memory_printf("%.*s", (int)name.length, name.data);
        topic->handle = rd_kafka_topic_new(kafka_client_handle(producer->client), text, NULL);
        free(text);
    }
    return topic->partition_count > 0 || await_partitions(producer, topic, error);
}

bool kafka_producer_await_topic(KafkaProducer *producer, Slice name, Error *error) {
    Topic *topic = NULL;
    return find_topic(producer, name, &topic, error);
}

/* Naming the partition spares librdkafka several locks per record. */
static int32_t choose_partition(KafkaProducer *producer, Topic *topic, const KafkaParcel *parcel,
                                int64_t now_ms) {
    if (parcel->routing == KAFKA_ROUTING_BY_KEY) {
        return RD_KAFKA_PARTITION_UA;
    }
    if (now_ms - topic->counted_at_ms > PARTITION_COUNT_AGE_MS) {
        /* If this fails, the partitions that are known will do until the next time. */
        count_partitions(producer, topic, kafka_attempts(producer->client).timeout_ms);
    }
    if (parcel->routing == KAFKA_ROUTING_BY_WORKER) {
        return (int32_t)(parcel->worker_index % topic->partition_count);
    }
    if (topic->latest_parcel != producer->parcel_count) {
        topic->latest_parcel = producer->parcel_count;
        topic->turn++;
    }
    return (int32_t)(topic->turn % topic->partition_count);
}

static void unpack_records(KafkaProducer *producer, const KafkaParcel *parcel) {
    producer->messages.count = 0;
    size_t key_start = 0;
    size_t value_start = 0;
    for (size_t i = 0; i < parcel->records.count; i++) {
        const KafkaParcelRecord *record = &parcel->records.items[i];
        LIST_PUSH(&producer->messages,
                  (rd_kafka_message_t){
                      .payload = record->has_value ? parcel->values.data + value_start : NULL,
                      .len = record->has_value ? record->value_end - value_start : 0,
                      .key = record->has_key ? parcel->keys.data + key_start : NULL,
                      .key_len = record->has_key ? record->key_end - key_start : 0});
        key_start = record->key_end;
        value_start = record->value_end;
    }
}

static void nudge(KafkaProducer *producer) {
    rd_kafka_flush(kafka_client_handle(producer->client), NUDGE_MS);
    producer->nudged_at_ms = clock_steady_ms();
}

/* Whether a queue that has no room for this record must hold a full batch, which is sent unasked.
 * With many partitions the queue fills up before any of their batches does. */
static bool drains_by_itself(const KafkaProducer *producer, const rd_kafka_message_t *refused) {
    size_t partition_count = 0;
    for (size_t i = 0; i < producer->topics.records.count; i++) {
        partition_count += ((const Topic *)producer->topics.records.items[i])->partition_count;
    }
    return (int64_t)partition_count < producer->batches_in_full_queue &&
           (int64_t)refused->len <= producer->batch_bytes;
}

/* For a record that librdkafka has not taken. True if it is to be offered again. */
static bool await_room(KafkaProducer *producer, const Topic *topic,
                       const rd_kafka_message_t *message, Error *error) {
    if (message->err != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        const KafkaDeliveryFailure failure =
            kafka_describe_failure(message, rd_kafka_topic_name(topic->handle));
        return kafka_producer_fail_record(producer, &failure, error);
    }
    if (clock_steady_ms() - producer->nudged_at_ms >= LINGER_MS &&
        !drains_by_itself(producer, message)) {
        nudge(producer);
    } else {
        clock_sleep_ms(QUEUE_FULL_PAUSE_MS);
    }
    return kafka_producer_check(producer, error);
}

/* Once the queue is full librdkafka takes no later record of the call, so the order is kept. */
static bool send_plain(KafkaProducer *producer, const KafkaParcel *parcel, Error *error) {
    Topic *topic = NULL;
    TRY(find_topic(producer, buffer_slice(&parcel->topic), &topic, error));
    const int32_t partition = choose_partition(producer, topic, parcel, clock_steady_ms());
    rd_kafka_message_t *next = producer->messages.items;
    const rd_kafka_message_t *end = next + producer->messages.count;
    while (rd_kafka_produce_batch(topic->handle, partition, RD_KAFKA_MSG_F_COPY, next,
                                  (int)(end - next)) < end - next) {
        while (next->err == 0) {
            next++;
        }
        TRY(await_room(producer, topic, next, error));
    }
    return true;
}

/* NULL if the record has none. */
static rd_kafka_headers_t *read_headers(WireReader *envelope) {
    const size_t count = wire_get_varint(envelope);
    rd_kafka_headers_t *headers = count == 0 ? NULL : rd_kafka_headers_new(count);
    for (size_t i = 0; i < count; i++) {
        const Slice name = wire_get_slice(envelope);
        const bool has_value = wire_get_varint(envelope);
        const Slice value = wire_get_slice(envelope);
        rd_kafka_header_add(headers, name.data, (ssize_t)name.length, has_value ? value.data : NULL,
                            (ssize_t)value.length);
    }
    return headers;
}

static bool send_with_envelope(KafkaProducer *producer, const Topic *topic,
                               rd_kafka_message_t *message, WireReader *envelope, Error *error) {
    const int64_t timestamp = (int64_t)wire_get_varint(envelope);
    rd_kafka_headers_t *headers = read_headers(envelope);
    do {
        /* It takes over the headers only if it succeeds. */
        message->err = rd_kafka_producev(
            kafka_client_handle(producer->client), RD_KAFKA_V_RKT(topic->handle),
            RD_KAFKA_V_PARTITION(message->partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(message->key, message->key_len),
            RD_KAFKA_V_VALUE(message->payload, message->len), RD_KAFKA_V_TIMESTAMP(timestamp),
            RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    } while (message->err != 0 && await_room(producer, topic, message, error));
    if (message->err != 0 && headers != NULL) {
        rd_kafka_headers_destroy(headers);
    }
    return message->err == 0;
}

static bool send_one_by_one(KafkaProducer *producer, const KafkaParcel *parcel, Error *error) {
    const int64_t now_ms = clock_steady_ms();
    WireReader envelopes = {buffer_slice(&parcel->envelopes)};
    for (size_t i = 0; i < producer->messages.count; i++) {
        const Slice name =
            parcel->topic.length > 0 ? buffer_slice(&parcel->topic) : wire_get_slice(&envelopes);
        Topic *topic = NULL;
        TRY(find_topic(producer, name, &topic, error));
        rd_kafka_message_t *message = &producer->messages.items[i];
        message->partition = choose_partition(producer, topic, parcel, now_ms);
        TRY(send_with_envelope(producer, topic, message, &envelopes, error));
    }
    return true;
}

static void send_ahead_of_commit(KafkaProducer *producer) {
    const int64_t since_ms = MAX(producer->nudged_at_ms, producer->transaction_began_ms);
    const int64_t period_ms = producer->commit_interval_ms / NUDGES_PER_COMMIT_INTERVAL;
    if (producer->transaction_began_ms != 0 &&
        clock_steady_ms() - since_ms >= MAX(period_ms, LINGER_MS)) {
        nudge(producer);
    }
}

bool kafka_producer_send(KafkaProducer *producer, const KafkaParcel *parcel, Error *error) {
    TRY(kafka_producer_check(producer, error));
    producer->parcel_count++;
    unpack_records(producer, parcel);
    TRY(parcel->envelopes.length == 0 ? send_plain(producer, parcel, error)
                                      : send_one_by_one(producer, parcel, error));
    send_ahead_of_commit(producer);
    return true;
}

bool kafka_producer_flush(KafkaProducer *producer, Error *error) {
    while (rd_kafka_flush(kafka_client_handle(producer->client), NUDGE_MS) != 0) {
        TRY(kafka_producer_check(producer, error));
        clock_sleep_ms(FLUSH_PAUSE_MS);
    }
    return kafka_producer_check(producer, error);
}
