#include "connectors/kafka/sender.h"

#include "runtime/base/thread.h"

/* Each of the two queues has a bound of its own. With a shared one, held parcels could shut out
 * those that the commit which they wait for needs. */
#define READY_MOST_BYTES (8 * MIB)
#define HELD_MOST_BYTES (32 * MIB)
#define SPARE_MOST_BYTES (16 * MIB)
#define PRODUCER_QUEUE_BYTES (16 * MIB)
#define PRODUCER_QUEUE_RECORDS 100000
/* The share of memory in which all that holds. With less, each part shrinks. */
#define AMPLE_BYTES (128 * MIB)

typedef struct Parcels {
    LIST(KafkaParcel *) list;
    size_t bytes;
} Parcels;

typedef enum Request {
    REQUEST_NONE,
    REQUEST_FLUSH,
    REQUEST_COMMIT,
} Request;

struct KafkaSender {
    KafkaProducer producer;
    Thread thread;
    atomic_bool is_cancelled;
    size_t queue_bytes;
    KafkaSizeLimits size_limits;
    Arena setup_arena;

    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    pthread_cond_t has_progressed;
    uint64_t open_checkpoint; /* Parcels of later ones are held. */
    Parcels ready;
    Parcels held;
    Parcels spare;
    Request request;
    size_t parcels_before_request; /* At the head of `ready`. */
    /* Of the commit that is asked for, or else of the latest. It borrows from `arena`, since the
     * thread may outlive its callers. */
    KafkaMarker marker;
    Arena arena;
    Error failure;
};

static void push_parcel(Parcels *parcels, KafkaParcel *parcel) {
    LIST_PUSH(&parcels->list, parcel);
    parcels->bytes += kafka_parcel_size(parcel);
}

static void free_parcels(Parcels *parcels) {
    for (size_t i = 0; i < parcels->list.count; i++) {
        kafka_parcel_destroy(parcels->list.items[i]);
    }
    free(parcels->list.items);
}

KafkaSender *kafka_sender_create(void) {
    KafkaSender *sender = MEMORY_NEW(KafkaSender, 1);
    pthread_mutex_init(&sender->mutex, NULL);
    pthread_cond_init(&sender->has_work, NULL);
    pthread_cond_init(&sender->has_progressed, NULL);
    return sender;
}

static bool has_transactions(const KafkaSender *sender) {
    return sender->producer.transactional_id != NULL;
}

/* `ample` is the amount for a sender with memory to spare. */
static size_t scaled(const KafkaSender *sender, size_t ample) {
    return MAX(ample * MIN(sender->queue_bytes, AMPLE_BYTES) / AMPLE_BYTES, 1);
}

static void add_default(Arena *arena, PropertyList *properties, const char *key, size_t value) {
    if (property_find(properties, key) == NULL) {
        kafka_properties_add_number(arena, properties, key, (int64_t)value);
    }
}

bool kafka_sender_connect(KafkaSender *sender, const KafkaSenderSetup *setup, Error *error) {
    Arena *arena = &sender->setup_arena;
    sender->queue_bytes = setup->queue_bytes;
    PropertyList properties = {0};
    kafka_properties_add_all(arena, &properties, setup->properties);
    TRY(kafka_size_limits_find(arena, setup->servers, setup->topics, &properties,
                               &sender->size_limits, error));
    /* This shrinks last, since all partitions' batches must fit in it, and each is a request. */
    add_default(arena, &properties, "queue.buffering.max.kbytes",
                MIN(setup->queue_bytes / 5 * 2, PRODUCER_QUEUE_BYTES) / KIB);
    add_default(arena, &properties, "queue.buffering.max.messages",
                scaled(sender, PRODUCER_QUEUE_RECORDS));
    TRY(kafka_producer_open(&sender->producer, setup->servers, &properties,
                            setup->commit_interval_ms, &sender->is_cancelled, error));
    sender->open_checkpoint = has_transactions(sender) ? 0 : UINT64_MAX;
    return true;
}

const KafkaSizeLimits *kafka_sender_size_limits(const KafkaSender *sender) {
    return &sender->size_limits;
}

/* Reusing a parcel's memory spares the page faults of a new one. */
static void recycle(KafkaSender *sender, KafkaParcel *parcel) {
    if (sender->spare.bytes + kafka_parcel_size(parcel) > scaled(sender, SPARE_MOST_BYTES)) {
        kafka_parcel_destroy(parcel);
        return;
    }
    kafka_parcel_clear(parcel);
    push_parcel(&sender->spare, parcel);
}

/* These two are entered and left with the mutex held, and release it while they work. */
static bool send_next_parcel(KafkaSender *sender, Error *error) {
    KafkaParcel *parcel = sender->ready.list.items[0];
    pthread_mutex_unlock(&sender->mutex);
    const bool succeeded =
        (!has_transactions(sender) || kafka_transaction_begin(&sender->producer, error)) &&
        kafka_producer_send(&sender->producer, parcel, error);
    pthread_mutex_lock(&sender->mutex);
    LIST_REMOVE(&sender->ready.list, 0);
    sender->ready.bytes -= kafka_parcel_size(parcel);
    sender->parcels_before_request -= sender->parcels_before_request > 0;
    recycle(sender, parcel);
    return succeeded;
}

static bool serve_request(KafkaSender *sender, Error *error) {
    const bool commits = sender->request == REQUEST_COMMIT;
    pthread_mutex_unlock(&sender->mutex);
    const bool succeeded = commits
                               ? kafka_transaction_commit(&sender->producer, &sender->marker, error)
                               : kafka_producer_flush(&sender->producer, error);
    pthread_mutex_lock(&sender->mutex);
    TRY(succeeded);
    if (commits) {
        sender->open_checkpoint = sender->marker.checkpoint + 1;
        const Parcels emptied = sender->ready;
        sender->ready = sender->held;
        sender->held = emptied;
    }
    sender->request = REQUEST_NONE;
    return true;
}

static void run(void *argument) {
    KafkaSender *sender = argument;
    Error error = {0};
    bool is_well = true;
    pthread_mutex_lock(&sender->mutex);
    while (is_well && !sender->is_cancelled) {
        if (sender->request != REQUEST_NONE && sender->parcels_before_request == 0) {
            is_well = serve_request(sender, &error);
        } else if (sender->ready.list.count > 0) {
            is_well = send_next_parcel(sender, &error);
        } else {
            pthread_cond_wait(&sender->has_work, &sender->mutex);
            continue;
        }
        if (!is_well) {
            sender->failure = error;
        }
        pthread_cond_broadcast(&sender->has_progressed);
    }
    const KafkaMarker latest = sender->marker;
    pthread_mutex_unlock(&sender->mutex);
    if (has_transactions(sender)) {
        kafka_transactions_finish(&sender->producer, &latest);
    }
}

bool kafka_sender_start(KafkaSender *sender, const KafkaNames *topics, Error *error) {
    if (sender->thread.is_running) {
        return true;
    }
    for (size_t i = 0; i < topics->count; i++) {
        TRY(kafka_producer_await_topic(&sender->producer, slice_of(topics->items[i]), error));
    }
    TRY(!has_transactions(sender) || kafka_transactions_start(&sender->producer, error));
    thread_start(&sender->thread, "weir-producer", run, sender);
    return true;
}

KafkaParcel *kafka_sender_new_parcel(KafkaSender *sender) {
    KafkaParcel *parcel = NULL;
    pthread_mutex_lock(&sender->mutex);
    if (sender->spare.list.count > 0) {
        parcel = sender->spare.list.items[--sender->spare.list.count];
        sender->spare.bytes -= kafka_parcel_size(parcel);
    }
    pthread_mutex_unlock(&sender->mutex);
    return parcel != NULL ? parcel : MEMORY_NEW(KafkaParcel, 1);
}

/* With the mutex held. */
static bool check_alive(const KafkaSender *sender, Error *error) {
    if (sender->is_cancelled) {
        return error_set(error, ERROR_CANCELLED, "the job is ending");
    }
    if (sender->failure.code != ERROR_NONE) {
        *error = sender->failure;
        return false;
    }
    return true;
}

/* The queue that the parcel belongs in, or NULL while that is full. */
static Parcels *queue_with_room(KafkaSender *sender, const KafkaParcel *parcel) {
    if (parcel->checkpoint > sender->open_checkpoint) {
        return sender->held.bytes < scaled(sender, HELD_MOST_BYTES) ? &sender->held : NULL;
    }
    return sender->ready.bytes < scaled(sender, READY_MOST_BYTES) ? &sender->ready : NULL;
}

bool kafka_sender_hand_over(KafkaSender *sender, KafkaParcel *parcel, Error *error) {
    Parcels *queue = NULL;
    pthread_mutex_lock(&sender->mutex);
    while (check_alive(sender, error) && (queue = queue_with_room(sender, parcel)) == NULL) {
        pthread_cond_wait(&sender->has_progressed, &sender->mutex);
    }
    if (queue != NULL) {
        push_parcel(queue, parcel);
        pthread_cond_signal(&sender->has_work);
    } else {
        kafka_parcel_destroy(parcel);
    }
    pthread_mutex_unlock(&sender->mutex);
    return queue != NULL;
}

static void keep_marker(KafkaSender *sender, const KafkaMarker *marker) {
    Arena *arena = &sender->arena;
    arena_reset(arena);
    sender->marker = *marker;
    sender->marker.group = arena_strdup(arena, marker->group);
    sender->marker.topics = (KafkaNames){0};
    for (size_t i = 0; i < marker->topics.count; i++) {
        ARENA_PUSH(arena, &sender->marker.topics, arena_strdup(arena, marker->topics.items[i]));
    }
}

/* `marker` is NULL for a flush. */
static bool ask_and_wait(KafkaSender *sender, const KafkaMarker *marker, Error *error) {
    pthread_mutex_lock(&sender->mutex);
    bool is_alive = check_alive(sender, error);
    if (is_alive && marker != NULL) {
        keep_marker(sender, marker);
    }
    if (is_alive) {
        sender->request = marker != NULL ? REQUEST_COMMIT : REQUEST_FLUSH;
        sender->parcels_before_request = sender->ready.list.count;
        pthread_cond_signal(&sender->has_work);
    }
    while (is_alive && sender->request != REQUEST_NONE) {
        pthread_cond_wait(&sender->has_progressed, &sender->mutex);
        is_alive = sender->request == REQUEST_NONE || check_alive(sender, error);
    }
    pthread_mutex_unlock(&sender->mutex);
    return is_alive;
}

bool kafka_sender_flush(KafkaSender *sender, Error *error) {
    return ask_and_wait(sender, NULL, error);
}

bool kafka_sender_commit(KafkaSender *sender, const KafkaMarker *marker, Error *error) {
    return ask_and_wait(sender, marker, error);
}

void kafka_sender_cancel(KafkaSender *sender) {
    pthread_mutex_lock(&sender->mutex);
    sender->is_cancelled = true;
    pthread_cond_signal(&sender->has_work);
    pthread_cond_broadcast(&sender->has_progressed);
    pthread_mutex_unlock(&sender->mutex);
}

void kafka_sender_destroy(KafkaSender *sender) {
    kafka_sender_cancel(sender);
    /* A commit cannot be interrupted, and in an outage it lasts until its transaction times out. */
    if (!thread_join_within(&sender->thread, KAFKA_CLOSE_PATIENCE_MS)) {
        return;
    }
    kafka_producer_close(&sender->producer);
    free_parcels(&sender->ready);
    free_parcels(&sender->held);
    free_parcels(&sender->spare);
    arena_free(&sender->arena);
    arena_free(&sender->setup_arena);
    pthread_cond_destroy(&sender->has_progressed);
    pthread_cond_destroy(&sender->has_work);
    pthread_mutex_destroy(&sender->mutex);
    free(sender);
}
