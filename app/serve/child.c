#include "app/serve/child.h"

#include "app/task/protocol.h"
#include "runtime/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_BYTES (16 * KIB)
#define MOST_MESSAGE_BYTES (32 * MIB)
#define LOCK_DESCRIPTOR (MESSAGE_DESCRIPTOR + 1)

/* All that a child gets of the environment. The rest may hold the server's secrets. */
static const char *const inherited_names[] = {
    "TZ=",
    "TZDIR=",
    "TMPDIR=",
    "LD_LIBRARY_PATH=",
    "GLIBC_TUNABLES=",
    "SSL_CERT_FILE=",
    "SSL_CERT_DIR=",
    "ASAN_OPTIONS=",
    "TSAN_OPTIONS=",
    "UBSAN_OPTIONS=",
};

bool line_reader_open(LineReader *reader, size_t most_line_bytes, int *writing_end, Error *error) {
    int ends[2];
    TRY(pipe2(ends, O_CLOEXEC) == 0 || error_errno(error, "cannot make a pipe"));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *reader = (LineReader){ends[0], most_line_bytes};
    *writing_end = ends[1];
    return true;
}

bool line_reader_fill(LineReader *reader) {
    Buffer *bytes = &reader->bytes;
    if (reader->taken > 0) {
        memmove(bytes->data, bytes->data + reader->taken, bytes->length - reader->taken);
        bytes->length -= reader->taken;
        reader->taken = 0;
    }
    const ssize_t count = read(reader->descriptor, buffer_reserve(bytes, READ_BYTES), READ_BYTES);
    reader->has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    bytes->length += (size_t)MAX(count, 0);
    return count > 0;
}

bool line_reader_next(LineReader *reader, Slice *line) {
    const Slice rest = slice_skip(buffer_slice(&reader->bytes), reader->taken);
    TRY(rest.length > 0);
    const char *end = memchr(rest.data + reader->searched, '\n', rest.length - reader->searched);
    reader->searched = rest.length;
    TRY(end != NULL || reader->has_ended || rest.length >= reader->most_line_bytes);
    *line = (Slice){rest.data, end == NULL ? rest.length : (size_t)(end - rest.data)};
    reader->taken += line->length + (end != NULL);
    reader->searched = 0;
    return true;
}

void line_reader_close(LineReader *reader) {
    if (reader->descriptor >= 0) {
        close(reader->descriptor);
    }
    buffer_free(&reader->bytes);
    *reader = (LineReader){.descriptor = -1};
}

/* In a file in memory, since a pipe would have to be fed as the child reads. */
static bool write_order(const json_t *order, int *descriptor, Error *error) {
    *descriptor = memfd_create("weir-order", MFD_CLOEXEC);
    TRY(*descriptor >= 0 || error_errno(error, "cannot make a file in memory"));
    Buffer text = {0};
    json_append(&text, order);
    const bool succeeded = file_write(*descriptor, "an order", buffer_slice(&text), error);
    buffer_free(&text);
    lseek(*descriptor, 0, SEEK_SET);
    return succeeded;
}

static void choose_environment(char *chosen[COUNT_OF(inherited_names) + 1]) {
    for (size_t i = 0; i < COUNT_OF(inherited_names); i++) {
        char **entry = environ;
        while (*entry != NULL &&
               !slice_starts_with(slice_of(*entry), slice_of(inherited_names[i]))) {
            entry++;
        }
        *chosen = *entry;
        chosen += *entry != NULL;
    }
    *chosen = NULL;
}

/* The server keeps its lowest descriptors for itself, so none of these is in another's way. */
static bool spawn(const ChildSetup *setup, int order, int messages, pid_t *id, Error *error) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, order, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, setup->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, setup->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, MESSAGE_DESCRIPTOR);
    if (setup->lock >= 0) {
        posix_spawn_file_actions_adddup2(&actions, setup->lock, LOCK_DESCRIPTOR);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, LOCK_DESCRIPTOR + (setup->lock >= 0));

    /* In a group of its own, so that Ctrl-C reaches the server alone. */
    posix_spawnattr_t attributes;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    char *environment[COUNT_OF(inherited_names) + 1];
    choose_environment(environment);
    /* This very program, even if a newer one has been installed since. */
    errno = posix_spawn(id, "/proc/self/exe", &actions, &attributes,
                        (char *[]){"weir", "task", (char *)setup->label, NULL}, environment);
    const bool succeeded = errno == 0 || error_errno(error, "cannot start a process");
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return succeeded;
}

bool child_start(const ChildSetup *setup, Child *child, Error *error) {
    *child = (Child){.messages = {.descriptor = -1}};
    int order = -1;
    int messages = -1;
    const bool succeeded =
        write_order(setup->order, &order, error) &&
        line_reader_open(&child->messages, MOST_MESSAGE_BYTES, &messages, error) &&
        spawn(setup, order, messages, &child->id, error);
    close(order);
    close(messages);
    if (!succeeded) {
        child->id = 0;
        line_reader_close(&child->messages);
    }
    return succeeded;
}

bool child_explain_end(int status, Error *error) {
    if (!WIFSIGNALED(status)) {
        return error_set(error, ERROR_NONE, "the process ended with status %d",
                         WEXITSTATUS(status));
    }
    error_set(error, ERROR_NONE, "the process was ended by signal %d (%s)", WTERMSIG(status),
              strsignal(WTERMSIG(status)));
    return WTERMSIG(status) == SIGKILL &&
           error_hint(error, "If nobody did that, the system ran out of memory.");
}
