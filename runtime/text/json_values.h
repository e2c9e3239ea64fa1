/* What jansson lacks, for the reports, the replies and the small files that are JSON. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

#include <jansson.h>

/* A string of any bytes: what is not UTF-8 becomes U+FFFD. */
json_t *json_bytes(Slice bytes);
/* The same. NULL gives NULL. */
json_t *json_text(const char *text);

/* A member that is absent or of another type gives NULL, 0 or false. So does a NULL object. */
static inline const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline json_int_t json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline double json_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline bool json_flag_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

/* On one line, without a line end. */
void json_append(Buffer *text, const json_t *value);
/* The caller owns *value. What is not JSON is an ERROR_STATE. */
MUST_CHECK bool json_file_read(const char *folder, const char *name, json_t **value, Error *error);
/* As file_replace() does. */
MUST_CHECK bool json_file_replace(const char *folder, const char *name, const json_t *value,
                                  Error *error);
