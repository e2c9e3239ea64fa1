#include "runtime/base/log.h"

#include "runtime/base/secrets.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* Guards `status_is_shown` and keeps lines whole. ThreadSanitizer cannot see flockfile(). */
static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool status_is_shown;

static void erase_status(void) {
    if (status_is_shown) {
        fputs("\r\033[K", stderr);
    }
    status_is_shown = false;
}

PRINTF_LIKE(2, 0) static void log_line(const char *label, const char *format, va_list arguments) {
    Buffer line = {0};
    buffer_vprintf(&line, format, arguments);
    secrets_star_out(&line);
    pthread_mutex_lock(&log_mutex);
    erase_status();
    fprintf(stderr, "%s%s\n", label, buffer_string(&line));
    pthread_mutex_unlock(&log_mutex);
    buffer_free(&line);
}

void log_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(LOG_WARNING_LABEL, format, arguments);
    va_end(arguments);
}

void log_status_line(const char *line) {
    pthread_mutex_lock(&log_mutex);
    erase_status();
    fputs(line, stderr);
    status_is_shown = line[0] != '\0';
    pthread_mutex_unlock(&log_mutex);
}
