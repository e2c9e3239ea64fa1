/* What an operator implements, and what the runtime does for it.
 *
 * Work goes in steps. In a step, batches are pushed down the graph through process(). Then each
 * operator's end_step() is called, after those of its inputs and after all their rows, from every
 * worker, have arrived. Between steps nothing is in flight, and checkpoints are cut there: whatever
 * an operator holds once end_step() returns must be in its state tables.
 *
 * An operator whose state may be cold (cold_state.h) can go through close(), open() and start()
 * again after any checkpoint. Its struct is zeroed then, but for the Operator at its head. */
#pragma once
#include "runtime/exec/graph.h"
#include "runtime/metrics/job_status.h"
#include "runtime/metrics/meter.h"
#include "runtime/state/state_set.h"
#include "runtime/state/table_layout.h"

/* The same on all workers. */
typedef struct Step {
    int64_t now_ms; /* Processing time. It never goes back. */
    /* The processing time up to which end_step() fires. It is behind `now_ms` only in a step that
     * reads nothing, while cold records that are due or expired are being dealt with. */
    int64_t timers_ms;
    uint64_t checkpoint;     /* The one that will hold this step's work. Not known in start(). */
    bool checkpoint_follows; /* Known in end_step(): one is cut right after this step. */
} Step;

typedef struct Worker Worker;

/* The first member of every operator's own struct. One worker's thread uses it. */
typedef struct Operator {
    const Node *node;
    const Settings *settings;
    const Step *step;
    Worker *worker;
    TableList tables; /* Those that it has opened. */
    /* Scratch memory. The runtime resets it before each process() and end_step(). */
    Arena arena;
    /* The least of the inputs' watermarks, over all workers. It moves just before end_step(), and
     * is WATERMARK_END once the inputs have ended. It is restored with the state. */
    int64_t watermark;
    /* Set it to have a step run, even without input, once processing time reaches this. The runtime
     * puts it back to TIME_NEVER before each end_step(). */
    int64_t wake_at_ms;
    uint64_t counters[COUNTER_COUNT];
    Meter *meter;
    int64_t evicted_gain; /* For operator_state_gain(). */
} Operator;

/* All callbacks but process() may be NULL. */
struct OperatorType {
    const char *name;
    size_t size; /* Of the operator's own struct, which starts zeroed. */
    /* One line for `weir explain`, without the name. */
    void (*describe)(const Node *node, Buffer *text);
    /* For `weir explain`, if there is state: what it holds and what bounds it. */
    void (*describe_state)(const Node *node, Buffer *text);
    /* For `weir state`: how to read the entries of one of its tables. */
    void (*describe_table)(const Node *node, const char *table, TableLayout *layout);
    /* Whether neither time nor a TTL frees its state, which then grows with the keys or rows. */
    bool (*has_unbounded_state)(const Node *node);

    /* Opens the state tables, which are still empty. */
    MUST_CHECK bool (*open)(Operator *self, Error *error);
    /* The tables have been loaded, if the job resumes: rebuild what is derived from them. For those
     * that may be cold, leave that to ColdRules.adopt. */
    MUST_CHECK bool (*start)(Operator *self, Error *error);
    /* A batch has from 1 to settings->batch_rows rows. */
    MUST_CHECK bool (*process)(Operator *self, size_t input, const Batch *batch, Error *error);
    /* Fires what the watermark closed, and emits the net change of each key. */
    MUST_CHECK bool (*end_step)(Operator *self, Error *error);
    /* Emits, as inserts, this worker's share of all that it has emitted and not retracted. It is
     * called in a run's first step, before any row, if an edit has given it a new consumer. */
    MUST_CHECK bool (*emit_result)(Operator *self, Error *error);
    /* Also after a failed open(). The state tables have been freed by then. */
    void (*close)(Operator *self);
};

/* How many rows are best handled together at present. It is at most settings->batch_rows. */
size_t operator_batch_rows(const Operator *self);
/* Hands a batch of any size to the node's consumers, which borrow it until this returns. */
MUST_CHECK bool operator_emit(Operator *self, const Batch *batch, Error *error);

/* In open() only. `name` tells the tables of one node apart. The runtime owns the table. */
StateTable *operator_open_table(Operator *self, const char *name, const StateCodec *codec,
                                void *codec_context);

/* state_table_gain() of all its tables, carried on through evictions. */
int64_t operator_state_gain(const Operator *self);

/* Whether exchanges send this key group's rows to this operator's worker. */
bool operator_owns_key_group(const Operator *self, uint16_t group);

bool operator_is_short_of_memory(const Operator *self);
/* Has a checkpoint follow this step or the next, and all operators evicted right after it. */
void operator_demand_eviction(Operator *self);

/* Reports a row that cannot be processed, which the caller then leaves out. It goes to the
 * dead-letter table, or without one this fails with a message that says where the row came from.
 * `field` may be NULL. */
MUST_CHECK bool operator_reject(Operator *self, const Batch *batch, size_t row, const char *field,
                                const char *reason, Error *error);
/* Reports a row that came too late, which the caller then leaves out. */
void operator_reject_late(Operator *self, const Batch *batch, size_t row);

/* The watermark by which a row is judged late. It is what Flink's operator would hold on receiving
 * the row, had the source emitted a watermark after every row. What it has closed may not have been
 * fired yet, since that waits for end_step(). */
static inline int64_t operator_row_watermark(const Operator *self, const Batch *batch, size_t row) {
    return batch->watermarks == NULL ? self->watermark
                                     : MAX(self->watermark, batch->watermarks[row]);
}
