/* From candidate pairs to joined rows. The operator probes with a batch of one side, and offers the
 * stored rows of the other side that have the right key, wherever it keeps them. They are gathered
 * into chunks of a batch's size, so that a large fan-out needs no large buffer. The rest of ON is
 * evaluated over each chunk, and the pairs that pass go back to the operator. */
#pragma once
#include "operators/expr/evaluator.h"
#include "operators/join/join.h"
#include "runtime/exec/operator.h"

typedef struct JoinPairs JoinPairs;

/* Takes the `count` pairs of a chunk, all of which match. It may not offer any. */
typedef bool (*TakePairs)(Operator *self, JoinPairs *pairs, Error *error);

struct JoinPairs {
    Operator *owner;
    const JoinSpec *spec;
    TakePairs take;
    Evaluator *condition;
    Arena arena; /* Reset for each chunk. */
    size_t capacity;

    Side side; /* Of the probing batch. */
    const Batch *probe;
    bool is_repeat; /* These pairs have been tried before, and any failure has been reported. */

    /* The chunk, in the order in which it was offered. */
    size_t count;
    uint32_t *probe_rows;
    Slice *stored;   /* The other side's row, for rows_decode(). */
    void **records;  /* The operator's own. */
    bool has_copies; /* They are a scan's, and all meet one probing row. */

    /* With a condition: the chunk as it was joined for that, and which of its rows have passed. */
    Batch tried;
    uint32_t *passed;
};

/* In open(). Borrows `spec`. */
void join_pairs_open(JoinPairs *pairs, Operator *owner, const JoinSpec *spec, TakePairs take);
/* Accepts all zeroes. */
void join_pairs_close(JoinPairs *pairs);

/* Borrows `probe` until the last join_pairs_flush(). */
static inline void join_pairs_begin(JoinPairs *pairs, Side side, const Batch *probe) {
    pairs->side = side;
    pairs->probe = probe;
}

/* Hands on what has been offered. Call it after the last pair. A pair on which the condition fails
 * is no match, and its probing row is reported with operator_reject(). */
MUST_CHECK bool join_pairs_flush(JoinPairs *pairs, Error *error);

/* `stored` must stay valid until the flush. */
MUST_CHECK static inline bool join_pairs_offer(JoinPairs *pairs, size_t probe_row, Slice stored,
                                               void *record, Error *error) {
    __builtin_prefetch(stored.data);
    pairs->probe_rows[pairs->count] = (uint32_t)probe_row;
    pairs->stored[pairs->count] = stored;
    pairs->records[pairs->count++] = record;
    return pairs->count < pairs->capacity || join_pairs_flush(pairs, error);
}

/* Offers some or all of the rows in one record of a scan, which has that key. */
typedef bool (*OfferCopy)(void *context, size_t probe_row, Slice key, void *record, Error *error);

/* Offers a probing row the partners that are on disk, a chunk at a time, and closes the scan. */
MUST_CHECK bool join_pairs_offer_scan(JoinPairs *pairs, size_t probe_row, StateScan scan,
                                      OfferCopy offer, void *context, Error *error);

/* For a TakePairs: the chunk as rows of the result, in the arena of `pairs`. They have the changes,
 * watermarks and origin of their probing rows. */
MUST_CHECK bool join_pairs_result(JoinPairs *pairs, Batch *result, Error *error);
/* Emits row i of `result` copies[i] times. */
MUST_CHECK bool join_emit_copies(Operator *self, const Batch *result, const int64_t *copies,
                                 Error *error);

/* Stored rows of one side as a batch, whose strings point into them. */
MUST_CHECK bool join_decode_rows(Arena *arena, const Node *node, Side side, const Slice *stored,
                                 size_t count, Batch *rows, Error *error);
/* Rows of one side as rows of the result, with NULL for the other side. `marks` is for
 * JOIN_TYPE_MARK, and may be NULL if all are false. */
Batch join_pad_rows(Arena *arena, const Node *node, const JoinSpec *spec, Side side,
                    const Batch *rows, uint8_t *marks);
