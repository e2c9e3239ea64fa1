/* When a partition is committed: Flink's sink.partition-commit.* and partition.time-extractor.*. */
#pragma once
#include "runtime/io/connector.h"
#include "runtime/types/date_pattern.h"

typedef enum CommitTrigger {
    TRIGGER_PROCESS_TIME,
    TRIGGER_PARTITION_TIME,
    TRIGGER_END_OF_INPUT, /* Not for users to name. */
} CommitTrigger;

/* Only the end of the input passes it. */
#define COMMIT_AT_END (INT64_MAX - 1)

typedef struct CommitRule {
    CommitTrigger trigger;
    int64_t delay_ms;
    const char *policies;
    const char *success_name;
    const char *zone_name;
    int extractor_kind;
    const char *time_pattern;
    const char *time_formatter;

    /* Once the table is checked. */
    bool writes_success_file;
    const TimeZone *zone;
    const DatePattern *time_format; /* May be NULL. */
} CommitRule;

/* Refuses with ERROR_SQL, and derives the rest of the rule. */
MUST_CHECK bool commit_rule_check(Arena *arena, const Table *table, CommitRule *rule, Error *error);

/* What a partition's due time is measured against. It is committed once that is past it. */
int64_t commit_rule_progress(const CommitRule *rule, int64_t watermark, int64_t now_ms);
/* For the partition in `folder`, which got its first row at `opened_ms` by the wall clock. */
MUST_CHECK bool commit_rule_due(const CommitRule *rule, const Table *table, const char *folder,
                                int64_t opened_ms, int64_t *due, Error *error);
