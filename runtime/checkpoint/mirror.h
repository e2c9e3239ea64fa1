/* Keeps the files of weir-state/ in S3, which then has the last word on what counts.
 *
 * A change uploads its new files, and then replaces the head (mirror_head.h) on condition that
 * nobody else has. That write is the commit. A process becomes the owner by the same kind of write,
 * so the owner before it fails with ERROR_FENCED, and can change nothing more.
 *
 * A claim is provisional until it is settled, since much can still keep the job from starting. An
 * owner that fails before then gives the job back, and its predecessor may claim it again.
 *
 * A mirror outlasts the restarts of its job, so that a fenced process takes it back in no other
 * way. Threads may share it once it is claimed. */
#pragma once
#include "runtime/remote/s3_client.h"

typedef struct Mirror Mirror;

typedef enum MirrorClaim {
    CLAIM_ANY,      /* There may be a head or none. */
    CLAIM_EXISTING, /* There are signs of earlier runs, so there must be one. */
    CLAIM_FRESH,    /* The state is to be discarded, so it may even be damaged. */
} MirrorClaim;

typedef enum MirrorExtent {
    MIRROR_ALL,
    MIRROR_LAST_CHECKPOINTS, /* The files of the newest delta's number, and of higher ones. */
} MirrorExtent;

/* What a process that has lost the job can hope for. */
typedef enum MirrorOutlook {
    OUTLOOK_NONE,
    OUTLOOK_UNDECIDED, /* The claim of its successor is provisional. */
    OUTLOOK_GIVEN_BACK,
} MirrorOutlook;

/* Copies the address, but borrows what it points to. Connects to nothing yet. */
Mirror *mirror_create(const S3Address *address);
/* Accepts NULL. */
void mirror_destroy(Mirror *mirror);
const char *mirror_uri(const Mirror *mirror);
/* For objects beside the state. */
S3Client *mirror_client(const Mirror *mirror);

/* Without disturbing the owner, makes `folder` hold these of the head's files and no others.
 * Objects without a head are an ERROR_STATE, since they show that it has been lost. */
MUST_CHECK bool mirror_download(Mirror *mirror, MirrorExtent extent, const char *folder,
                                bool *is_found, Error *error);
/* Becomes the owner, and deletes the objects that earlier owners left behind. */
MUST_CHECK bool mirror_claim(Mirror *mirror, MirrorClaim claim, Error *error);
/* Makes the claim final. */
MUST_CHECK bool mirror_settle(Mirror *mirror, Error *error);
/* Gives up a claim that is provisional, if S3 can be reached. */
void mirror_give_back(Mirror *mirror);
MirrorOutlook mirror_outlook(Mirror *mirror);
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
