/* Computes the calls for a batch of rows. The operator says where each row stands, and lists what
 * happens to the frames: rows enter, rows leave, and results are due. Each call then goes through
 * that list, and copies its accumulator whenever a result is due. The copies finish together.
 *
 * A row's "operands" are a stored format. Per call, they have a varint of the length of its encoded
 * arguments plus one and then those, or the varint 0 if the row does not count for it. */
#pragma once
#include "operators/aggregate/call_values.h"
#include "operators/over/plan.h"

/* All zeroes is one that is not open. */
typedef struct Frames {
    Operator *owner;
    const OverPlan *plan;
    CallValues *values; /* Per call of the aggregator; only those of held calls are open. */
    size_t value_count;
    Buffer scratch;
    Pool pool; /* For the partitions' queues and candidates. */
} Frames;

void frames_open(Frames *frames, Operator *owner);
void frames_start(Frames *frames);
/* Call it once per step. */
void frames_sweep(Frames *frames);
void frames_close(Frames *frames);
/* Drops the values of these partitions' held calls. */
void frames_forget(Frames *frames, Arena *arena, const KeyBatch *partitions);
/* Enters a row that was in the frame at the checkpoint into a record's sliding extremes. */
void frames_restore_row(Frames *frames, void *record, Slice operands);
/* Frees a record's accumulators and sliding extremes. */
void frames_release_record(Frames *frames, void *record);

typedef enum FrameEventKind {
    FRAME_LEAVE = -1,
    FRAME_RESULT,
    FRAME_ENTER,
} FrameEventKind;

typedef struct FrameEvent {
    FrameEventKind kind;
    uint32_t row;   /* The one whose result is due, or else any of the partition. */
    Slice operands; /* Of the row that enters or leaves. */
} FrameEvent;

/* Within its partition, from 1. The last two are needed only for calls that look ahead. */
typedef struct RowStanding {
    int64_t number;
    int64_t rank;
    int64_t dense_rank;
    int64_t last_peer;
    int64_t partition_size;
} RowStanding;

typedef struct FrameWork {
    Arena *arena;
    const Batch *batch; /* The input's columns. */
    KeyBatch partitions;
    const Slice *operands;
    /* The operator fills in the rest. */
    void **records; /* Per row, the accumulators of its partition. */
    RowStanding *standings;
    Slice **lagged; /* Per LAG call, then per row: that row's operands, or all zeroes for none. */
    LIST(FrameEvent) events;
    /* For frames_run(): where the runs of rows end within which no result is followed by a change
     * to its partition. Such a run is applied at once, and its results are copied afterwards. */
    LIST(uint32_t) run_ends;
} FrameWork;

FrameWork frames_begin(Frames *frames, Arena *arena, const Batch *batch, KeyBatch partitions);

static inline void frame_work_add(FrameWork *work, FrameEventKind kind, size_t row,
                                  Slice operands) {
    ARENA_PUSH(work->arena, &work->events, (FrameEvent){kind, (uint32_t)row, operands});
}

typedef struct FrameResults {
    Batch batch; /* The operator's output. It borrows from the work. */
    CallFailures failures;
    void **copies;
} FrameResults;

/* Call frames_end() afterwards, even if this fails. */
MUST_CHECK bool frames_run(Frames *frames, FrameWork *work, FrameResults *results, Error *error);
/* Reports a row for which a call has no result. */
MUST_CHECK bool frames_reject(Frames *frames, const FrameResults *results, size_t row, Arena *arena,
                              Error *error);
void frames_end(Frames *frames, const FrameResults *results);
