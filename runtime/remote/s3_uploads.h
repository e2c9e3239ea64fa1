/* Multipart uploads: an object is sent in numbered pieces, and appears whole once it is completed
 * with a list of them. Pieces that the list leaves out are discarded. */
#pragma once
#include "runtime/remote/s3_client.h"

/* For each piece of an object but its last. */
#define S3_LEAST_PIECE_BYTES (5 * MIB)

typedef struct S3Upload {
    const char *name;
    const char *id;
} S3Upload;

typedef struct S3Piece {
    uint64_t number; /* From 1 to 10,000. */
    const char *etag;
} S3Piece;

typedef LIST(S3Upload) S3Uploads;
typedef LIST(S3Piece) S3Pieces;

/* Sets the id, in `arena`, of an upload that has its name. */
MUST_CHECK bool s3_upload_begin(S3Client *client, Arena *arena, S3Upload *upload, Error *error);
/* Sets the ETag, in `arena`, of a piece that has its number. An upload that has been completed or
 * aborted is an ERROR_FENCED. */
MUST_CHECK bool s3_upload_piece(S3Client *client, Arena *arena, S3Upload upload, Slice bytes,
                                S3Piece *piece, Error *error);
/* Clears *is_known if there is no such upload, which may be since an earlier attempt completed it.
 */
MUST_CHECK bool s3_upload_complete(S3Client *client, S3Upload upload, const S3Pieces *pieces,
                                   bool *is_known, Error *error);
/* An unknown upload is no error. */
MUST_CHECK bool s3_upload_abort(S3Client *client, S3Upload upload, Error *error);
/* Appends, in `arena`, those in progress whose names begin with `start`. */
MUST_CHECK bool s3_list_uploads(S3Client *client, const char *start, Arena *arena,
                                S3Uploads *uploads, Error *error);
