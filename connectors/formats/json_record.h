/* Reads one JSON record at a time into cells, led by the wanted type. This takes all of JSON, and
 * says what is wrong with a malformed record. */
#pragma once
#include "connectors/formats/json_keys.h"

typedef struct JsonRecordReader {
    JsonReader reader;
    size_t record;         /* The one being read. */
    const JsonField *rows; /* The list whose elements are the records' objects. */
    Buffer scratch;
} JsonRecordReader;

static inline void json_record_turn_to(JsonRecordReader *self, const Slice *records,
                                       size_t record) {
    self->record = record;
    self->reader.text = (JsonText){records[record].data, records[record].length};
    self->reader.expected = NULL;
}

/* Adds the record's rows. If it is malformed, the caller takes them back. */
MUST_CHECK bool json_record_read(JsonRecordReader *self);
/* Reads the value at `at` into a row of `field`. Returns its end, or JSON_FAILED. */
size_t json_record_read_value(JsonRecordReader *self, const JsonField *field, size_t at, size_t row,
                              size_t depth);

/* Steps from the opening brace or the end of a value to the next value. Returns false if the object
 * has ended or is malformed. */
ALWAYS_INLINE bool json_read_lead(JsonReader *reader, const JsonText *text, bool is_first,
                                  size_t *at, Slice *name) {
    TRY(json_next_item(reader, text, at, is_first, '}'));
    *at = json_read_key(reader, text, *at, name);
    if (UNLIKELY(*at >= text->length)) {
        *at = json_fail(reader, *at, "a value");
        return false;
    }
    return true;
}
