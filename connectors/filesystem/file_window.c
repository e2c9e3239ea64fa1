#include "connectors/filesystem/file_window.h"

#include "connectors/filesystem/file_split.h"

#include <inttypes.h>

#define LEAST_READ_BYTES (8 * KIB)

static void close_file(FileWindow *window) {
    file_content_close(&window->content);
    free(window->path);
    window->path = NULL;
    window->split = NULL;
}

void file_window_free(FileWindow *window) {
    close_file(window);
    buffer_free(&window->bytes);
}

static uint64_t current_check(const FileWindow *window) {
    const size_t length = MIN(window->at, FILE_MARK_BYTES);
    return file_mark_of((Slice){window->bytes.data + window->at - length, length}) +
           window->end_mark;
}

static bool read_more(FileWindow *window, size_t byte_count, Error *error) {
    const int64_t offset = window->position - (int64_t)window->at + (int64_t)window->bytes.length;
    /* With the padding at once, so that a long record's buffer does not grow twice. */
    const size_t left_bytes = (size_t)MAX(window->content.length - offset, 0);
    buffer_reserve(&window->bytes, MIN(byte_count, left_bytes) + RECORD_PADDING_BYTES);
    TRY(file_content_read(&window->content, offset, byte_count, &window->bytes, error));
    memset(window->bytes.data + window->bytes.length, 0, RECORD_PADDING_BYTES);
    return true;
}

static bool refuse_changed(const FileWindow *window, const Split *split, Error *error) {
    if (window->has_successor) {
        error_set(error, ERROR_STATE,
                  "%s is being read in parts, and bytes before %" PRId64 " have changed or moved",
                  window->path, split->end);
        return error_hint(error, "Repair a record without changing its length, by padding it with "
                                 "spaces. Or start over with --fresh, which repeats output.");
    }
    error_set(error, ERROR_STATE, "%s was %s after the job had read it up to byte %" PRId64,
              window->path,
              window->content.length < split->position ? "truncated" : "replaced or changed",
              split->position);
    return error_hint(error, "Restore the file up to that byte; what follows may change. Or start "
                             "over with --fresh, which repeats output.");
}

static bool open_and_verify(FileWindow *window, const Split *split, S3Client *bucket,
                            const ContainerType *container, Error *error) {
    FileContent *content = &window->content;
    if (!file_content_open(content, (FilePlace){window->path, bucket}, container,
                           split->position - (int64_t)window->at, error)) {
        return error->code == ERROR_IO &&
               error_hint(error, "The job has found this file and has not read all of it. Restore "
                                 "it, or start over with --fresh, which repeats output.");
    }
    TRY(read_more(window, window->at, error));
    if (content->length < (window->has_successor ? split->end : split->position)) {
        return refuse_changed(window, split, error);
    }
    TRY(!window->has_successor ||
        file_mark_read(&content->file, split->end, &window->end_mark, error));
    return current_check(window) == split->check || refuse_changed(window, split, error);
}

static void note_end(const FileWindow *window, Split *split) {
    _Static_assert(FILE_LENGTH_UNKNOWN == SPLIT_NO_END, "the one stands for the other");
    if (!window->has_successor) {
        split->end = window->content.length;
    }
    split->available = MIN(split->end, file_content_likely_length(&window->content));
}

bool file_window_open(FileWindow *window, Split *split, S3Client *bucket,
                      const ContainerType *container, Error *error) {
    if (window->split == split && window->position == split->position) {
        return true;
    }
    close_file(window);
    const Slice path = file_split_path(split);
    window->path = memory_printf("%.*s", (int)path.length, path.data);
    window->has_successor = file_split_has_successor(split);
    window->end_mark = 0;
    window->position = split->position;
    window->at = (size_t)MIN(split->position, FILE_MARK_BYTES);
    window->bytes.length = 0;
    TRY(open_and_verify(window, split, bucket, container, error));
    window->split = split;
    note_end(window, split);
    return true;
}

bool file_window_fill(FileWindow *window, size_t wanted_bytes, Error *error) {
    const size_t held_bytes = file_window_ahead(window).length;
    if (held_bytes >= wanted_bytes || file_window_reaches_end(window)) {
        return true;
    }
    const size_t kept_before = MIN(window->at, FILE_MARK_BYTES);
    window->bytes.length = kept_before + held_bytes;
    memmove(window->bytes.data, window->bytes.data + window->at - kept_before,
            window->bytes.length);
    window->at = kept_before;
    return read_more(window, MAX(wanted_bytes - held_bytes, LEAST_READ_BYTES), error);
}

void file_window_advance(FileWindow *window, Split *split, size_t byte_count) {
    window->at += byte_count;
    window->position += (int64_t)byte_count;
    split->position = window->position;
    split->check = current_check(window);
    note_end(window, split);
    split->is_finished = split->position >= split->end;
}
