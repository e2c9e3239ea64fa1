/* The one error convention: a function that can fail returns false and fills the caller's Error
 * where the cause is known. Reporting an error allocates nothing. */
#pragma once
#include "runtime/base/macros.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum ErrorCode {
    ERROR_NONE,
    ERROR_SQL,         /* The script, an option or the command line is wrong: exit status 2. */
    ERROR_DATA,        /* A record or a row is bad. Trying again cannot help. */
    ERROR_IO,          /* A file is missing, forbidden or of the wrong kind. */
    ERROR_DISK,        /* A disk is full or failing, or the system is short of something. */
    ERROR_UNAVAILABLE, /* A service is unreachable or busy, which may pass. */
    ERROR_REFUSED,     /* A service says no for good: a wrong login, a missing table. */
    ERROR_STATE,       /* Stored state is damaged, locked, or does not fit the job. */
    ERROR_MEMORY,      /* The job cannot go on within its memory limit. */
    ERROR_COMMIT,      /* A commit failed or its outcome is unknown: recovery must decide. */
    ERROR_FENCED,      /* Another copy of the job has taken over. */
    ERROR_CANCELLED,   /* Another thread failed first, and holds the cause. */
} ErrorCode;

/* Both count from 1; the column counts characters. Line 0 means outside SQL. */
typedef struct SqlPosition {
    uint32_t line;
    uint32_t column;
} SqlPosition;

typedef struct Error {
    ErrorCode code;     /* What callers branch on. */
    char message[1024]; /* What is wrong, in lower case without a full stop. */
    char hint[512];     /* What to do about it, as sentences, or empty. */
    SqlPosition position;
} Error;

#define TRY_ELSE(call, on_failure) \
    do {                           \
        if (UNLIKELY(!(call))) {   \
            on_failure;            \
        }                          \
    } while (0)
#define TRY(call) TRY_ELSE(call, return false)
#define TRY_CLEANUP(call) TRY_ELSE(call, goto cleanup)

PRINTF_LIKE(4, 5)
void error_fill(Error *error, ErrorCode code, SqlPosition position, const char *format, ...);
PRINTF_LIKE(2, 3) void error_fill_errno(Error *error, const char *format, ...);
PRINTF_LIKE(2, 3) void error_fill_hint(Error *error, const char *format, ...);
PRINTF_LIKE(2, 3) void error_fill_context(Error *error, const char *format, ...);

/* Whether a library's message quotes an errno that error_errno() takes for an ERROR_DISK. */
bool error_text_blames_disk(const char *text);

/* A function and not a literal, so that the macros below may also stand as statements. */
static inline bool error_failure(void) {
    return false;
}

/* Each of these is false, for `return error_set(...)`. They are macros so that static analysis
 * sees that. */
#define error_set(error, code, ...) \
    (error_fill(error, code, (SqlPosition){0}, __VA_ARGS__), error_failure())
/* An ERROR_SQL at a place in the script. */
#define error_at(error, position, ...) \
    (error_fill(error, ERROR_SQL, position, __VA_ARGS__), error_failure())
/* An ERROR_DISK or an ERROR_IO, as errno has it, whose message ends in the text of errno. */
#define error_errno(error, ...) (error_fill_errno(error, __VA_ARGS__), error_failure())
/* Adds the hint to an error that is already set. */
#define error_hint(error, ...) (error_fill_hint(error, __VA_ARGS__), error_failure())
/* Puts "CONTEXT: " before the message of an error that is already set. */
#define error_context(error, ...) (error_fill_context(error, __VA_ARGS__), error_failure())
