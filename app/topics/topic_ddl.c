#include "app/topics/topic_ddl.h"

#include "app/infer/ddl.h"
#include "runtime/base/clock.h"

/* Of each end of the topic. */
#define MOST_END_BYTES (32 * MIB)

/* Adds the values of the next records to their partitions' parts, and counts them off. */
static bool take_records(Arena *arena, KafkaBrowser *browser, int64_t most_ms, size_t *left_count,
                         Sample *sample, Error *error) {
    const int64_t until_ms = clock_after(clock_steady_ms(), most_ms);
    for (size_t bytes = 0; *left_count > 0 && bytes < MOST_END_BYTES;) {
        const KafkaRecord *record = NULL;
        TRY(kafka_browser_next(browser, until_ms, &record, error));
        if (record == NULL) {
            break;
        }
        if (record->value.data != NULL) {
            SamplePart *part = &sample->parts.items[record->partition];
            ARENA_PUSH(arena, &part->messages, arena_slice(arena, record->value));
            bytes += record->value.length;
            --*left_count;
        }
    }
    return true;
}

static int64_t unread_count(const KafkaBrowser *browser, size_t index) {
    const KafkaPlace place = kafka_browser_place(browser, index);
    return MAX(place.high - place.offset, 0);
}

/* Leaves about `count` offsets to be read, the same share of each partition. Returns whether that
 * passes over any. */
static bool skip_to_newest(KafkaBrowser *browser, size_t count) {
    const size_t place_count = kafka_browser_place_count(browser);
    int64_t total = 0;
    for (size_t i = 0; i < place_count; i++) {
        total += unread_count(browser, i);
    }
    TRY((size_t)total > count);
    for (size_t i = 0; i < place_count; i++) {
        const int64_t share = (int64_t)((Int128)unread_count(browser, i) * count / total);
        kafka_browser_seek(browser, i, kafka_browser_place(browser, i).high - share);
    }
    return true;
}

/* Both ends, since a topic's records change over time and the table must read them all. */
static bool read_sample(Arena *arena, KafkaBrowser *browser, TopicDdlRequest request,
                        Sample *sample, Error *error) {
    const size_t count = kafka_browser_place_count(browser);
    *sample = (Sample){{ARENA_NEW(arena, SamplePart, count), count, count}, .is_messages = true};
    for (size_t i = 0; i < count; i++) {
        kafka_browser_seek(browser, i, 0);
    }
    const size_t oldest_count = request.most_records - request.most_records / 2;
    size_t left_count = oldest_count;
    TRY(take_records(arena, browser, request.most_ms / 2, &left_count, sample, error));
    /* If size or time ended that half, about as many records fit the other. */
    left_count = left_count > 0 ? oldest_count - left_count : request.most_records / 2;
    sample->is_partial = skip_to_newest(browser, left_count);
    TRY(take_records(arena, browser, request.most_ms / 2, &left_count, sample, error));
    sample->is_partial |= !kafka_browser_is_at_end(browser);
    return true;
}

/* A partition without records would hold the watermark back for good. */
static void allow_for_idleness(Arena *arena, const Sample *sample, InferredTable *table) {
    bool has_empty_partition = false;
    for (size_t i = 0; i < sample->parts.count; i++) {
        has_empty_partition |= sample->parts.items[i].messages.count == 0;
    }
    if (has_empty_partition && table->time.column != NULL) {
        ARENA_PUSH(arena, &table->options, (Property){"scan.watermark.idle-timeout", "30 s"});
    }
}

static void add_notes(Arena *arena, const Buffer *new_variables, InferredTable *table) {
    if (table->time.column == NULL) {
        ARENA_PUSH(arena, &table->notes,
                   "Kafka's own timestamp can be a column: "
                   "`sent_at` TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL.");
    }
    if (new_variables->length > 0) {
        ARENA_PUSH(arena, &table->notes,
                   arena_printf(arena, "Secrets are left to variables. Set %s.",
                                arena_string(arena, buffer_slice(new_variables))));
    }
}

bool topic_ddl_write(Arena *arena, const TopicAccess *access, TopicDdlRequest request, Buffer *sql,
                     Error *error) {
    KafkaCluster cluster;
    KafkaBrowser *browser = NULL;
    Sample sample;
    TRY(topic_access_resolve(arena, access, &cluster, error));
    TRY(kafka_browser_open(&cluster, (KafkaBrowsing){request.topic, -1}, &browser, error));
    const bool was_read = read_sample(arena, browser, request, &sample, error);
    kafka_browser_close(browser);
    TRY(was_read);

    InferredTable table;
    if (!infer_table(arena, &sample, (InferRule){0}, &table, error)) {
        return error_context(error, "the topic \"%s\"", request.topic);
    }
    allow_for_idleness(arena, &sample, &table);
    Buffer new_variables = {0};
    const PropertyList options = topic_access_options(arena, access, request.topic, &new_variables);
    add_notes(arena, &new_variables, &table);
    buffer_free(&new_variables);
    ddl_write(sql, request.table_name, &table, &options);
    return true;
}
