/* Borrowed bytes. `data` may be NULL only when `length` is 0, and no NUL follows the last byte. */
#pragma once
#include "runtime/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Slice {
    const char *data;
    size_t length;
} Slice;

#define SLICE(literal) ((Slice){"" literal, sizeof(literal) - 1})
/* For "%.*s". It shows at most 200 bytes, so that users' data cannot crowd out a message. */
#define SLICE_SHOWN(slice) (int)MIN((slice).length, 200), ((slice).length > 0 ? (slice).data : "")

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}

static inline Slice slice_skip(Slice slice, size_t count) {
    return count == 0 ? slice : (Slice){slice.data + count, slice.length - count};
}

/* Has the CPU fetch the first few cache lines. It follows a longer read by itself. */
ALWAYS_INLINE void slice_prefetch(Slice slice) {
    for (size_t at = 0; at < MIN(slice.length, 512); at += 64) {
        __builtin_prefetch(slice.data + at);
    }
    __builtin_prefetch(slice_skip(slice, slice.length).data);
}

static inline uint64_t load_u64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof(value));
    return value;
}

static inline uint32_t load_u32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof(value));
    return value;
}

/* Keys and field values are mostly short, and there two overlapping words beat a library call. */
ALWAYS_INLINE bool bytes_equal(const char *a, const char *b, size_t length) {
    if (length > 32) {
        return memcmp(a, b, length) == 0;
    }
    if (length >= 8) {
        uint64_t difference = load_u64(a + length - 8) ^ load_u64(b + length - 8);
        for (size_t at = 0; at + 8 < length; at += 8) {
            difference |= load_u64(a + at) ^ load_u64(b + at);
        }
        return difference == 0;
    }
    if (length >= 4) {
        return load_u32(a) == load_u32(b) && load_u32(a + length - 4) == load_u32(b + length - 4);
    }
    return length == 0 ||
           (a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1]);
}

/* memcpy for short strings, for the same reason. Returns the end of the copy. */
ALWAYS_INLINE char *bytes_copy(char *restrict to, const char *restrict from, size_t length) {
    if (length > 32) {
        memcpy(to, from, length);
    } else if (length >= 16) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length > 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
    return to + length;
}

ALWAYS_INLINE bool slice_equal(Slice a, Slice b) {
    return a.length == b.length && bytes_equal(a.data, b.data, a.length);
}

/* By unsigned bytes, which for UTF-8 is by code point. */
static inline int slice_compare(Slice a, Slice b) {
    const size_t shared = MIN(a.length, b.length);
    for (size_t at = 0; shared >= 8 && at < MIN(shared, 24); at += 8) {
        const uint64_t a_word = load_u64(a.data + MIN(at, shared - 8));
        const uint64_t b_word = load_u64(b.data + MIN(at, shared - 8));
        if (a_word != b_word) {
            return __builtin_bswap64(a_word) < __builtin_bswap64(b_word) ? -1 : 1;
        }
    }
    const int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

/* How far they agree, given that they do up to `depth`. */
static inline size_t slice_shared_length(Slice a, Slice b, size_t depth) {
    const size_t shorter = MIN(a.length, b.length);
    for (; depth + 8 <= shorter; depth += 8) {
        const uint64_t difference = load_u64(a.data + depth) ^ load_u64(b.data + depth);
        if (difference != 0) {
            return depth + (size_t)__builtin_ctzll(difference) / 8;
        }
    }
    while (depth < shorter && a.data[depth] == b.data[depth]) {
        depth++;
    }
    return depth;
}

static inline bool slice_starts_with(Slice slice, Slice prefix) {
    return slice.length >= prefix.length && bytes_equal(slice.data, prefix.data, prefix.length);
}

static inline bool slice_ends_with(Slice slice, Slice suffix) {
    return slice.length >= suffix.length &&
           slice_equal(slice_skip(slice, slice.length - suffix.length), suffix);
}
