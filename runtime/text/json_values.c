#include "runtime/text/json_values.h"

#include "runtime/base/files.h"
#include "runtime/data/value_text.h"

json_t *json_bytes(Slice bytes) {
    Arena arena = {0};
    const Slice valid = value_bytes_as_text(&arena, bytes);
    json_t *string = json_stringn(valid.length == 0 ? "" : valid.data, valid.length);
    arena_free(&arena);
    return string;
}

json_t *json_text(const char *text) {
    return text == NULL ? NULL : json_bytes(slice_of(text));
}

static int append_piece(const char *bytes, size_t length, void *text) {
    buffer_append(text, bytes, length);
    return 0;
}

void json_append(Buffer *text, const json_t *value) {
    json_dump_callback(value, append_piece, text,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

bool json_file_read(const char *folder, const char *name, json_t **value, Error *error) {
    char *path = memory_printf("%s/%s", folder, name);
    Buffer text = {0};
    json_error_t fault;
    const bool succeeded =
        file_read_all(path, &text, error) &&
        ((*value = json_loadb(text.data, text.length, JSON_ALLOW_NUL, &fault)) != NULL ||
         /* jansson's words would quote the file, which may hold a password. */
         error_set(error, ERROR_STATE, "%s is damaged at byte %d", path, fault.position));
    buffer_free(&text);
    free(path);
    return succeeded;
}

bool json_file_replace(const char *folder, const char *name, const json_t *value, Error *error) {
    Buffer text = {0};
    json_append(&text, value);
    buffer_append_char(&text, '\n');
    const bool succeeded = file_replace(folder, name, buffer_slice(&text), error);
    buffer_free(&text);
    return succeeded;
}
