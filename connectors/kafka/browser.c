#include "connectors/kafka/browser_parts.h"
#include "connectors/kafka/topic_filter.h"
#include "runtime/base/clock.h"

#include <inttypes.h>

#define POLL_RECORDS 1024
#define RESPONSE_BYTES (4 * MIB)
/* What the queues of all partitions may hold, and the range of one's share. */
#define QUEUED_BYTES (16 * MIB)
#define MOST_SHARE_BYTES (2 * MIB)
#define LEAST_SHARE_BYTES (16 * KIB)
/* A request for partitions that have nothing new holds up those that have. */
#define FETCH_WAIT_MS 10
#define NAP_MS 50
/* A backlog from which nothing comes for this long counts as out of reach. */
#define STALL_MS 30000

void kafka_page_add(KafkaPage *page, const KafkaRecord *record) {
    KafkaRecord copy = *record;
    copy.key = record->key.data == NULL ? record->key : arena_slice(&page->bytes, record->key);
    copy.value =
        record->value.data == NULL ? record->value : arena_slice(&page->bytes, record->value);
    LIST_PUSH(&page->records, copy);
}

void kafka_page_free(KafkaPage *page) {
    free(page->records.items);
    arena_free(&page->bytes);
    *page = (KafkaPage){0};
}

static bool open_lane(KafkaBrowser *browser, bool is_hurried, size_t partition_count,
                      Error *error) {
    const size_t even_share = MAX(QUEUED_BYTES / partition_count, LEAST_SHARE_BYTES);
    const int64_t share = (int64_t)MIN(even_share, MOST_SHARE_BYTES);
    const KafkaLaneManner manner = {RESPONSE_BYTES, share, share, FETCH_WAIT_MS, POLL_RECORDS};
    kafka_lane_destroy(browser->lane);
    browser->lane = NULL;
    TRY(kafka_lane_create(&browser->config, manner, &browser->waker, &browser->lane, error));
    if (is_hurried) {
        kafka_client_hurry(kafka_lane_client(browser->lane));
    }
    return kafka_lane_learn(browser->lane, &browser->config.topics, error);
}

static bool count_partitions(KafkaBrowser *browser, size_t *count, Error *error) {
    KafkaClient *client = kafka_lane_client(browser->lane);
    const char *name = browser->browsing.topic;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka_client_handle(client), name, NULL);
    KafkaAttempts attempts = kafka_attempts(client);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = kafka_client_count_partitions(client, topic, attempts.timeout_ms, count);
    } while (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
             kafka_attempt_again(&attempts, code));
    rd_kafka_topic_destroy(topic);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        return error_set(error, ERROR_IO, "the topic \"%s\" does not exist in Kafka at %s", name,
                         browser->config.servers);
    }
    return code == 0 || kafka_client_fail(client, code, error, "read the topic \"%s\" from", name);
}

static bool choose_partitions(KafkaBrowser *browser, size_t count, Error *error) {
    const KafkaBrowsing *browsing = &browser->browsing;
    if (browsing->partition >= (int64_t)count) {
        return error_set(error, ERROR_SQL,
                         "the topic \"%s\" has no partition %" PRId64 ": its last is %zu",
                         browsing->topic, browsing->partition, count - 1);
    }
    for (int32_t number = 0; number < (int32_t)count; number++) {
        if (browsing->partition < 0 || browsing->partition == number) {
            ARENA_PUSH(&browser->arena, &browser->partitions,
                       (KafkaPartition){browsing->topic, number});
        }
    }
    return true;
}

static bool find_partitions(KafkaBrowser *browser, const KafkaCluster *cluster, Error *error) {
    KafkaPartitions *partitions = &browser->partitions;
    TRY(kafka_cluster_config(&browser->arena, cluster, &browser->config, error));
    ARENA_PUSH(&browser->arena, &browser->config.topics, browser->browsing.topic);
    size_t count = 0;
    TRY(open_lane(browser, cluster->is_hurried, 1, error));
    TRY(count_partitions(browser, &count, error) && choose_partitions(browser, count, error));
    /* A lane's sizes are fixed, and the first was made before the partitions were known. */
    TRY(partitions->count <= QUEUED_BYTES / MOST_SHARE_BYTES ||
        open_lane(browser, cluster->is_hurried, partitions->count, error));
    return kafka_partitions_measure(kafka_lane_client(browser->lane), partitions, error);
}

bool kafka_browser_open(const KafkaCluster *cluster, KafkaBrowsing browsing, KafkaBrowser **browser,
                        Error *error) {
    if (!kafka_topic_name_is_legal(slice_of(browsing.topic))) {
        error_set(error, ERROR_SQL, "that is not the name of a topic");
        return error_hint(error, "A name has up to 249 letters, digits, dots, _ and -.");
    }
    KafkaBrowser *opened = MEMORY_NEW(KafkaBrowser, 1);
    opened->browsing = browsing;
    opened->browsing.topic = arena_strdup(&opened->arena, browsing.topic);
    opened->waker = WAKER_INITIALIZER;
    if (!find_partitions(opened, cluster, error)) {
        kafka_browser_close(opened);
        return false;
    }
    opened->strands = ARENA_NEW(&opened->arena, KafkaStrand, opened->partitions.count);
    for (size_t i = 0; i < opened->partitions.count; i++) {
        opened->strands[i] = (KafkaStrand){opened, &opened->partitions.items[i]};
        kafka_browser_seek(opened, i, opened->partitions.items[i].high);
    }
    *browser = opened;
    return true;
}

void kafka_browser_close(KafkaBrowser *browser) {
    if (browser == NULL) {
        return;
    }
    for (size_t i = 0; browser->strands != NULL && i < browser->partitions.count; i++) {
        kafka_tap_stop(&browser->strands[i].tap);
        kafka_page_free(&browser->strands[i].found);
    }
    kafka_lane_destroy(browser->lane);
    arena_free(&browser->arena);
    free(browser);
}

static const KafkaRecord *waiting_record(const KafkaStrand *strand) {
    const KafkaPage *found = &strand->found;
    return strand->given_count < found->records.count ? &found->records.items[strand->given_count]
                                                      : NULL;
}

size_t kafka_browser_place_count(const KafkaBrowser *browser) {
    return browser->partitions.count;
}

KafkaPlace kafka_browser_place(const KafkaBrowser *browser, size_t index) {
    const KafkaStrand *strand = &browser->strands[index];
    const KafkaRecord *waiting = waiting_record(strand);
    return (KafkaPlace){strand->partition->number, strand->partition->low, strand->partition->high,
                        waiting != NULL ? waiting->offset : strand->position};
}

static void forget_found(KafkaStrand *strand) {
    strand->found.records.count = 0;
    strand->given_count = 0;
    arena_reset(&strand->found.bytes);
}

void kafka_strand_aim(KafkaStrand *strand, int64_t start, int64_t end, bool goes_on) {
    kafka_tap_stop(&strand->tap);
    forget_found(strand);
    strand->position = MAX(start, strand->partition->low);
    strand->end = end;
    strand->goes_on = goes_on;
    strand->earliest_ms = TIME_NEVER;
    strand->latest_ms = INT64_MIN;
}

void kafka_browser_seek(KafkaBrowser *browser, size_t index, int64_t offset) {
    KafkaStrand *strand = &browser->strands[index];
    kafka_strand_aim(strand, offset, strand->partition->high, browser->browsing.follows);
}

bool kafka_browser_seek_time(KafkaBrowser *browser, int64_t time_ms, Error *error) {
    KafkaConfig config = browser->config;
    /* Kafka gives negative times other meanings. */
    config.start = (KafkaBound){KAFKA_BOUND_TIMESTAMP, .timestamp_ms = MAX(time_ms, 0)};
    TRY(kafka_partitions_bound(kafka_lane_client(browser->lane), &config, true,
                               &browser->partitions, error));
    for (size_t i = 0; i < browser->partitions.count; i++) {
        kafka_browser_seek(browser, i, browser->partitions.items[i].start);
    }
    return true;
}

static void take_notice(KafkaStrand *strand, const rd_kafka_message_t *message) {
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        strand->position = MAX(strand->position, message->offset);
    } else if (!kafka_error_may_pass(message->err)) {
        error_set(&strand->browser->failure, ERROR_REFUSED,
                  "cannot read partition %" PRId32 " of the topic \"%s\" at offset %" PRId64 ": %s",
                  strand->partition->number, strand->partition->topic, strand->position,
                  rd_kafka_message_errstr(message));
    }
}

static void take_record(KafkaStrand *strand, const rd_kafka_message_t *message) {
    KafkaBrowser *browser = strand->browser;
    const KafkaBrowsing *browsing = &browser->browsing;
    KafkaRecord record = {message->partition,
                          message->offset,
                          rd_kafka_message_timestamp(message, NULL),
                          {message->key, message->key_len},
                          {message->payload, message->len}};
    browser->scanned_count++;
    strand->latest_ms = record.timestamp_ms;
    strand->earliest_ms =
        strand->earliest_ms == TIME_NEVER ? record.timestamp_ms : strand->earliest_ms;
    bool is_wanted = true;
    if (browsing->test != NULL &&
        (!browsing->test(browsing->test_context, &record, &is_wanted, &browser->failure) ||
         !is_wanted)) {
        return;
    }
    if (browsing->most_bytes > 0) {
        record.key.length = MIN(record.key.length, browsing->most_bytes);
        record.value.length = MIN(record.value.length, browsing->most_bytes);
    }
    kafka_page_add(&strand->found, &record);
}

static void visit_message(rd_kafka_message_t *message, void *context) {
    KafkaStrand *strand = context;
    if (UNLIKELY(strand->browser->failure.code != ERROR_NONE)) {
        return;
    }
    if (UNLIKELY(message->err != 0)) {
        take_notice(strand, message);
    } else if (message->offset >= strand->position) {
        if (strand->goes_on || message->offset < strand->end) {
            take_record(strand, message);
        }
        strand->position = message->offset + 1;
    }
}

static bool has_backlog(const KafkaStrand *strand) {
    return strand->position < strand->end;
}

/* Only for a strand whose records have all been given. Returns whether anything came. */
static bool poll_strand(KafkaStrand *strand) {
    const int64_t start = strand->position;
    forget_found(strand);
    const bool has_entries = kafka_tap_poll(&strand->tap, visit_message, strand) > 0;
    if (has_entries && kafka_tap_queued(&strand->tap) < POLL_RECORDS) {
        kafka_tap_refill(&strand->tap);
    }
    /* The last offsets may be those of commit markers, which are not shown. */
    if (!has_entries && has_backlog(strand)) {
        const int64_t taken = kafka_tap_position(&strand->tap);
        strand->position = taken == strand->end ? taken : strand->position;
    }
    if (!has_backlog(strand) && !strand->goes_on) {
        strand->position = MAX(start, strand->end);
        kafka_tap_stop(&strand->tap);
    }
    return has_entries || strand->position != start;
}

static void start_taps(KafkaBrowser *browser) {
    for (size_t i = 0; i < browser->partitions.count; i++) {
        KafkaStrand *strand = &browser->strands[i];
        if (strand->tap.lane == NULL && (has_backlog(strand) || strand->goes_on)) {
            /* A broker refuses an offset that it has not reached. */
            kafka_tap_start(&strand->tap, browser->lane, strand->partition->topic,
                            strand->partition->number,
                            MIN(strand->position, strand->partition->high));
        }
    }
}

/* The strand that has, or may yet find in its backlog, the oldest record. NULL if there is none. */
static KafkaStrand *oldest_strand(const KafkaBrowser *browser) {
    KafkaStrand *oldest = NULL;
    int64_t oldest_ms = 0;
    for (size_t i = 0; i < browser->partitions.count; i++) {
        KafkaStrand *strand = &browser->strands[i];
        const KafkaRecord *waiting = waiting_record(strand);
        const int64_t time_ms = waiting != NULL ? waiting->timestamp_ms : strand->latest_ms;
        if ((waiting != NULL || has_backlog(strand)) && (oldest == NULL || time_ms < oldest_ms)) {
            oldest = strand;
            oldest_ms = time_ms;
        }
    }
    return oldest;
}

static bool poll_followed(KafkaBrowser *browser) {
    bool has_news = false;
    for (size_t i = 0; i < browser->partitions.count; i++) {
        has_news |= browser->strands[i].goes_on && poll_strand(&browser->strands[i]);
    }
    return has_news;
}

/* Polls the strand, or with NULL all that are followed, and waits a little if nothing has come. */
static bool read_on(KafkaBrowser *browser, KafkaStrand *strand, int64_t until_ms, Error *error) {
    start_taps(browser);
    const bool has_news = strand != NULL ? poll_strand(strand) : poll_followed(browser);
    if (browser->failure.code != ERROR_NONE) {
        *error = browser->failure;
        return false;
    }
    if (has_news) {
        return true;
    }
    const int64_t now_ms = clock_steady_ms();
    if (strand != NULL && !browser->browsing.follows &&
        now_ms > strand->tap.heard_at_ms + STALL_MS) {
        return kafka_client_fail(kafka_lane_client(browser->lane), RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 error, "read partition %" PRId32 " of the topic \"%s\" from",
                                 strand->partition->number, strand->partition->topic);
    }
    waker_wait(&browser->waker, MIN(until_ms, now_ms + NAP_MS));
    return true;
}

bool kafka_browser_next(KafkaBrowser *browser, int64_t until_ms, const KafkaRecord **record,
                        Error *error) {
    while (true) {
        KafkaStrand *strand = oldest_strand(browser);
        *record = strand == NULL ? NULL : waiting_record(strand);
        if (*record != NULL) {
            strand->given_count++;
            return true;
        }
        if (kafka_browser_is_at_end(browser) || clock_steady_ms() >= until_ms) {
            return true;
        }
        TRY(read_on(browser, strand, until_ms, error));
    }
}

bool kafka_browser_is_at_end(const KafkaBrowser *browser) {
    return !browser->strands[0].goes_on && oldest_strand(browser) == NULL;
}

int64_t kafka_browser_scanned_count(const KafkaBrowser *browser) {
    return browser->scanned_count;
}
