/* Reads a topic for a person. It joins no group, commits no offset and creates no topic. Records
 * come in their order within a partition, and partitions are merged by timestamp. */
#pragma once
#include "runtime/base/patience.h"
#include "runtime/config/options.h"

#define KAFKA_NO_TIMESTAMP (-1)

typedef struct KafkaCluster {
    const char *servers;
    PropertyList properties; /* As a table's 'properties.*'. */
    bool is_hurried;         /* Gives up on a slow cluster within seconds. */
} KafkaCluster;

typedef struct KafkaTopic {
    const char *name;
    size_t partition_count;
} KafkaTopic;

typedef LIST(KafkaTopic) KafkaTopics;

/* By name, without Kafka's own. */
MUST_CHECK bool kafka_browse_topics(Arena *arena, const KafkaCluster *cluster, KafkaTopics *topics,
                                    Error *error);

typedef struct KafkaRecord {
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms;
    Slice key; /* `data` is NULL for a null key or value. */
    Slice value;
} KafkaRecord;

/* Says which records are wanted. Failing ends the read. */
typedef bool KafkaRecordTest(void *context, const KafkaRecord *record, bool *is_wanted,
                             Error *error);

typedef struct KafkaBrowsing {
    const char *topic;
    int64_t partition;     /* Negative for all. */
    KafkaRecordTest *test; /* NULL for all. */
    void *test_context;
    size_t most_bytes; /* Unless 0, keys and values are cut to this once they have been tested. */
    bool follows;      /* Reads on, past what the topic held at first. */
} KafkaBrowsing;

/* One partition. A read stands at `high` until it is moved. */
typedef struct KafkaPlace {
    int32_t partition;
    int64_t low; /* The ends when the browser was opened. */
    int64_t high;
    int64_t offset; /* Every wanted record before it has been given. */
} KafkaPlace;

typedef struct KafkaBrowser KafkaBrowser;

/* A topic that does not exist is an ERROR_IO. */
MUST_CHECK bool kafka_browser_open(const KafkaCluster *cluster, KafkaBrowsing browsing,
                                   KafkaBrowser **browser, Error *error);
/* Accepts NULL. */
void kafka_browser_close(KafkaBrowser *browser);

size_t kafka_browser_place_count(const KafkaBrowser *browser);
KafkaPlace kafka_browser_place(const KafkaBrowser *browser, size_t index);
/* An offset that has been deleted stands for the first that has not. */
void kafka_browser_seek(KafkaBrowser *browser, size_t index, int64_t offset);
/* In each partition, to the first record with this timestamp or a later one. */
MUST_CHECK bool kafka_browser_seek_time(KafkaBrowser *browser, int64_t time_ms, Error *error);

/* Gives NULL at the end, or once the steady clock has reached `until_ms`. The record is borrowed
 * until the next call. */
MUST_CHECK bool kafka_browser_next(KafkaBrowser *browser, int64_t until_ms,
                                   const KafkaRecord **record, Error *error);
bool kafka_browser_is_at_end(const KafkaBrowser *browser);
/* How many records have been tested. */
int64_t kafka_browser_scanned_count(const KafkaBrowser *browser);

/* Its records lie in `bytes`. */
typedef struct KafkaPage {
    LIST(KafkaRecord) records;
    Arena bytes;
} KafkaPage;

void kafka_page_free(KafkaPage *page);

/* Searches backwards for the newest `count` wanted records, for as long as patience lasts, and adds
 * them to an empty page, oldest first. The read then stands at `high`. */
MUST_CHECK bool kafka_browser_newest(KafkaBrowser *browser, size_t count, const Patience *patience,
                                     KafkaPage *page, Error *error);
