/* Growable bytes on the heap. All zeroes is an empty buffer. */
#pragma once
#include "runtime/base/slice.h"

#include <stdarg.h>

typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_free(Buffer *buffer);
void buffer_grow(Buffer *buffer, size_t more_bytes);
PRINTF_LIKE(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments);
/* The contents with a NUL after them, borrowed until the buffer next changes. */
const char *buffer_string(Buffer *buffer);

/* Room for `more_bytes` at the end. Write there, then call buffer_commit(). */
static inline char *buffer_reserve(Buffer *buffer, size_t more_bytes) {
    if (UNLIKELY(buffer->capacity - buffer->length <= more_bytes)) {
        buffer_grow(buffer, more_bytes);
    }
    return buffer->data + buffer->length;
}

static inline void buffer_commit(Buffer *buffer, const char *end) {
    buffer->length = (size_t)(end - buffer->data);
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t length) {
    bytes_copy(buffer_reserve(buffer, length), data, length);
    buffer->length += length;
}

static inline void buffer_append_slice(Buffer *buffer, Slice slice) {
    buffer_append(buffer, slice.data, slice.length);
}

static inline void buffer_append_text(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_char(Buffer *buffer, char character) {
    *buffer_reserve(buffer, 1) = character;
    buffer->length++;
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return (Slice){buffer->data, buffer->length};
}
