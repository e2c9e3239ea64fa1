/* The form in which a plug-in keeps its part of an operator's state. Each record says which version
 * wrote it and is migrated as it is read, so several versions may be stored at once. */
#pragma once
#include "runtime/base/arena.h"

/* For a struct that is not stored as its bytes. */
#define STATE_SIZE_SAVED UINT32_MAX

typedef struct StateVersion {
    const char *function;
    uint64_t version;
    uint64_t oldest_version; /* Of which there may still be records. */
    uint64_t size;           /* Of its struct, or STATE_SIZE_SAVED. */
    bool merges;             /* Windows are stored differently for an aggregate that can. */
    bool can_migrate;        /* Not stored. */
} StateVersion;

typedef LIST(StateVersion) StateVersions;

/* Why `stored` cannot be read, or NULL if it can. */
const char *state_versions_conflict(Arena *arena, const StateVersions *own,
                                    const StateVersions *stored);
/* What is stored once `own` has taken over from `stored`. */
StateVersions state_versions_succeed(Arena *arena, const StateVersions *own,
                                     const StateVersions *stored);
