/* Where an s3:// URI leads, and with which login, by the settings or else AWS's environment
 * variables. */
#pragma once
#include "runtime/remote/http.h"
#include "runtime/remote/s3_login.h"

typedef struct S3Address {
    const char *uri;        /* For messages: s3://BUCKET/PATH, without a slash at its end. */
    const char *prefix;     /* Of all keys below it: empty, or PATH and a slash. */
    const char *bucket_url; /* A slash and a key follow it. It holds no secret. */
    S3Login login;
    int64_t most_attempts;
    HttpConfig http;
} S3Address;

/* Whether its scheme is s3, or Flink's s3a or s3p. */
bool s3_is_uri(const char *text);
/* Connects to nothing. Each failure is an ERROR_SQL. As in Flink, a % in the URI is no escape. */
MUST_CHECK bool s3_address_resolve(Arena *arena, const S3Settings *settings, const char *uri,
                                   S3Address *address, Error *error);
/* The address of a folder below it. */
S3Address s3_address_below(Arena *arena, const S3Address *address, const char *folder);
