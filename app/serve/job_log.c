#include "app/serve/job_log.h"

#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/memory.h"
#include "runtime/types/time_text.h"

#include <fcntl.h>
#include <unistd.h>

#define KEPT_BYTES ((int64_t)(4 * MIB))
#define FREED_AT_ONCE_BYTES ((int64_t)MIB)
#define LATEST_BYTES ((int64_t)(64 * KIB))
#define MOST_READ_BYTES ((int64_t)MIB)

void job_log_format(Buffer *lines, Slice line) {
    buffer_commit(lines, timestamp_write(buffer_reserve(lines, TIME_TEXT_BYTES),
                                         (Timestamp){.millis = clock_wall_ms()}, 'T', 3));
    buffer_append_text(lines, "Z ");
    for (size_t i = 0; i < line.length; i++) {
        const bool is_control =
            ((uint8_t)line.data[i] < ' ' && line.data[i] != '\t') || line.data[i] == 0x7f;
        buffer_append_char(lines, is_control ? '?' : line.data[i]);
    }
    buffer_append_char(lines, '\n');
}

static bool open_log(const char *job_folder, int flags, int *descriptor, Error *error) {
    char *path = memory_printf("%s/log", job_folder);
    const bool succeeded = file_open(path, flags | O_CREAT, descriptor, error);
    free(path);
    return succeeded;
}

static int64_t first_kept(int64_t size) {
    return MAX(size - KEPT_BYTES, 0) / FREED_AT_ONCE_BYTES * FREED_AT_ONCE_BYTES;
}

void job_log_append(const char *job_folder, Slice lines) {
    int descriptor = -1;
    Error ignored;
    if (lines.length == 0 || !open_log(job_folder, O_WRONLY | O_APPEND, &descriptor, &ignored)) {
        return;
    }
    const int64_t size = lseek(descriptor, 0, SEEK_END);
    const int64_t start = first_kept(size + (int64_t)lines.length);
    if (file_write(descriptor, "a log", lines, &ignored) && start > first_kept(size)) {
        fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start);
    }
    close(descriptor);
}

/* `from` is where `text` was read. */
static void keep_whole_lines(Buffer *text, int64_t from, bool starts_midway, int64_t *place) {
    const char *first_end = starts_midway ? memchr(text->data, '\n', text->length) : NULL;
    const char *last_end = memrchr(text->data, '\n', text->length);
    const char *start = first_end == NULL ? text->data : first_end + 1;
    const char *end = last_end == NULL ? text->data : last_end + 1;
    *place = from + (end - text->data);
    text->length = (size_t)(end - start);
    memmove(text->data, start, text->length);
}

bool job_log_read(const char *job_folder, int64_t *place, Buffer *text, Error *error) {
    int descriptor = -1;
    TRY(open_log(job_folder, O_RDONLY, &descriptor, error));
    const int64_t size = lseek(descriptor, 0, SEEK_END);
    const int64_t wanted = *place < 0 ? size - LATEST_BYTES : MIN(*place, size);
    const int64_t from = MAX(wanted, first_kept(size));
    const size_t length = (size_t)MIN(size - from, MOST_READ_BYTES);
    const bool succeeded = file_read_at(descriptor, "the job's log", from,
                                        buffer_reserve(text, length), length, error);
    close(descriptor);
    TRY(succeeded);
    text->length = length;
    keep_whole_lines(text, from, from > 0 && from != *place, place);
    return true;
}
