/* Holds inserted rows until the watermark, or processing time, has passed them, and then releases
 * them in order: by time, by any further columns, and by arrival. The rows of a key must all come
 * to one worker. */
#pragma once
#include "operators/ordered/waiting_rows.h"
#include "runtime/data/sort_key.h"
#include "runtime/exec/operator.h"

/* Part of a plan. The numbers are those of the input's columns. */
typedef struct OrderedSpec {
    const size_t *keys;
    size_t key_count;
    bool is_processing_time; /* A row's time is then that of the step in which it arrived. */
    size_t time_column;
    const SortKey *ties; /* They order rows of equal time. */
    size_t tie_count;
} OrderedSpec;

/* As SQL. State names contain this text, so keep it stable. */
void ordered_spec_write(const OrderedSpec *spec, const Type *input, Buffer *text);

/* Rows of equal time that are released together are never divided, so there may be more rows than
 * a batch usually has. All is borrowed for one call. */
typedef struct OrderedRows {
    /* The input's columns. A row that was kept though it came behind the watermark carries that
     * watermark, for the operators that follow. */
    Batch batch;
    const int64_t *times;
    KeyBatch keys;
    const Slice *encoded; /* Each row as from rows_encode(). */
    Arena *arena;         /* Scratch memory, reset after the call. */
} OrderedRows;

typedef struct OrderedCallbacks {
    MUST_CHECK bool (*release)(Operator *owner, const OrderedRows *rows, Error *error);
    /* Judges a row whose time the watermark has reached already. All rows that had been passed when
     * it arrived have been released by then. If it is kept, it waits for the watermark's next move.
     * `key` has one key. NULL if every such row is late. */
    bool (*is_late)(Operator *owner, const KeyBatch *key, int64_t time);
    /* For an owner whose other input may lag within a step: rows are released only as it ends. */
    bool releases_per_step;
} OrderedCallbacks;

/* A member of its operator. It may not move once it is open. */
typedef struct OrderedBuffer {
    Operator *owner;
    const OrderedSpec *spec;
    const Type *row;
    OrderedCallbacks callbacks;
    WaitingRows held;
    int64_t released_to; /* No row that is due at or before this is still held. */
    Arena arena;
} OrderedBuffer;

/* Call each of these from the operator's callback of the same name. `spec` is borrowed. */
void ordered_buffer_open(OrderedBuffer *buffer, Operator *owner, const OrderedSpec *spec,
                         OrderedCallbacks callbacks);
void ordered_buffer_start(OrderedBuffer *buffer);
/* Rejects the rows that are late or have no time. It releases rows only to call is_late(). */
MUST_CHECK bool ordered_buffer_process(OrderedBuffer *buffer, const Batch *batch, Error *error);
/* Releases what has been passed. In processing time it may bring `wake_at_ms` forward. */
MUST_CHECK bool ordered_buffer_end_step(OrderedBuffer *buffer, Error *error);
/* Accepts all zeroes. */
void ordered_buffer_close(OrderedBuffer *buffer);
