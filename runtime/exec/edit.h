/* What it means for a job to go on from a checkpoint that an earlier version of it wrote. */
#pragma once
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/exec/lineup.h"

#define EDIT_CONSENT_FLAG "--allow-state-loss"

typedef enum Gravity {
    GRAVITY_NONE, /* Nothing changes. */
    GRAVITY_NOTICE,
    GRAVITY_LOSS, /* It needs the user's consent. */
} Gravity;

typedef struct Effect {
    Gravity gravity;
    const char *verb;
    const ManifestItem *item;
    const char *remark; /* May be NULL. */
} Effect;

/* The checkpoint that a job goes on from. */
typedef struct EditBase {
    const Checkpoint *checkpoint;
    bool is_published; /* Its outbox is known to be done with. */
    bool is_savepoint;
} EditBase;

typedef struct Edit {
    Manifest stored;
    Lineup lineup;
    LIST(Effect) effects;
    Gravity gravity; /* Of the gravest. */
} Edit;

/* As lineup_create(). `base` is NULL for a new job. All lives in `arena`, and `edit` may not move.
 */
MUST_CHECK bool edit_create(Arena *arena, const Graph *graph, const EditBase *base, Edit *edit,
                            Error *error);
/* A line for each effect that is at least so grave, and one for its remark. */
void edit_write(const Edit *edit, Gravity least, Buffer *text);
/* Removes the outbox entries for sinks that the graph does not have. */
void edit_forget_abandoned_output(const Edit *edit, Checkpoint *checkpoint);
/* For an edit against a savepoint, which is to replace the state in `place`: fails if `last`, that
 * state's unpublished checkpoint, has such an entry. */
MUST_CHECK bool edit_check_replacing(const Edit *edit, const Checkpoint *last, const char *place,
                                     Error *error);
