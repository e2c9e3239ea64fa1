#include "runtime/base/buffer.h"

#include "runtime/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_grow(Buffer *buffer, size_t more_bytes) {
    buffer->capacity = MAX(buffer->capacity * 2, buffer->length + more_bytes + 64);
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    buffer->length += length;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
