#include "app/serve/errand.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOWN_OUTPUT_BYTES (16 * KIB)
/* For a task that has said all. Its exit lets a sanitizer or a plug-in have its say. */
#define EXIT_PATIENCE_MS 5000

bool errand_start(Errand *errand, const json_t *order, int64_t patience_ms, int alarm,
                  Error *error) {
    *errand = (Errand){.output = memfd_create("weir-output", MFD_CLOEXEC),
                       .deadline_ms = clock_after(clock_steady_ms(), patience_ms),
                       .alarm = alarm};
    TRY(errand->output >= 0 || error_errno(error, "cannot make a file in memory"));
    const ChildSetup setup = {json_text_at(order, "kind"), order, errand->output, -1};
    if (!child_start(&setup, &errand->child, error)) {
        close(errand->output);
        return false;
    }
    return true;
}

bool errand_next_at_hand(Errand *errand, Slice *line) {
    return line_reader_next(&errand->child.messages, line);
}

bool errand_next(Errand *errand, Slice *line) {
    LineReader *messages = &errand->child.messages;
    while (!line_reader_next(messages, line)) {
        TRY(!messages->has_ended);
        const int64_t left_ms = errand->deadline_ms - clock_steady_ms();
        struct pollfd watched[] = {{messages->descriptor, POLLIN}, {errand->alarm, POLLRDHUP}};
        errand->is_given_up = left_ms <= 0 || (poll(watched, 2, (int)MIN(left_ms, INT32_MAX)) > 0 &&
                                               watched[1].revents != 0);
        TRY(!errand->is_given_up);
        line_reader_fill(messages);
    }
    return true;
}

static void read_output(const Errand *errand, Buffer *text) {
    const ssize_t length =
        pread(errand->output, buffer_reserve(text, SHOWN_OUTPUT_BYTES), SHOWN_OUTPUT_BYTES, 0);
    text->length += (size_t)MAX(length, 0);
}

static void report_crash(const Errand *errand, const Error *end) {
    Buffer text = {0};
    read_output(errand, &text);
    log_warning("a task failed: %s\n%s", end->message, buffer_string(&text));
    buffer_free(&text);
}

void errand_end(Errand *errand, Error *error) {
    const bool has_ended = errand->child.messages.has_ended;
    int status = 0;
    /* One that has closed its pipe is exiting, and this no longer changes its status. */
    kill(errand->child.id, SIGKILL);
    waitpid(errand->child.id, &status, 0);
    if (has_ended) {
        child_explain_end(status, error);
    } else {
        error_set(error, ERROR_CANCELLED, "it took too long");
    }
    if (has_ended && (WIFSIGNALED(status) || WEXITSTATUS(status) > 2)) {
        report_crash(errand, error);
    }
    line_reader_close(&errand->child.messages);
    close(errand->output);
}

bool errand_run(const json_t *order, int64_t patience_ms, int alarm, json_t **message,
                Buffer *printed, Error *error) {
    Errand errand;
    TRY(errand_start(&errand, order, patience_ms, alarm, error));
    *message = NULL;
    for (Slice line; errand_next(&errand, &line);) {
        json_decref(*message);
        *message = json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL);
        errand.deadline_ms = clock_steady_ms() + EXIT_PATIENCE_MS;
    }
    if (printed != NULL) {
        read_output(&errand, printed);
    }
    errand_end(&errand, error);
    return *message != NULL;
}
