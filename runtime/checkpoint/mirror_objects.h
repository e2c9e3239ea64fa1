/* Moves one file between the disk and its pieces in S3. With pieces there is no limit on a file's
 * size, a retry repeats little, and a crash leaves no half-done multipart upload. */
#pragma once
#include "runtime/checkpoint/mirror_head.h"
#include "runtime/remote/s3_client.h"

/* Fills in *file, with a new id. `is_cancelled` may be NULL. */
MUST_CHECK bool mirror_objects_upload(S3Client *client, const char *path, const char *name,
                                      const atomic_bool *is_cancelled, MirrorFile *file,
                                      Error *error);
/* Makes the file at `path` equal to `file`, unless it is. A piece that is missing or damaged is an
 * ERROR_STATE, which names it below `uri`. */
MUST_CHECK bool mirror_objects_download(S3Client *client, const char *uri, const MirrorFile *file,
                                        const char *path, Error *error);
MUST_CHECK bool mirror_objects_delete(S3Client *client, const MirrorFile *file, Error *error);
/* Whether the object of that name is a piece of a file, but of none of these. */
bool mirror_objects_is_garbage(const char *name, const MirrorFiles *files);
