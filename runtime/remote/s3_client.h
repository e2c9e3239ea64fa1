/* The objects below one S3 address, by their names there. Threads may share a client.
 *
 * A request that meets a passing fault is repeated, with growing pauses, and then fails with
 * ERROR_UNAVAILABLE. Any other answer of the server's is an ERROR_REFUSED. */
#pragma once
#include "runtime/remote/s3_address.h"

typedef struct S3Client S3Client;

/* Changes with an object's contents. Empty for one that does not exist. */
typedef struct S3Version {
    char etag[128];
} S3Version;

typedef LIST(const char *) S3Names;

typedef struct S3Object {
    const char *name;
    int64_t size;
    int64_t modified_ms;
    S3Version version;
} S3Object;

typedef LIST(S3Object) S3Objects;

/* Borrows the address. */
S3Client *s3_client_create(const S3Address *address);
/* Accepts NULL. */
void s3_client_destroy(S3Client *client);

static inline bool s3_exists(const S3Version *version) {
    return version->etag[0] != '\0';
}

/* Replaces the contents of `bytes`. An absent object is no error. */
MUST_CHECK bool s3_get(S3Client *client, const char *name, Buffer *bytes, S3Version *version,
                       Error *error);
/* Appends up to `most_bytes` of the object with that name, and fills in the rest of *object. It is
 * no error if there are no bytes at `offset`: the size is then 0, or -1 for an absent object. */
MUST_CHECK bool s3_get_range(S3Client *client, S3Object *object, int64_t offset, size_t most_bytes,
                             Buffer *bytes, Error *error);
/* The same, without the bytes. */
MUST_CHECK bool s3_describe(S3Client *client, S3Object *object, Error *error);
/* Within the server, for an object of up to 5 GiB. */
MUST_CHECK bool s3_copy(S3Client *client, const char *from, const char *to, Error *error);
/* Setting `is_cancelled`, which may be NULL, ends it with ERROR_CANCELLED. */
MUST_CHECK bool s3_put(S3Client *client, const char *name, Slice bytes,
                       const atomic_bool *is_cancelled, Error *error);
/* Writes the object only if it is still at *version, which is then updated. The bytes must differ
 * from any that another writer may put, since they tell whether a lost reply was a yes. */
MUST_CHECK bool s3_swap(S3Client *client, const char *name, Slice bytes, S3Version *version,
                        bool *is_swapped, Error *error);
/* An absent object is no error. */
MUST_CHECK bool s3_delete(S3Client *client, const char *name, Error *error);
/* Appends, in `arena`, the names that begin with `start`. */
MUST_CHECK bool s3_list(S3Client *client, const char *start, Arena *arena, S3Names *names,
                        Error *error);
MUST_CHECK bool s3_list_objects(S3Client *client, const char *start, Arena *arena,
                                S3Objects *objects, Error *error);
