/* Decides which checkpoint a job goes on from. It never guesses. */
#pragma once
#include "runtime/checkpoint/store.h"
#include "runtime/io/sink.h"

typedef enum RecoveryKind {
    RECOVERY_NEW,
    RECOVERY_RESUME,
    RECOVERY_FINISHED, /* An earlier run, of this job or another, reached the end of its input. */
} RecoveryKind;

typedef struct Recovery {
    RecoveryKind kind;
    uint64_t fingerprint; /* Of the finished run. */
    /* The last that counts. There is none for a new job, nor for a finished one that is known from
     * its marker alone. */
    bool has_checkpoint;
    Checkpoint checkpoint;
    bool is_published; /* Its outbox is known to be done with. */
} Recovery;

typedef struct RecoveryRequest {
    const Store *store;
    const Committer *committer; /* Its type is NULL if the job has none. */
    /* Fails if the job may not go on from this checkpoint, which is not a finished job's. The last
     * call is for the one that it does go on from. */
    MUST_CHECK bool (*check_fit)(void *context, const Checkpoint *checkpoint, bool is_published,
                                 Error *error);
    void *context;
    bool is_fresh;
} RecoveryRequest;

/* Fences earlier copies of the job, but only if the job and the marker fit the stored state, and
 * settles a pending checkpoint. Free the recovery's checkpoint even after a failure. */
MUST_CHECK bool recovery_decide(const RecoveryRequest *request, Recovery *recovery, Error *error);
