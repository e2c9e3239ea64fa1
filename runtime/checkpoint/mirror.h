/* Keeps the files of weir-state/ in S3, which then has the last word on what counts.
 *
 * A change uploads its new files, and then replaces the head (mirror_head.h) on condition that
 * nobody else has. That write is the commit. A process becomes the owner by the same kind of write,
 * so the owner before it fails with ERROR_FENCED, and can change nothing more.
 *
 * A mirror outlasts the restarts of its job, so that a fenced process never takes the job back.
 * Threads may share it once it is claimed. */
#pragma once
#include "runtime/remote/s3_client.h"

typedef struct Mirror Mirror;

typedef enum MirrorClaim {
    CLAIM_ANY,      /* There may be a head or none. */
    CLAIM_EXISTING, /* There are signs of earlier runs, so there must be one. */
    CLAIM_FRESH,    /* The state is to be discarded, so it may even be damaged. */
} MirrorClaim;

/* Copies the address, but borrows what it points to. Connects to nothing yet. */
Mirror *mirror_create(const S3Address *address);
/* Accepts NULL. */
void mirror_destroy(Mirror *mirror);
const char *mirror_uri(const Mirror *mirror);
/* For objects beside the state. */
S3Client *mirror_client(const Mirror *mirror);

/* Before a claim, and without disturbing the owner: downloads to `path` the file with the highest
 * number and this suffix. Finds none if the state is this process's already. */
MUST_CHECK bool mirror_peek(Mirror *mirror, const char *suffix, const char *path, bool *is_found,
                            Error *error);
/* The same for all files, which `folder` then holds, and no others. */
MUST_CHECK bool mirror_download(Mirror *mirror, const char *folder, bool *is_found, Error *error);
/* Becomes the owner, and deletes the objects that earlier owners left behind. */
MUST_CHECK bool mirror_claim(Mirror *mirror, MirrorClaim claim, Error *error);
/* Makes `folder` hold the head's files and no others. It downloads only those that differ. */
MUST_CHECK bool mirror_restore(Mirror *mirror, const char *folder, Error *error);

/* Each of these three is one atomic change. The name of a folder ends in a slash, or is empty for
 * the whole. */
MUST_CHECK bool mirror_put_file(Mirror *mirror, const char *name, const char *path, Error *error);
/* An SST file never changes, so one that is there already is not sent again. */
MUST_CHECK bool mirror_put_folder(Mirror *mirror, const char *name, const char *path,
                                  const atomic_bool *is_cancelled, Error *error);
MUST_CHECK bool mirror_remove(Mirror *mirror, const char *const *names, size_t count, Error *error);
/* Takes effect with the next change. */
void mirror_rename(Mirror *mirror, const char *name, const char *new_name);
