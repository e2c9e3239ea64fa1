/* What a checkpoint says of its job: enough to tell what an edited job can keep, and to show the
 * state without the script. This is a stored format, in the terms of wire.h, whose version is that
 * of the checkpoint file.
 *
 *   the job's name (slice) and number (varint), its committer's identity and the path of the
 *   savepoint that it began from (slices, which may be empty), then items to the end
 *   item   kind, flags (1 awaits rows, 2 is a main output, 4 has versions), number (varints),
 *          lineage (u64), meaning, title, table, reader, unit (slices), its shape, a count of
 *          tables (varint) and those, and with the flag a count of versions (varint) and those
 *   shape  the stem (u64), and the parts (a slice of u64)
 *   table  its name and its layout (slices; see table_layout.h)
 *   version  a plug-in's name (slice), its version, the oldest, the size, merges (varints) */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"
#include "runtime/checkpoint/state_version.h"

typedef enum ItemKind {
    ITEM_SOURCE,
    ITEM_OPERATOR,
    ITEM_SINK,
} ItemKind;

typedef struct ManifestTable {
    const char *name;
    Slice layout;
} ManifestTable;

/* What the optimizer has made of an operator that stores rows, as hashes of identities. An edited
 * job may be planned to store no less, so as to keep that state. */
typedef struct StateShape {
    uint64_t stem; /* What it computes, whatever it stores. 0 for any other operator. */
    Slice parts;   /* The columns that it gives, and the filters that it has taken in. */
} StateShape;

typedef LIST(StateShape) StateShapes;

/* No text is NULL. */
typedef struct ManifestItem {
    ItemKind kind;
    const char *meaning; /* What an operator computes, or where a table is. */
    size_t number;       /* Among those of its kind and meaning, from 1. */
    /* A hash of the sources that an operator's rows come from. For a sink, also of what it is
     * given. */
    uint64_t lineage;
    const char *title; /* For people. */
    /* These two may change freely. They only tell items of one meaning apart. */
    const char *table;   /* The name of a source's or a sink's table. */
    const char *reader;  /* The first, by name, of the places that its rows go to. */
    const char *unit;    /* Of a source's positions. */
    bool awaits_rows;    /* It has yet to be sent the result that was there before it. */
    bool is_main_output; /* A sink that stores rows, and no rejected ones. */
    StateShape shape;
    LIST(ManifestTable) tables;
    StateVersions versions;
} ManifestItem;

typedef struct Manifest {
    const char *job_name;
    size_t job_number;
    const char *committer;
    const char *savepoint_path;
    LIST(ManifestItem) items;
} Manifest;

void manifest_write(const Manifest *manifest, Buffer *bytes);
/* The result lives in `arena`. */
MUST_CHECK bool manifest_read(Arena *arena, Slice bytes, Manifest *manifest, Error *error);

/* The name of an item's state, or of a sink's outbox. */
const char *manifest_numbered_name(Arena *arena, const char *meaning, size_t number);
