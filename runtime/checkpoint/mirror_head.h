/* A job's state in S3. This is a stored format:
 *
 *   weir.head               lists the files of weir-state/ that count, and says who may write
 *   weir-objects/ID.PIECE   8 MiB of one file, or its rest; never changed once it is written
 *
 * ID is random, as 16 hexadecimal digits, and PIECE counts from 0. The head is, in the terms of
 * wire.h: "WEIRHEAD", the version (varint), the owner and its predecessor (u64 each), a serial
 * number (varint), a count (varint), for each file its path (slice), ID (u64), size (varint) and
 * XXH3-64 (u64), and the XXH3-64 of all that precedes (u64). */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

#define MIRROR_HEAD_NAME "weir.head"
#define MIRROR_OBJECTS "weir-objects/"
#define MIRROR_PIECE_BYTES (8 * MIB)

typedef struct MirrorFile {
    char name[64]; /* Its path in weir-state/. */
    uint64_t id;
    uint64_t size;
    uint64_t checksum;
} MirrorFile;

typedef LIST(MirrorFile) MirrorFiles;

typedef struct MirrorHead {
    uint64_t owner;       /* Random, for each process. 0 once it has given the job back. */
    uint64_t predecessor; /* Who gets the job back if the owner cannot start it, or 0. */
    uint64_t serial;      /* No two heads of an owner have the same. */
    MirrorFiles files;
} MirrorHead;

void mirror_head_write(const MirrorHead *head, Buffer *bytes);
/* `uri` is for messages. Free the files' items even after a failure. */
MUST_CHECK bool mirror_head_read(Slice bytes, const char *uri, MirrorHead *head, Error *error);
/* The file of that name, or NULL. */
MirrorFile *mirror_files_find(const MirrorFiles *files, const char *name);
