#include "app/topics/record_line.h"

#include "runtime/text/json_text.h"
#include "runtime/text/utf8.h"
#include "runtime/text/visible_text.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#define END_OF_YEAR_9999_MS INT64_C(253402300800000)

static void append_integer(Buffer *output, const char *lead, int64_t number) {
    buffer_append_text(output, lead);
    buffer_commit(output, integer_write(buffer_reserve(output, NUMBER_TEXT_BYTES), number));
}

void record_line_text(Buffer *output, const KafkaRecord *record) {
    if (record->timestamp_ms >= 0 && record->timestamp_ms < END_OF_YEAR_9999_MS) {
        buffer_commit(output, timestamp_write(buffer_reserve(output, TIME_TEXT_BYTES),
                                              (Timestamp){record->timestamp_ms}, 'T', 3));
        buffer_append_char(output, 'Z');
    } else {
        append_integer(output, "", record->timestamp_ms);
    }
    append_integer(output, "  ", record->partition);
    append_integer(output, ":", record->offset);
    if (record->key.data != NULL) {
        buffer_append_text(output, "  [");
        visible_text_append(output, record->key, VISIBLE_ON_ONE_LINE);
        buffer_append_char(output, ']');
    }
    buffer_append_text(output, "  ");
    visible_text_append(output, record->value.data == NULL ? SLICE("<NULL>") : record->value,
                        VISIBLE_ON_ONE_LINE);
    buffer_append_char(output, '\n');
}

/* JSON lets some control characters stand, and their visible form is one of its escapes. */
static void append_string(Buffer *output, Slice text) {
    Buffer json = {0};
    json_write_text(&json, text);
    visible_text_append(output, buffer_slice(&json), VISIBLE_ON_ONE_LINE);
    buffer_free(&json);
}

static void append_member(Buffer *output, const char *name, Slice bytes) {
    buffer_append_text(output, ",\"");
    buffer_append_text(output, name);
    buffer_append_text(output, "\":");
    if (bytes.data == NULL) {
        buffer_append_text(output, "null");
    } else if (utf8_valid_length(bytes) == bytes.length) {
        append_string(output, bytes);
    } else {
        Buffer text = {0};
        visible_text_append(&text, bytes, VISIBLE_AS_CHARACTERS);
        append_string(output, buffer_slice(&text));
        buffer_free(&text);
        buffer_printf(output, ",\"%s_base64\":", name);
        json_write_bytes(output, bytes);
    }
}

void record_line_json(Buffer *output, const KafkaRecord *record) {
    append_integer(output, "{\"partition\":", record->partition);
    append_integer(output, ",\"offset\":", record->offset);
    if (record->timestamp_ms == KAFKA_NO_TIMESTAMP) {
        buffer_append_text(output, ",\"timestamp\":null");
    } else {
        append_integer(output, ",\"timestamp\":", record->timestamp_ms);
    }
    append_member(output, "key", record->key);
    append_member(output, "value", record->value);
    buffer_append_text(output, "}\n");
}
