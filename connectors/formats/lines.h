/* Framing for formats with one record per line, and what other framers share with them. */
#pragma once
#include "runtime/io/format.h"

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

/* Where the first record starts: after the byte order mark, if there is one. */
static inline size_t lines_first_offset(const Framing *framing) {
    const bool has_mark =
        framing->is_file_start && slice_starts_with(framing->bytes, BYTE_ORDER_MARK);
    return has_mark ? BYTE_ORDER_MARK.length : 0;
}

/* A message may hold what framing takes off a file's line. */
static inline Slice lines_strip(Slice record) {
    if (UNLIKELY(slice_starts_with(record, BYTE_ORDER_MARK))) {
        record = slice_skip(record, BYTE_ORDER_MARK.length);
    }
    record.length -= record.length > 0 && record.data[record.length - 1] == '\n';
    record.length -= record.length > 0 && record.data[record.length - 1] == '\r';
    return record;
}

/* Whether it is empty, or all spaces. */
static inline bool lines_is_blank(Slice record) {
    size_t at = 0;
    while (at < record.length && record.data[at] == ' ') {
        at++;
    }
    return at == record.length;
}

/* Lines end in LF or CRLF. */
void lines_frame(Framing *framing, bool keeps_empty_lines);
