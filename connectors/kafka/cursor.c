#include "connectors/kafka/cursor.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"

#include <inttypes.h>
#include <stdio.h>

#define READ_MOST_BYTES (4 * MIB)
/* Counted per entry, so that the fetcher sees work in empty records and markers too. */
#define ENTRY_BYTES 16

/* A split's `check` is that of the last record that was read. A job that resumes fetches that
 * record again, as a witness that the topic is still the same, unless it lies further back than
 * this. */
#define CHECK_MOST_DISTANCE 10000
#define NO_WITNESS (-1)

/* After being out of touch for longer, a partition's silence counts from the start again: those who
 * write to it are likely to have been held up too. */
#define BRIEF_OUTAGE_MS 1000

struct KafkaCursor {
    Arena arena;
    const SourceContext *context;
    KafkaClient *client; /* Is asked about the partition only if reading it fails. */
    KafkaAuditedTopic *audited;
    KafkaPartition partition;
    KafkaFeed *feed;
    int64_t witness_offset; /* Of the record that `check` stands for, until it has been seen. */
    bool is_at_end;
    bool is_deleted;
    int64_t cut_off_at_ms;    /* When the outage under way was noticed. */
    int64_t unheard_until_ms; /* When the last long one ended. */
};

/* One read. */
typedef struct Visit {
    KafkaCursor *cursor;
    const Split *split;
    KafkaTap *tap;
    KafkaRecords *records;
    int64_t position;
    size_t shown_count;
    size_t bytes;
    bool meets_other_records;
    rd_kafka_resp_err_t code;
    char reason[256];
} Visit;

static int64_t witness_offset_of(const Split *split) {
    const uint64_t distance = ((uint64_t)split->position - split->check) & KAFKA_CHECK_OFFSET_MASK;
    const bool is_near = split->check != 0 && distance > 0 && distance <= CHECK_MOST_DISTANCE;
    return is_near ? split->position - (int64_t)distance : NO_WITNESS;
}

KafkaCursor *kafka_cursor_open(const SourceContext *context, KafkaAudit *audit,
                               KafkaFetcher *fetcher, const Split *split) {
    KafkaCursor *cursor = MEMORY_NEW(KafkaCursor, 1);
    cursor->context = context;
    cursor->client = kafka_audit_client(audit);
    cursor->partition = kafka_partition_of_split(&cursor->arena, split->name);
    cursor->feed = kafka_feed_open(fetcher, &cursor->partition, split->available > split->position);
    cursor->witness_offset = witness_offset_of(split);
    cursor->audited = kafka_audit_topic(audit, cursor->partition.topic);
    if (cursor->witness_offset != NO_WITNESS) {
        kafka_audit_note_read(
            cursor->audited,
            (KafkaWitness){cursor->partition.number, cursor->witness_offset, split->check});
    }
    return cursor;
}

void kafka_cursor_close(KafkaCursor *cursor) {
    kafka_feed_close(cursor->feed);
    arena_free(&cursor->arena);
    free(cursor);
}

static bool means_deleted(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
           code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
}

static void visit_notice(Visit *visit, const rd_kafka_message_t *message) {
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF && message->offset >= visit->position) {
        visit->position = message->offset;
        visit->cursor->is_at_end = true;
        visit->cursor->witness_offset = NO_WITNESS;
    } else if (means_deleted(message->err) || !kafka_error_may_pass(message->err)) {
        visit->code = message->err;
        snprintf(visit->reason, sizeof(visit->reason), "%s", rd_kafka_message_errstr(message));
        kafka_tap_interrupt(visit->tap);
    }
}

/* Compaction may have removed the witness, and then there is nothing to compare. */
static void visit_earlier_record(Visit *visit, const rd_kafka_message_t *message) {
    if (message->offset == visit->cursor->witness_offset &&
        kafka_record_check(message->offset, (Slice){message->payload, message->len}) !=
            visit->split->check) {
        visit->meets_other_records = true;
        kafka_tap_interrupt(visit->tap);
    }
}

static void visit_message(rd_kafka_message_t *message, void *context) {
    Visit *visit = context;
    visit->shown_count++;
    if (UNLIKELY(message->err != 0)) {
        visit_notice(visit, message);
        return;
    }
    if (UNLIKELY(message->offset < visit->position)) {
        visit_earlier_record(visit, message);
        return;
    }
    KafkaRecords *records = visit->records;
    visit->cursor->is_at_end = false;
    visit->position = message->offset + 1;
    visit->bytes += message->len + message->key_len;
    if (LIKELY(message->offset < visit->split->end)) {
        kafka_records_add(records, message);
    }
    if (UNLIKELY(records->count == records->capacity || visit->bytes >= READ_MOST_BYTES ||
                 visit->position >= visit->split->end)) {
        kafka_tap_interrupt(visit->tap);
    }
}

static bool has_failed(const Visit *visit) {
    return visit->code != 0 || visit->meets_other_records;
}

/* Nothing wakes the job for what is left in a queue, so a read goes on until it has either moved or
 * emptied the queue. Returns how many entries it took. */
static size_t poll_until_moved(Visit *visit) {
    size_t entry_count = 0;
    size_t taken = 0;
    do {
        visit->shown_count = 0;
        taken = kafka_tap_poll(visit->tap, visit_message, visit);
        entry_count += taken;
        if (taken > visit->shown_count && !has_failed(visit)) {
            const int64_t after_markers = kafka_tap_position(visit->tap);
            visit->position = MAX(visit->position, after_markers);
        }
    } while (taken > 0 && visit->position == visit->split->position && !has_failed(visit));
    return entry_count;
}

static bool fail_with_gap(const KafkaCursor *cursor, const Split *split, Error *error) {
    KafkaPartition now = cursor->partition;
    TRY(kafka_partitions_measure(cursor->client, &(KafkaPartitions){&now, 1}, error));
    if (split->position < now.low) {
        error_set(error, ERROR_DATA,
                  "the offsets %" PRId64 " to %" PRId64 " of %s were deleted before they were read",
                  split->position, now.low - 1, split->name);
    } else {
        error_set(error, ERROR_DATA,
                  "%s is to be read from offset %" PRId64 " but ends at %" PRId64
                  ": the topic may have been recreated or truncated",
                  split->name, split->position, now.high);
    }
    return error_hint(error, KAFKA_GAP_HINT);
}

/* Topics that match a pattern come and go. One that comes back is caught by its offsets. */
static bool survive_deletion(KafkaCursor *cursor, const Split *split, Error *error) {
    const KafkaConfig *config = cursor->context->access->table->config;
    if (config->topic_pattern == NULL || split->end != SPLIT_NO_END) {
        error_set(error, ERROR_DATA,
                  "the partition %s no longer exists, and was read up to offset %" PRId64,
                  split->name, split->position);
        return error_hint(error, KAFKA_GAP_HINT);
    }
    if (!cursor->is_deleted) {
        log_warning("the partition %s no longer exists, and was read up to offset %" PRId64,
                    split->name, split->position);
    }
    cursor->is_deleted = true;
    cursor->is_at_end = true;
    return true;
}

static bool judge_failure(const Visit *visit, const Split *split, KafkaYield *yield, Error *error) {
    KafkaCursor *cursor = visit->cursor;
    if (visit->meets_other_records) {
        const KafkaWitness witness = {cursor->partition.number, cursor->witness_offset};
        return kafka_witness_fail(cursor->partition.topic, witness, error);
    }
    if (visit->code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET &&
        cursor->witness_offset != NO_WITNESS) {
        /* The witness may have expired while the records after it have not. */
        cursor->witness_offset = NO_WITNESS;
        yield->spoils_tap = true;
        return true;
    }
    if (visit->code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
        visit->code == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        return fail_with_gap(cursor, split, error);
    }
    if (means_deleted(visit->code)) {
        return survive_deletion(cursor, split, error);
    }
    const ErrorCode kind = kafka_error_is_denial(visit->code) ? ERROR_REFUSED : ERROR_UNAVAILABLE;
    return error_set(error, kind, "cannot read %s at offset %" PRId64 ": %s", split->name,
                     split->position, visit->reason);
}

static void advance_split(const Visit *visit, Split *split) {
    const KafkaRecords *records = visit->records;
    if (visit->position > split->position) {
        visit->cursor->witness_offset = NO_WITNESS;
    }
    if (records->count > 0) {
        const size_t last = records->count - 1;
        split->check = kafka_record_check(records->offsets[last], records->values[last]);
        kafka_audit_note_read(
            visit->cursor->audited,
            (KafkaWitness){records->partition, records->offsets[last], split->check});
    }
    split->position = MIN(visit->position, split->end);
    split->is_finished = split->position == split->end;
}

/* The high watermark counts open transactions, so only the broker's notice of the end can say that
 * a reader of committed records has caught up. */
static void update_available(const Visit *visit, size_t entry_count, Split *split) {
    if (visit->cursor->is_at_end) {
        split->available = split->position;
    } else if (entry_count > 0) {
        const int64_t high_watermark = kafka_tap_high_watermark(visit->tap);
        split->available = MIN(MAX(split->available, high_watermark), split->end);
    }
    split->available = MAX(split->available, split->position);
}

/* A partition whose broker is away only seems silent. The broker tells a running tap of the end but
 * once, so it takes a new tap to learn that the partition is indeed still there. */
static void review_contact(const Visit *visit, Split *split, KafkaYield *yield) {
    KafkaCursor *cursor = visit->cursor;
    const int64_t now_ms = clock_steady_ms();
    if (split->unheard_until_ms == TIME_NEVER) {
        if (cursor->is_at_end || visit->records->count > 0) {
            if (now_ms - cursor->cut_off_at_ms > BRIEF_OUTAGE_MS) {
                cursor->unheard_until_ms = now_ms;
            }
            split->unheard_until_ms = cursor->unheard_until_ms;
        }
    } else if (yield->entry_count == 0 && split->position == split->available &&
               !cursor->is_deleted && kafka_tap_was_cut_off(visit->tap)) {
        cursor->is_at_end = false;
        cursor->cut_off_at_ms = now_ms;
        split->unheard_until_ms = TIME_NEVER;
        yield->spoils_tap = true;
    }
}

static bool read_tap(Visit *visit, Split *split, KafkaYield *yield, Error *error) {
    yield->entry_count = poll_until_moved(visit);
    visit->records->byte_count = visit->bytes;
    yield->bytes = visit->bytes + yield->entry_count * ENTRY_BYTES;
    advance_split(visit, split);
    TRY(!has_failed(visit) || judge_failure(visit, split, yield, error));
    update_available(visit, yield->entry_count, split);
    if (visit->cursor->context->may_idle) {
        review_contact(visit, split, yield);
    }
    yield->lag = split->available - split->position;
    yield->is_at_end = visit->cursor->is_at_end;
    return true;
}

bool kafka_cursor_read(KafkaCursor *cursor, Split *split, KafkaRecords *records, Error *error) {
    records->topic = cursor->partition.topic;
    records->partition = cursor->partition.number;
    const int64_t offset =
        cursor->witness_offset == NO_WITNESS ? split->position : cursor->witness_offset;
    bool was_emptied = false;
    Visit visit = {cursor, split, kafka_feed_borrow(cursor->feed, offset, &was_emptied), records,
                   split->position};
    if (was_emptied) {
        /* It must not pass for silent until those records have been fetched again. */
        cursor->is_at_end = false;
        split->available = MAX(split->available, split->position + 1);
    }
    KafkaYield yield = {0};
    const bool succeeded = visit.tap == NULL || read_tap(&visit, split, &yield, error);
    split->ready_at_ms = kafka_feed_return(cursor->feed, &yield);
    return succeeded;
}
