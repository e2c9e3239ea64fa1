/* The keys that requests to S3 are signed with: those of the settings, or else of AWS's environment
 * variables, or else of the file that AWS_SHARED_CREDENTIALS_FILE names. Nothing else is asked. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"
#include "runtime/config/s3_settings.h"

typedef struct S3Login {
    const char *access_key;
    const char *secret_key;
    const char *session_token; /* May be NULL. */
    const char *file;          /* NULL unless the keys are from there, and so may be renewed. */
    const char *profile;       /* The file's section. */
} S3Login;

/* Each failure is an ERROR_SQL. `uri` is for messages. */
MUST_CHECK bool s3_login_find(Arena *arena, const S3Settings *settings, const char *uri,
                              S3Login *login, Error *error);
/* Reads the keys again, if they are from a file. That may be in the midst of being replaced, so
 * each failure is an ERROR_UNAVAILABLE. */
MUST_CHECK bool s3_login_renew(Arena *arena, S3Login *login, Error *error);
