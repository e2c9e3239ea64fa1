/* The stored form of a request log. Its records are numbered from 0, and its folder holds:
 *
 *   N.log       a segment: blocks, from the record N on. It is created whole, with an empty block.
 *   committed   one empty block, whose `first` is the number of records that a job has committed
 *
 * A block is written at once, and synced before the next, so only the very last can be torn:
 *
 *   8 bytes   "weirreq" and the version, the byte 1
 *   u64       the log's random id
 *   u64       `first`: the number of its first record
 *   u64       how many records it has
 *   u64       the length of its requests
 *   ...       those, as stored_request.h has them
 *   u64       the hash of all this */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

#define LOG_BLOCK_HEAD_BYTES 40
#define LOG_BLOCK_EMPTY_BYTES (LOG_BLOCK_HEAD_BYTES + 8)

typedef struct LogBlock {
    uint64_t log_id;
    int64_t first;
    int64_t record_count;
    Slice requests;
} LogBlock;

/* Replaces the contents of `stored`. */
void log_block_write(const LogBlock *block, Buffer *stored);
/* The size that the block claims to have, by its head. */
size_t log_block_claimed_size(const char *head);
/* Whether the bytes begin with a whole, sound block. */
bool log_block_read(Slice bytes, LogBlock *block);
/* Whether a sound block of this log begins anywhere in them. */
bool log_block_is_among(Slice bytes, uint64_t log_id);
/* Fails if the file, of which these are the first bytes, is of another version. */
MUST_CHECK bool log_block_check_version(Slice start, const char *path, Error *error);
/* Returns false. */
bool log_report_damage(const char *path, int64_t offset, Error *error);
/* Adds to an error what can be done about a log that is not whole. Returns false. */
bool log_hint_at_repair(Error *error);
