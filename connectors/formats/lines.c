#include "connectors/formats/lines.h"

#include "runtime/text/byte_scan.h"

#define LINES_PER_SEARCH 256

ALWAYS_INLINE size_t add_line(Slice *records, size_t count, Slice line, bool keeps_empty_lines) {
    line.length -= line.length > 0 && line.data[line.length - 1] == '\r';
    records[count] = line;
    return count + (line.length > 0 || keeps_empty_lines);
}

void lines_frame(Framing *framing, bool keeps_empty_lines) {
    const ByteScanner *scanner = byte_scanner_fastest();
    Slice *records = framing->records;
    Slice rest = slice_skip(framing->bytes, lines_first_offset(framing));
    size_t count = 0;
    bool has_line_feeds = true;
    while (has_line_feeds && count < framing->most_records) {
        uint32_t ends[LINES_PER_SEARCH];
        const size_t most = MIN(framing->most_records - count, LINES_PER_SEARCH);
        const size_t end_count = scanner->find_all(rest, '\n', ends, most);
        size_t start = 0;
        for (size_t i = 0; i < end_count; i++) {
            const Slice line = {rest.data + start, ends[i] - start};
            count = add_line(records, count, line, keeps_empty_lines);
            start = ends[i] + 1;
        }
        rest = slice_skip(rest, start);
        has_line_feeds = end_count == most;
    }
    if (framing->is_file_end && rest.length > 0 && count < framing->most_records) {
        count = add_line(records, count, rest, keeps_empty_lines);
        rest.length = 0;
    }
    framing->record_count = count;
    framing->consumed_bytes = framing->bytes.length - rest.length;
}
