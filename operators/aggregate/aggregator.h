/* The accumulators of several calls, side by side in one record per group. It knows nothing of
 * keys, windows or DISTINCT. An Aggregator lives in the plan, and threads share it. */
#pragma once
#include "operators/aggregate/function.h"

typedef struct Aggregator {
    LIST(BoundCall) calls; /* The first counts the group's rows, and has no column in the result. */
    size_t record_size;
    bool can_merge;
    bool has_held_calls;
    bool owns_memory;
} Aggregator;

/* Which records have no result. */
typedef struct CallFailures {
    const uint32_t *calls; /* Per record, the index of a call that has none, or 0. */
    const char **reasons;  /* Per record, if the call has said why. May be NULL. */
} CallFailures;

Aggregator aggregator_new(Arena *arena);
/* Decides whether a call over the columns of `input_row` is summarized. */
BoundCall call_bind(AggregateCall call, const Type *input_row, bool has_retractions);
/* The first call that cannot take a row back, or NULL. */
const AggregateCall *calls_find_add_only(const AggregateCall *calls, size_t count);
/* Fails if a plug-in among the calls cannot take the retractions, whose `cause` is a clause. */
MUST_CHECK bool calls_check_retractions(const AggregateCall *calls, size_t count, const char *cause,
                                        Error *error);
/* For the node that keeps the calls' accumulators. */
StateVersions calls_state_versions(Arena *arena, const AggregateCall *calls, size_t count);
/* Fills in the call's accumulator and offset. */
void aggregator_add_call(Aggregator *aggregator, Arena *arena, BoundCall call);

/* The weights of AccumulatorInput. */
const int8_t *call_weights(const AggregateCall *call, Arena *arena, const Batch *batch);
/* Each row's arguments, encoded together. */
const Slice *call_encode_args(const AggregateCall *call, Arena *arena, const Batch *batch);
/* Says why the call has no result. */
const char *call_failure(const AggregateCall *call, Arena *arena, const Type *input_row,
                         const CallFailures *failures, size_t row);
/* As SQL, for `weir explain`. */
void call_describe(const AggregateCall *call, const Type *input_row, Buffer *text);
/* Adds row i of `args` to a held call's accumulator in records[i]. */
void call_feed(const BoundCall *call, Arena *arena, const Vector *args, void *const *records,
               size_t count);

/* Records that have seen no row. */
void **aggregator_new_records(const Aggregator *aggregator, Arena *arena, size_t count);
/* Applies row i to records[i], for the calls that read this input and are not held. */
void aggregator_update(const Aggregator *aggregator, Arena *arena, size_t input, const Batch *batch,
                       void *const *records);
void aggregator_merge(const Aggregator *aggregator, void *const *into, void *const *from,
                      size_t count);
/* A record as it travels to another worker: its bytes in memory, and then the stored form of what
 * they point to. The result may borrow from the record. */
Slice aggregator_pack(const Aggregator *aggregator, Arena *arena, const void *record,
                      Buffer *scratch);
/* Merges packed[i], which has seen rows of this input only, into records[i]. */
void aggregator_merge_packed(const Aggregator *aggregator, Arena *arena, size_t input,
                             const Slice *packed, void *const *records, size_t count);
/* Fills one of `results` per call but the first; they may borrow from the records. */
CallFailures aggregator_finish(const Aggregator *aggregator, Arena *arena, void *const *records,
                               size_t count, Vector *results);
/* Whether retractions have undone all additions. */
bool aggregator_is_empty(const Aggregator *aggregator, const void *record);

/* These three fit a StateCodec whose context is the Aggregator. */
void aggregator_encode(void *aggregator, const void *record, Buffer *bytes);
void aggregator_decode(void *aggregator, WireReader *bytes, void *record);
void aggregator_release(void *aggregator, void *record);
void aggregator_release_all(const Aggregator *aggregator, void *const *records, size_t count);

/* Has the CPU fetch all of a record. GCC drops a call that only prefetches, unless it is inlined.
 */
ALWAYS_INLINE void record_prefetch(const void *record, size_t size) {
    const size_t cache_line_bytes = 64;
    for (size_t at = 0; at < size; at += cache_line_bytes) {
        __builtin_prefetch((const char *)record + at);
    }
    __builtin_prefetch((const char *)record + size);
}

/* Negative while retractions are ahead of the rows that they retract. */
static inline int64_t aggregator_row_count(const void *record) {
    return *(const int64_t *)record;
}

static inline void aggregator_count_rows(void *record, int64_t more) {
    *(int64_t *)record += more;
}
