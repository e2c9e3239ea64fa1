/* One checkpoint as one file. This is a stored format, in the terms of wire.h: "WEIRCKPT", a series
 * of frames, and the XXH3-64 of all that precedes (u64). A frame is its length (u64) and its bytes.
 * The first is the head:
 *
 *   the format's version (varint)
 *   id, nonce, instance, origin, fingerprint (u64 each), the time of its cut (signed varint)
 *   flags (varint: 1 finished, 2 blank, 4 has marker, 8 huge)
 *   the manifest (slice; see manifest.h)
 *   the outbox: a count (varint), then for each entry its sink (u64) and its bytes (slice)
 *
 * The others hold the changes to the state, as whole sections of delta.h. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

typedef struct OutboxEntry {
    uint64_t sink; /* Names one of the job's sinks from run to run. */
    Slice bytes;
} OutboxEntry;

typedef struct Checkpoint {
    uint64_t id;
    uint64_t nonce;       /* Random, to tell it from another attempt at the same id. */
    uint64_t instance;    /* Random, and the same from checkpoint 0 on. */
    uint64_t origin;      /* The nonce of the savepoint that the job began from, or 0. */
    int64_t cut_at_ms;    /* By the wall clock. */
    uint64_t fingerprint; /* Of the script and its input, if the job is finished. */
    bool is_finished;     /* The input has ended. It then holds no changes. */
    bool is_blank;        /* No record has been read up to here. */
    bool has_marker;      /* A committer's transaction decides whether it counts. */
    /* Its changes may not fit in memory, so they are read through a mapping. Most are in order of
     * their key groups. */
    bool is_huge;
    Slice manifest;
    LIST(OutboxEntry) outbox;
    LIST(Slice) changes;
    /* Of one that was read: what its slices point into, and the size of its file. */
    Arena arena;
    Slice mapping;
    size_t size;
    bool is_sent; /* Not in its file: the sinks are known to have been through its outbox. */
} Checkpoint;

/* Writes the file, but does not sync it. */
MUST_CHECK bool checkpoint_write(const Checkpoint *checkpoint, const char *path, size_t *size,
                                 Error *error);
/* Fails with ERROR_STATE if the file is damaged. Free the checkpoint even then. */
MUST_CHECK bool checkpoint_read(const char *path, Checkpoint *checkpoint, Error *error);
/* Frees the lists, the arena and the mapping, and leaves all zeroes. */
void checkpoint_free(Checkpoint *checkpoint);
