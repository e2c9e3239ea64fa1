/* Where a person asks a read of a topic to start. */
#pragma once
#include "connectors/kafka/browser.h"

typedef enum TopicStartKind {
    TOPIC_START_OFFSET, /* The same in every partition. */
    TOPIC_START_LATEST,
    TOPIC_START_TIME,
} TopicStartKind;

typedef struct TopicStart {
    TopicStartKind kind;
    int64_t value; /* The offset, or milliseconds since 1970. */
} TopicStart;

/* Takes earliest, latest, an age such as 10min, a date, a time, or seconds or milliseconds since
 * 1970. A time without Z or an offset is the machine's. */
MUST_CHECK bool topic_start_parse(Arena *arena, const char *since, TopicStart *start, Error *error);
MUST_CHECK bool topic_start_seek(KafkaBrowser *browser, TopicStart start, Error *error);
