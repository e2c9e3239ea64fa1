#include "connectors/kafka/committer.h"

#include "runtime/base/hash.h"

#include <inttypes.h>
#include <stdio.h>

#define LEAST_TIMEOUT_MS 60000
/* The most that a broker allows by default. */
#define MOST_TIMEOUT_MS 900000

typedef struct KafkaCommitter {
    Arena arena;
    const SinkContext *first;
    KafkaSender *sender;
    PropertyList properties; /* Of all the sinks. */
    KafkaNames topics;
    size_t queue_bytes;
    const char *own_identity; /* NULL for the job's committer. */
    /* Of the sinks that give the job its identity. */
    KafkaNames main_prefixes;
    KafkaNames main_topics;
    KafkaNames main_patterns;

    /* Set once all sinks have joined. */
    KafkaMarker marker;
    KafkaClient *early_reader; /* Does not wait for an open transaction. */
    KafkaClient *certain_reader;
    bool has_fenced;
} KafkaCommitter;

static const KafkaConfig *config_of(const SinkContext *context) {
    return context->access->table->config;
}

static uint64_t hash_names(uint64_t hash, KafkaNames *names) {
    kafka_names_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        hash = hash_more(hash, slice_of(names->items[i]));
    }
    return hash;
}

/* A prefix stays at the front, since access rules go by how ids begin. */
static const char *make_identity(KafkaCommitter *committer) {
    const SinkContext *context = committer->first;
    /* Tables for rejects may be added to a job that has crashed, so they cannot name it. */
    const uint64_t hash =
        context->takes_rejects
            ? context->main_sinks_hash
            : hash_names(hash_names(0, &committer->main_topics), &committer->main_patterns);
    kafka_names_sort(&committer->main_prefixes);
    if (committer->main_prefixes.count > 0) {
        return arena_printf(&committer->arena, "%s-weir-%zu", committer->main_prefixes.items[0],
                            context->job_number);
    }
    return arena_printf(&committer->arena, "weir-%s-%016" PRIx64 "-%zu", context->job_name, hash,
                        context->job_number);
}

static int64_t transaction_timeout_ms(const PropertyList *properties, const Settings *settings) {
    const int64_t ample_ms = 4 * MIN(settings->checkpoint_interval_ms, MOST_TIMEOUT_MS / 4);
    return kafka_property_number(properties, "transaction.timeout.ms",
                                 MAX(ample_ms, LEAST_TIMEOUT_MS));
}

static bool create_reader(KafkaCommitter *committer, const char *isolation_level,
                          KafkaClient **reader, Error *error) {
    Arena *arena = &committer->arena;
    PropertyList properties = {0};
    kafka_properties_add_all(arena, &properties, &committer->properties);
    kafka_properties_add(arena, &properties, "group.id", committer->marker.group);
    kafka_properties_add(arena, &properties, "enable.auto.commit", "false");
    kafka_properties_add(arena, &properties, "isolation.level", isolation_level);
    return kafka_client_create(KAFKA_CONSUMER, config_of(committer->first)->servers, &properties,
                               reader, error);
}

/* The three handles are made together, so that they find their coordinators side by side. */
static bool connect_once(KafkaCommitter *committer, Error *error) {
    if (committer->marker.group != NULL) {
        return true;
    }
    Arena *arena = &committer->arena;
    const char *identity =
        committer->own_identity != NULL ? committer->own_identity : make_identity(committer);
    committer->marker.group = arena_printf(arena, "%s-markers", identity);
    kafka_names_sort(&committer->main_topics);
    committer->marker.topics = committer->main_topics;
    /* Tables for rejects come and go, and here there are no others. */
    committer->marker.needs_each = committer->first->takes_rejects;
    TRY(create_reader(committer, "read_uncommitted", &committer->early_reader, error));
    TRY(create_reader(committer, "read_committed", &committer->certain_reader, error));

    PropertyList properties = {0};
    kafka_properties_add_all(arena, &properties, &committer->properties);
    kafka_names_sort(&committer->topics);
    kafka_properties_add(arena, &properties, "transactional.id", identity);
    kafka_properties_add_number(arena, &properties, "transaction.timeout.ms",
                                transaction_timeout_ms(&properties, committer->first->settings));
    const KafkaSenderSetup setup = {config_of(committer->first)->servers, &properties,
                                    committer->first->settings->checkpoint_interval_ms,
                                    &committer->topics, committer->queue_bytes};
    return kafka_sender_connect(committer->sender, &setup, error);
}

static bool read_marker(void *self, char marker[MARKER_BYTES], Error *error) {
    KafkaCommitter *committer = self;
    TRY(connect_once(committer, error));
    KafkaClient *reader =
        committer->has_fenced ? committer->certain_reader : committer->early_reader;
    TRY(kafka_marker_read(&committer->arena, reader, &committer->marker, error));
    memcpy(marker, committer->marker.text, MARKER_BYTES);
    return true;
}

static bool fence(void *self, Error *error) {
    KafkaCommitter *committer = self;
    /* Even a job that starts over must know where the marker can go, and what offset it has. */
    char marker[MARKER_BYTES];
    TRY(committer->marker.choice_count > 0 || read_marker(committer, marker, error));
    TRY(kafka_sender_start(committer->sender, &committer->topics, error));
    committer->has_fenced = true;
    return true;
}

static void close_readers(KafkaCommitter *committer) {
    kafka_client_destroy(committer->early_reader);
    kafka_client_destroy(committer->certain_reader);
    committer->early_reader = NULL;
    committer->certain_reader = NULL;
}

static bool commit(void *self, uint64_t checkpoint, const char *marker, Error *error) {
    KafkaCommitter *committer = self;
    /* Recovery is over once the job commits. */
    close_readers(committer);
    committer->marker.offset++;
    committer->marker.checkpoint = checkpoint;
    snprintf(committer->marker.text, MARKER_BYTES, "%s", marker);
    return kafka_sender_commit(committer->sender, &committer->marker, error);
}

static void cancel(void *self) {
    const KafkaCommitter *committer = self;
    kafka_sender_cancel(committer->sender);
}

static void close_committer(void *self) {
    KafkaCommitter *committer = self;
    kafka_sender_destroy(committer->sender);
    close_readers(committer);
    arena_free(&committer->arena);
    free(committer);
}

static const char *identity_of(void *self) {
    return make_identity(self);
}

static void *open_former(void *self, const char *identity) {
    const KafkaCommitter *committer = self;
    KafkaCommitter *former = MEMORY_NEW(KafkaCommitter, 1);
    *former = (KafkaCommitter){.first = committer->first,
                               .sender = kafka_sender_create(),
                               .properties = committer->properties,
                               .queue_bytes = committer->queue_bytes};
    former->own_identity = arena_strdup(&former->arena, identity);
    for (size_t i = 0; i < committer->main_topics.count; i++) {
        ARENA_PUSH(&former->arena, &former->main_topics, committer->main_topics.items[i]);
    }
    return former;
}

static const CommitterType committer_type = {
    .identity = identity_of,
    .open_former = open_former,
    .read_marker = read_marker,
    .fence = fence,
    .commit = commit,
    .cancel = cancel,
    .close = close_committer,
};

const char *kafka_committer_conflict(const KafkaConfig *first, const KafkaConfig *config) {
    if (strcmp(first->servers, config->servers) != 0) {
        return "bootstrap.servers";
    }
    return kafka_properties_conflict(&first->producer_properties, &config->producer_properties);
}

/* A transaction stays open for an interval, and then until its checkpoint has been written. */
static bool check_interval(const KafkaCommitter *committer, const SinkContext *context,
                           Error *error) {
    const int64_t interval_ms = context->settings->checkpoint_interval_ms;
    const int64_t timeout_ms = transaction_timeout_ms(&committer->properties, context->settings);
    if (interval_ms <= timeout_ms - timeout_ms / 5) {
        return true;
    }
    error_at(error, context->access->table->position,
             "a checkpoint interval of %" PRId64
             " ms does not fit the Kafka transaction timeout of "
             "%" PRId64 " ms",
             interval_ms, timeout_ms);
    return error_hint(error, "Keep 'execution.checkpointing.interval' within four fifths of "
                             "'properties.transaction.timeout.ms'.");
}

static void add_sink(KafkaCommitter *committer, const SinkContext *context) {
    Arena *arena = &committer->arena;
    const KafkaConfig *config = config_of(context);
    const bool is_main = !context->takes_rejects || committer->first->takes_rejects;
    kafka_properties_add_all(arena, &committer->properties, &config->producer_properties);
    committer->queue_bytes += context->queue_bytes;
    for (size_t i = 0; i < config->topics.count; i++) {
        ARENA_PUSH(arena, &committer->topics, config->topics.items[i]);
        if (is_main) {
            ARENA_PUSH(arena, &committer->main_topics, config->topics.items[i]);
        }
    }
    if (is_main && config->topic_pattern != NULL) {
        ARENA_PUSH(arena, &committer->main_patterns, config->topic_pattern);
    }
    if (is_main && config->transactional_id_prefix != NULL) {
        ARENA_PUSH(arena, &committer->main_prefixes, config->transactional_id_prefix);
    }
}

static Committer new_committer(const SinkContext *first) {
    KafkaCommitter *created = MEMORY_NEW(KafkaCommitter, 1);
    *created = (KafkaCommitter){.first = first, .sender = kafka_sender_create()};
    return (Committer){&committer_type, created};
}

bool kafka_committer_join(const SinkContext *context, KafkaSender **sender, Error *error) {
    Committer *shared = context->committer;
    *sender = NULL;
    if (shared->type == NULL) {
        *shared = new_committer(context);
    }
    KafkaCommitter *committer = shared->self;
    if (shared->type != &committer_type ||
        kafka_committer_conflict(config_of(committer->first), config_of(context)) != NULL) {
        return true;
    }
    add_sink(committer, context);
    *sender = committer->sender;
    return check_interval(committer, context, error);
}

Committer kafka_committer_create_own(const SinkContext *context, uint64_t instance_id,
                                     KafkaSender **sender) {
    const Committer own = new_committer(context);
    KafkaCommitter *committer = own.self;
    add_sink(committer, context);
    const char *prefix = config_of(context)->transactional_id_prefix;
    committer->own_identity =
        prefix != NULL ? arena_printf(&committer->arena, "%s-weir-%016" PRIx64, prefix, instance_id)
                       : arena_printf(&committer->arena, "weir-%s-%016" PRIx64, context->job_name,
                                      instance_id);
    *sender = committer->sender;
    return own;
}
