/* How files become splits, and how a split notices that its file has changed.
 *
 * A whole file is a split named by its path. A range of a divided file is named PATH//START-END,
 * and the last one PATH//START-; no normalized path has two slashes in a row, but after s3:. A
 * range holds the records that start inside it. A whole file and a last range reach to wherever the
 * file ends when it is read, so that repairing a record may change its length.
 *
 * A compressed file is never divided, and its offsets count the decompressed bytes.
 *
 * A mark is the hash of the bytes just before an offset. Split.check is the mark of the position,
 * plus that of the end if another range follows, since moving that border would repeat or lose
 * records. */
#pragma once
#include "connectors/filesystem/file_listing.h"
#include "runtime/io/source.h"

#define FILE_MARK_BYTES 1024

/* Adds the file's splits, unless it is known. */
MUST_CHECK bool file_split_discover(const ListedFile *file, S3Client *bucket, bool may_divide,
                                    Discovery *discovery, Error *error);

Slice file_split_path(const Split *split);
bool file_split_has_successor(const Split *split);

/* `before` ends at the offset, and has FILE_MARK_BYTES unless it starts where the file does. */
uint64_t file_mark_of(Slice before);
MUST_CHECK bool file_mark_read(StoredFile *file, int64_t offset, uint64_t *mark, Error *error);
