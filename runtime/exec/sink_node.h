/* The node that writes a table: one sink for the job, and a writer on each worker. */
#pragma once
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/exec/job.h"
#include "runtime/exec/operator.h"
#include "runtime/io/sink.h"
#include "runtime/metrics/meters.h"

typedef struct SinkRun {
    const Node *node;
    const SinkType *type;
    const char *name; /* The same from run to run, and its own among the job's sinks. */
    uint64_t key;     /* The name's hash, for outbox entries. */
    SinkContext context;
    void *sink;
    RefusedRows refused;
    Stopwatch *commit; /* Runs while a checkpoint waits for the sink. */
} SinkRun;

bool node_is_sink(const Node *node);
/* Among the sinks of its location, from 1. */
size_t sink_node_number(Arena *arena, const Graph *graph, const Node *node);

/* Close it even after a failure. It must stay where it is. */
MUST_CHECK bool sink_run_open(SinkRun *run, Arena *arena, const Graph *graph, const Node *node,
                              const JobOptions *job, Committer *committer, NodeMeters *meters,
                              const Patience *patience, Error *error);
void sink_run_close(SinkRun *run);
/* `last` is the last checkpoint that counts, and may have an empty outbox. */
MUST_CHECK bool sink_run_recover(const SinkRun *run, const Checkpoint *last, bool is_left_behind,
                                 Error *error);
/* See SinkType for these two. The second adds to the checkpoint's outbox. */
MUST_CHECK bool sink_run_take_up(const SinkRun *run, const Checkpoint *last, Error *error);
void sink_run_seal(const SinkRun *run, Arena *arena, Checkpoint *checkpoint);
/* Each calls the sink for its entries of the outbox. */
MUST_CHECK bool sink_run_prepare(const SinkRun *run, const Checkpoint *checkpoint, Error *error);
MUST_CHECK bool sink_run_publish(const SinkRun *run, const Checkpoint *checkpoint, Error *error);

/* These two are for a worker's operator. See SinkType. */
MUST_CHECK bool sink_node_cut(Operator *self, bool is_last, Buffer *outbox, Error *error);
int64_t sink_node_next_cut_ms(const Operator *self);
