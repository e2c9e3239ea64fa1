/* What each operator counts, from the start of this run. */
#pragma once

typedef enum Counter {
    COUNTER_ROWS_IN,
    COUNTER_ROWS_OUT,
    COUNTER_BYTES_IN,
    COUNTER_BYTES_OUT,
    COUNTER_RECORDS_READ,
    COUNTER_PARSE_FAILURES,
    COUNTER_DEAD_LETTERS,
    COUNTER_IGNORED_RECORDS,
    COUNTER_LATE_ROWS,
    COUNTER_FUTURE_ROWS,
    COUNTER_NULL_ROWS_DROPPED,
    COUNTER_LOOKUP_HITS,
    COUNTER_LOOKUP_MISSES,
    COUNTER_LOOKUP_REQUESTS,
    COUNTER_LOOKUP_RETRIES,
    COUNTER_COUNT,
} Counter;

typedef enum OperatorRole {
    OPERATOR_ANY,
    OPERATOR_SOURCE,
    OPERATOR_WATERMARK,
    OPERATOR_EXCHANGE,
    OPERATOR_LOOKUP,
    OPERATOR_SINK,
} OperatorRole;

typedef struct CounterInfo {
    const char *name;
    const char *help;
    OperatorRole role; /* The operators for which it is reported even while it is 0. */
} CounterInfo;

extern const CounterInfo counter_infos[COUNTER_COUNT];
