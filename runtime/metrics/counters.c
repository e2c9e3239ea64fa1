#include "runtime/metrics/counters.h"

const CounterInfo counter_infos[COUNTER_COUNT] = {
    [COUNTER_ROWS_IN] = {"rows_in", "Rows that the operator received."},
    [COUNTER_ROWS_OUT] = {"rows_out", "Rows that the operator emitted."},
    [COUNTER_BYTES_IN] = {"bytes_in", "Bytes that a source read, or the estimated size of the rows "
                                      "that another operator received."},
    [COUNTER_BYTES_OUT] = {"bytes_out", "Bytes that a sink wrote, or the estimated size of the "
                                        "rows that another operator emitted."},
    [COUNTER_RECORDS_READ] = {"records_read", "Records that the source read, good or bad.",
                              OPERATOR_SOURCE},
    [COUNTER_PARSE_FAILURES] = {"parse_failures", "Records that the source could not parse.",
                                OPERATOR_SOURCE},
    [COUNTER_DEAD_LETTERS] = {"dead_letters", "Records and rows sent to the dead-letter table."},
    [COUNTER_IGNORED_RECORDS] = {"ignored_records",
                                 "Records skipped or given NULLs under ignore-parse-errors.",
                                 OPERATOR_SOURCE},
    [COUNTER_LATE_ROWS] = {"late_rows", "Rows that came after their windows had closed."},
    [COUNTER_FUTURE_ROWS] = {"future_rows",
                             "Rows too far ahead of the clock to move the watermark.",
                             OPERATOR_WATERMARK},
    [COUNTER_NULL_ROWS_DROPPED] = {"null_rows_dropped",
                                   "Rows dropped for a NULL in a sink's NOT NULL column.",
                                   OPERATOR_SINK},
    [COUNTER_LOOKUP_HITS] = {"lookup_hits", "Rows whose key needed no request of its own.",
                             OPERATOR_LOOKUP},
    [COUNTER_LOOKUP_MISSES] = {"lookup_misses", "Keys that were asked of the store.",
                               OPERATOR_LOOKUP},
    [COUNTER_LOOKUP_REQUESTS] = {"lookup_requests",
                                 "Requests to the store, each for the missing keys of a batch.",
                                 OPERATOR_LOOKUP},
    [COUNTER_LOOKUP_RETRIES] = {"lookup_retries", "Requests to the store that were repeated.",
                                OPERATOR_LOOKUP},
};
