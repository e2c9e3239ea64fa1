/* What is measured of one operator on one worker, beside its counters. */
#pragma once
#include "runtime/metrics/stopwatch.h"

typedef struct Meter {
    Stopwatch busy;
    Stopwatch blocked; /* A sink or a lookup runs it while it waits for its store. */
    /* The rest is read only while the workers meet. */
    uint64_t written_bytes; /* A sink adds what it has encoded. */
    int64_t disorder_ms;    /* The most by which a row was behind the watermark, in this step. */
    char padding[64];       /* Another worker's comes next, and may share no cache line. */
} Meter;
