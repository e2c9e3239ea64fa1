#include "runtime/base/memory.h"

#include "runtime/base/huge_pages.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A smaller block may be used sparsely, and huge pages would then swell an idle job. */
#define HUGE_FROM_BYTES (4 * MIB)

void *memory_checked(void *memory) {
    if (memory == NULL) {
        fputs("error: out of memory; run the same command to resume from the last checkpoint\n",
              stderr);
        _exit(1);
    }
    return memory;
}

static void *advised(void *memory, size_t size) {
    if (UNLIKELY(size >= HUGE_FROM_BYTES)) {
        huge_pages_advise(memory, size);
    }
    return memory;
}

void *memory_alloc(size_t size) {
    return advised(memory_checked(malloc(MAX(size, 1))), size);
}

void *memory_zeroed(size_t count, size_t size) {
    size_t total = 0;
    if (!__builtin_mul_overflow(count, size, &total) && total >= HUGE_FROM_BYTES) {
        /* calloc() might touch the pages before the advice is given. */
        return memset(memory_alloc(total), 0, total);
    }
    return memory_checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *memory, size_t size) {
    const size_t old_size = size >= HUGE_FROM_BYTES ? malloc_usable_size(memory) : size;
    if (old_size >= size) {
        return memory_checked(realloc(memory, MAX(size, 1)));
    }
    void *grown = memory_alloc(size);
    if (memory != NULL) {
        memcpy(grown, memory, old_size);
    }
    free(memory);
    return grown;
}

char *memory_strdup(const char *text) {
    return memory_checked(strdup(text));
}

char *memory_printf(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_checked(length < 0 ? NULL : text);
}
