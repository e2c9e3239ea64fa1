/* The bytes of one split around its position. A reader has one window for plain local files, and so
 * one buffer and one open file, however many splits it serves. */
#pragma once
#include "connectors/filesystem/file_content.h"
#include "runtime/io/source.h"

/* All zeroes is a window on nothing. */
typedef struct FileWindow {
    const Split *split;
    char *path;
    FileContent content;
    bool is_verified; /* By file_content_verify(). */
    bool has_successor;
    uint64_t end_mark;
    int64_t position; /* In the file. */
    size_t at;        /* Of the position in `bytes`. The bytes of its mark lie before it. */
    Buffer bytes;
} FileWindow;

void file_window_free(FileWindow *window);

/* Turns to the split's position, unless it is there. Fails if the file is no longer the one that
 * the position was reached in. */
MUST_CHECK bool file_window_open(FileWindow *window, Split *split, S3Client *bucket,
                                 const ContainerType *container, Error *error);
/* Reads until `wanted_bytes` lie ahead or the file ends. RECORD_PADDING_BYTES follow them. */
MUST_CHECK bool file_window_fill(FileWindow *window, size_t wanted_bytes, Error *error);
/* Moves the window and its split on. The bytes passed stay valid until the next fill. */
void file_window_advance(FileWindow *window, Split *split, size_t byte_count);

static inline Slice file_window_ahead(const FileWindow *window) {
    return slice_skip(buffer_slice(&window->bytes), window->at);
}

static inline bool file_window_reaches_end(const FileWindow *window) {
    return window->position + (int64_t)file_window_ahead(window).length >= window->content.length;
}
