#include "connectors/formats/faults.h"

#include "runtime/base/compression.h"
#include "runtime/text/utf8.h"

#include <stdio.h>

#define MOST_QUOTED_BYTES 60
#define CONTEXT_BYTES 16

void faults_add(Faults *faults, size_t record, const char *field, const char *reason) {
    if (faults->by_record == NULL) {
        faults->by_record = ARENA_NEW(faults->arena, BadRecord, faults->record_count);
    }
    if (faults->by_record[record].reason == NULL) {
        faults->by_record[record] = (BadRecord){record, field, reason};
    }
}

static void drop_rows_of_bad_records(const Faults *faults, Batch *batch) {
    uint32_t *rows = ARENA_ARRAY(faults->arena, uint32_t, batch->row_count);
    uint32_t *records = ARENA_ARRAY(faults->arena, uint32_t, batch->row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        const size_t record = origin_record(&batch->origin, row);
        rows[kept_count] = (uint32_t)row;
        records[kept_count] = (uint32_t)record;
        kept_count += faults->by_record[record].reason == NULL;
    }
    if (kept_count < batch->row_count) {
        *batch = batch_gather(faults->arena, batch, rows, kept_count);
        batch->origin.record_of_row = records;
    }
}

void faults_report(const Faults *faults, Decoded *decoded) {
    if (faults->by_record == NULL) {
        return;
    }
    for (size_t record = 0; record < faults->record_count; record++) {
        if (faults->by_record[record].reason == NULL) {
            continue;
        }
        if (faults->are_ignored) {
            decoded->ignored_count++;
        } else {
            ARENA_PUSH(faults->arena, &decoded->bad, faults->by_record[record]);
        }
    }
    if (!faults->are_ignored) {
        drop_rows_of_bad_records(faults, &decoded->batch);
    }
}

const char *fault_quote(Arena *arena, Slice text) {
    size_t length = MIN(text.length, MOST_QUOTED_BYTES);
    while (length < MIN(text.length, MOST_QUOTED_BYTES + 3) &&
           utf8_is_continuation(text.data[length])) {
        length++;
    }
    char *quoted = arena_bytes(arena, length * strlen("\\xff") + sizeof("\"...\""));
    char *to = stpcpy(quoted, "\"");
    size_t valid_end = 0;
    for (size_t at = 0; at < length; at++) {
        if (at >= valid_end) {
            valid_end = at + utf8_valid_length((Slice){text.data + at, length - at});
        }
        const uint8_t byte = (uint8_t)text.data[at];
        if (byte == '\t') {
            to = stpcpy(to, "\\t");
        } else if (byte < ' ' || byte == 0x7f || at == valid_end) {
            to += sprintf(to, "\\x%02x", byte);
        } else {
            *to++ = (char)byte;
        }
    }
    stpcpy(to, length < text.length ? "...\"" : "\"");
    return quoted;
}

const char *fault_not_utf8(Arena *arena, Slice text) {
    const size_t at = utf8_valid_length(text);
    size_t from = at - MIN(at, CONTEXT_BYTES);
    while (from < at && utf8_is_continuation(text.data[from])) {
        from++;
    }
    return arena_printf(arena, "the byte 0x%02x in %s is not valid UTF-8", (uint8_t)text.data[at],
                        fault_quote(arena, slice_skip(text, from)));
}

/* UTF-16 spells ASCII with a zero in every other byte. */
static bool looks_like_utf16(Slice record) {
    const char *bytes = record.data;
    return slice_starts_with(record, SLICE("\xff\xfe")) ||
           slice_starts_with(record, SLICE("\xfe\xff")) ||
           (record.length >= 4 && (bytes[0] == 0) != (bytes[1] == 0) &&
            (bytes[0] == 0) == (bytes[2] == 0) && (bytes[1] == 0) == (bytes[3] == 0));
}

const char *fault_not_plain_text(Slice record) {
    if (looks_like_utf16(record)) {
        return "the text looks like UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`";
    }
    if (slice_starts_with(record, SLICE("\x1f\x8b"))) {
        return "the data looks compressed with gzip; unpack it, or end a file's name in .gz";
    }
    if (compression_of_bytes(record) == COMPRESSION_ZSTD) {
        return "the data looks compressed with zstd; unpack it, or end a file's name in .zst";
    }
    return NULL;
}

const char *json_failure_reason(const JsonReader *reader) {
    const JsonText *text = &reader->text;
    const Slice rest =
        slice_skip((Slice){text->bytes, text->length}, MIN(reader->failed_at, text->length));
    if (rest.length == 0) {
        return arena_printf(reader->arena,
                            "the JSON ends where %s should follow: it is cut off, or spread over "
                            "several lines (`jq -c .` puts each record on one)",
                            reader->expected);
    }
    return arena_printf(reader->arena, "malformed JSON at byte %zu: expected %s, but found %s",
                        reader->failed_at + 1, reader->expected, fault_quote(reader->arena, rest));
}
