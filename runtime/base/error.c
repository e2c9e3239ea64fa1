#include "runtime/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What may pass without anything about the job being changed. */
static const int disk_errnos[] = {ENOSPC, EDQUOT, EIO,    EMFILE, ENFILE,   ENOMEM,
                                  EAGAIN, EBUSY,  ESTALE, ENOLCK, ENOTCONN, ETIMEDOUT};

static ErrorCode code_of_errno(int number) {
    for (size_t i = 0; i < COUNT_OF(disk_errnos); i++) {
        if (disk_errnos[i] == number) {
            return ERROR_DISK;
        }
    }
    return ERROR_IO;
}

bool error_text_blames_disk(const char *text) {
    char scratch[128];
    for (size_t i = 0; i < COUNT_OF(disk_errnos); i++) {
        if (strstr(text, strerror_r(disk_errnos[i], scratch, sizeof(scratch))) != NULL) {
            return true;
        }
    }
    return false;
}

static void append_detail(Error *error, const char *detail) {
    const size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof(error->message) - used, ": %s", detail);
}

void error_fill(Error *error, ErrorCode code, SqlPosition position, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    error->code = code;
    error->hint[0] = '\0';
    error->position = position;
}

void error_fill_errno(Error *error, const char *format, ...) {
    *error = (Error){.code = code_of_errno(errno)};
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof(scratch));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    append_detail(error, cause);
}

void error_fill_hint(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->hint, sizeof(error->hint), format, arguments);
    va_end(arguments);
}

void error_fill_context(Error *error, const char *format, ...) {
    const Error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    append_detail(error, inner.message);
}
