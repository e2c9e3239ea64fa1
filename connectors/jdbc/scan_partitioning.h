/* Flink's 'scan.partition.*' options, which divide a scan into ranges of one column. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

typedef struct ScanPartitioning {
    const char *column; /* NULL if the scan is not divided. */
    int64_t count;
    const char *lower_text;
    const char *upper_text;

    /* Set by the check, which also makes `count` at least 1, and no more than there are values. */
    int64_t lower;
    int64_t upper;
} ScanPartitioning;

/* It ends just before the next begins, so that no fraction falls between them. */
typedef struct ScanRange {
    const char *name; /* Of its split. It changes with any of the options. */
    int64_t from;
    int64_t until;
    bool is_last; /* Then `until` is included. */
} ScanRange;

/* Refuses, with ERROR_SQL, options that are incomplete or make no sense. */
MUST_CHECK bool scan_partitioning_check(ScanPartitioning *partitioning, SqlPosition position,
                                        Error *error);
ScanRange scan_partitioning_range(const ScanPartitioning *partitioning, Arena *arena,
                                  int64_t index);
