/* Who may call the server. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

/* Each includes those before it. */
typedef enum Access {
    ACCESS_ANYONE,
    ACCESS_MONITOR,
    ACCESS_FULL,
} Access;

typedef struct Tokens {
    const char *full;
    const char *read_only;
} Tokens;

/* From WEIR_TOKEN and WEIR_READ_TOKEN, or else from files in `folder`, which it makes if need be.
 * RestCall it before any other thread starts. */
MUST_CHECK bool tokens_settle(Arena *arena, const char *folder, Tokens *tokens, Error *error);
/* By the value of the header Authorization, which may be NULL. */
Access tokens_judge(const Tokens *tokens, const char *authorization);

/* Without the white space around it, as an editor may have saved it. */
MUST_CHECK bool token_read_file(Arena *arena, const char *path, const char **token, Error *error);
/* `origin` is for the message. A token must be fit to stand in a header. */
MUST_CHECK bool token_check(const char *token, const char *origin, Error *error);
