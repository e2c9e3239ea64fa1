#include "app/infer/infer.h"

#include "app/infer/delimited_table.h"
#include "app/infer/json_table.h"
#include "app/infer/reading.h"
#include "connectors/formats/faults.h"
#include "runtime/text/trim.h"
#include "runtime/text/utf8.h"

/* Of the control characters, text has tabs, line ends, colours and Hive's delimiters. */
static bool has_binary_byte(Slice record) {
    for (size_t at = 0; at < record.length; at++) {
        const char byte = record.data[at];
        if ((uint8_t)byte < ' ' &&
            (byte == '\0' || strchr("\t\n\r\033\001\002\003", byte) == NULL)) {
            return true;
        }
    }
    return false;
}

static bool is_not_utf8(Slice record) {
    return utf8_valid_length(record) < record.length;
}

static bool holds_for_most(const SampleRecords *head, bool (*test)(Slice record)) {
    size_t count = 0;
    for (size_t i = 0; i < head->count; i++) {
        count += test(head->items[i]);
    }
    return 2 * count > head->count;
}

static bool infer_raw(Arena *arena, const Sample *sample, bool is_text, InferredTable *table,
                      Error *error) {
    const Field field = is_text ? (Field){"line", &type_string} : (Field){"value", &type_bytes};
    table->options = reading_options(arena, "raw");
    table->row = type_row(arena, &field, 1);
    TRY(reading_run(arena, sample, table->row, NULL, NULL, table, error));
    ARENA_PUSH(arena, &table->notes,
               is_text
                   ? "The records are neither JSON nor delimited, so each is one value. "
                     "'format' = 'regex' cuts such lines into columns."
                   : "The records are not UTF-8 text, so each is one value. For text in another "
                     "encoding, declare a STRING and set 'raw.charset'.");
    return true;
}

static bool check_head(const Sample *sample, const SampleRecords *head, Error *error) {
    bool has_content = false;
    for (size_t i = 0; i < head->count; i++) {
        has_content |= text_trim(head->items[i]).length > 0 || has_binary_byte(head->items[i]);
    }
    const Slice start = sample->parts.count > 0 ? sample->parts.items[0].text : (Slice){0};
    const char *not_plain = fault_not_plain_text(start);
    if (not_plain != NULL) {
        return error_set(error, ERROR_DATA, "%s", not_plain);
    }
    /* A first line past the limit is left for the reading to report. */
    return has_content || start.length > RECORD_MOST_BYTES ||
           error_set(error, ERROR_DATA, "it has no record to infer a table from");
}

bool infer_table(Arena *arena, const Sample *sample, InferRule rule, InferredTable *table,
                 Error *error) {
    *table = (InferredTable){0};
    const PropertyList by_lines = reading_options(arena, "json");
    const SampleRecords head = sample_head(arena, sample, reading_format(arena, &by_lines));
    TRY(check_head(sample, &head, error));
    if (rule.kind == INFER_JSON || (rule.kind == INFER_ANY && json_table_is_likely(&head))) {
        return json_table_infer(arena, sample, &head, table, error);
    }
    const bool is_other_encoding = holds_for_most(&head, is_not_utf8);
    if (rule.kind == INFER_ANY &&
        (holds_for_most(&head, has_binary_byte) || (is_other_encoding && sample->is_messages))) {
        return infer_raw(arena, sample, false, table, error);
    }
    Delimiting delimiting;
    TRY(delimiter_find(arena, sample, rule.delimiter, &delimiting, error));
    if (rule.kind == INFER_DELIMITED || delimiting.is_convincing) {
        return delimited_table_infer(arena, sample, &delimiting, table, error);
    }
    return infer_raw(arena, sample, !is_other_encoding, table, error);
}
