#include "connectors/formats/csv_hints.h"

#include "connectors/formats/faults.h"

static size_t count_of(Slice text, char wanted) {
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++) {
        count += text.data[at] == wanted;
    }
    return count;
}

/* As an option's value: another common delimiter that the record has enough of. Or NULL. */
static const char *likely_delimiter(const CsvDialect *dialect, Slice record, size_t column_count) {
    static const struct {
        char byte;
        const char *spelling;
    } candidates[] = {{'\t', "\\t"}, {';', ";"}, {'|', "|"}, {',', ","}, {'\001', "\\u0001"}};
    for (size_t i = 0; column_count > 1 && i < COUNT_OF(candidates); i++) {
        if (candidates[i].byte != dialect->delimiter[0] &&
            count_of(record, candidates[i].byte) + 1 >= column_count) {
            return candidates[i].spelling;
        }
    }
    return NULL;
}

const char *csv_field_count_reason(Arena *arena, const CsvDialect *dialect, Slice record,
                                   size_t found_count, size_t column_count) {
    const char *reason =
        arena_printf(arena, "expected %zu field%s, but found %zu in %s", column_count,
                     column_count == 1 ? "" : "s", found_count, fault_quote(arena, record));
    const char *delimiter = likely_delimiter(dialect, record, column_count);
    if (delimiter != NULL) {
        return arena_printf(arena, "%s: try 'csv.field-delimiter' = '%s'", reason, delimiter);
    }
    if (slice_starts_with(record, SLICE("#"))) {
        return arena_printf(arena, "%s: 'csv.allow-comments' = 'true' skips comments", reason);
    }
    return reason;
}

/* Data that fails to convert nearly always has a digit in some field, and names seldom do. */
static bool looks_like_header(Arena *arena, Slice record, const char *column_name) {
    const char *text = arena_string(arena, record);
    const bool has_digit = strpbrk(text, "0123456789") != NULL;
    const bool has_letter = strpbrk(text, "aeiouAEIOU") != NULL;
    return (has_letter && !has_digit) || strncasecmp(text, column_name, strlen(column_name)) == 0;
}

void csv_add_hint(Arena *arena, Slice record, BadRecord *bad) {
    const char *not_plain = fault_not_plain_text(record);
    if (not_plain != NULL) {
        *bad = (BadRecord){bad->record, NULL, not_plain};
    } else if (bad->field != NULL && looks_like_header(arena, record, bad->field)) {
        bad->reason = arena_printf(
            arena, "%s. If this is a file's header line, set 'csv.header' = 'true'", bad->reason);
    }
}
