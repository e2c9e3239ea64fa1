/* Has a last part in Kafka go on where the history ends, which says so in two columns. Each of the
 * topic's splits is moved past the highest offset that has been read for it, in the same step. So
 * the splits' positions are all the state that there is. */
#pragma once
#include "connectors/hybrid/hybrid.h"

#include <stdatomic.h>

/* Before the last part is bound: finds the two columns, if it is to follow them. */
void kafka_sequel_plan(Arena *arena, HybridConfig *config);
MUST_CHECK bool kafka_sequel_check(const Table *table, Error *error);

/* Start with `(KafkaSequel){config}`. */
typedef struct KafkaSequel {
    const HybridConfig *config;
    /* By partition: the offset after the highest that this run has read in the history, or 0. */
    LIST(_Atomic int64_t) next_offsets;
    atomic_bool has_read_offset;
} KafkaSequel;

void kafka_sequel_free(KafkaSequel *sequel);
/* From any worker, with a batch of the history whose columns are those of `row`. */
MUST_CHECK bool kafka_sequel_note(KafkaSequel *sequel, const Type *row, const Batch *batch,
                                  Error *error);
/* While no worker reads. `name` is Kafka's for the split. Each must be added before reading. */
void kafka_sequel_add_split(KafkaSequel *sequel, const char *name);
void kafka_sequel_move_split(const KafkaSequel *sequel, const char *name, Split *split);
/* Gives the error of a split's read the hint that fits a gap after the history. */
void kafka_sequel_explain(const KafkaSequel *sequel, const Split *split, Error *error);
