/* Cuts a file into records at the line ends that are neither quoted nor escaped. */
#include "connectors/formats/csv.h"
#include "connectors/formats/lines.h"

/* A quote that is not closed within this many bytes is taken for a stray one. */
#define LONGEST_QUOTED_BYTES (RECORD_MOST_BYTES / 2)

typedef struct Framer {
    CsvDialect dialect;
    ByteSearch search;
    bool is_file_end;
} Framer;

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* Gives no meaning to quotes and escapes. */
ALWAYS_INLINE size_t find_line_end(ByteSearch *search, size_t from) {
    size_t at = byte_search_from(search, from);
    while (at < search->text.length && !is_line_end(search->text.data[at])) {
        at = byte_search_next(search);
    }
    return at;
}

/* A quote has a meaning only at the start of a field. A delimiter before `literal_end` does not
 * count, since it was escaped or belongs to another record. */
static bool follows_delimiter(const CsvDialect *dialect, Slice bytes, size_t literal_end,
                              size_t at) {
    return at >= literal_end + dialect->delimiter_length &&
           csv_is_delimiter(dialect, bytes, at - dialect->delimiter_length);
}

/* The offset of the line end, or the length of the bytes if they hold none. */
ALWAYS_INLINE size_t find_record_end(Framer *framer, size_t line_start) {
    const CsvDialect *dialect = &framer->dialect;
    ByteSearch *search = &framer->search;
    const Slice bytes = search->text;
    const size_t start = csv_skip_indent(dialect, bytes, line_start);
    if (csv_is_comment(dialect, bytes, start)) {
        return find_line_end(search, start);
    }
    size_t literal_end = start;
    size_t at = byte_search_from(search, start);
    while (at < bytes.length && !is_line_end(bytes.data[at])) {
        if ((uint8_t)bytes.data[at] == dialect->escape) {
            literal_end = at + 2;
        } else if (at == start || follows_delimiter(dialect, bytes, literal_end, at)) {
            const ByteSearch at_opening = *search;
            bool has_escapes = false;
            const size_t closing = csv_closing_quote(dialect, search, at, &has_escapes);
            if (closing - at > LONGEST_QUOTED_BYTES ||
                (closing == bytes.length && framer->is_file_end)) {
                /* The line is a bad record, and need not take the rest of the file with it. */
                *search = at_opening;
                return find_line_end(search, at);
            }
            literal_end = closing + 1;
        }
        at = byte_search_from(search, literal_end);
    }
    return at;
}

/* Blank lines and comments may come before it. */
static bool may_be_header(const CsvDialect *dialect, Slice record) {
    size_t at = 0;
    while (at < record.length && record.data[at] == ' ') {
        at++;
    }
    return at < record.length && !csv_is_comment(dialect, record, at);
}

void csv_frame(const void *config, Framing *framing) {
    const Slice bytes = framing->bytes;
    Framer framer = {.dialect = csv_dialect(config), .is_file_end = framing->is_file_end};
    framer.search = byte_search_start(byte_scanner_fastest(),
                                      csv_special_bytes(&framer.dialect, '\n', '\r'), bytes);
    size_t start = lines_first_offset(framing);
    size_t count = 0;
    bool awaits_header = framing->is_file_start && ((const CsvConfig *)config)->has_header;
    while (start < bytes.length && count < framing->most_records) {
        const size_t end = find_record_end(&framer, start);
        /* After a carriage return, the next byte says whether the line end is complete. */
        const size_t last = end + (end < bytes.length && bytes.data[end] == '\r');
        if (last >= bytes.length && !framing->is_file_end) {
            break;
        }
        const Slice record = {bytes.data + start, end - start};
        if (UNLIKELY(awaits_header)) {
            awaits_header = !may_be_header(&framer.dialect, record);
        } else {
            framing->records[count++] = record;
        }
        start = last < bytes.length && bytes.data[last] == '\n' ? last + 1 : end + 1;
    }
    framing->record_count = count;
    /* Only a call at the file's start knows of the header, so it must be passed in that call. */
    framing->consumed_bytes = awaits_header && !framing->is_file_end ? 0 : MIN(start, bytes.length);
}
