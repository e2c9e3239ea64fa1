#include "app/task/protocol.h"

#include "runtime/base/clock.h"

json_t *problem_of_error(const Error *error) {
    json_t *problem = json_pack("{so so*}", "message", json_text(error->message), "hint",
                                error->hint[0] == '\0' ? NULL : json_text(error->hint));
    if (error->position.line > 0) {
        json_object_set_new(problem, "line", json_integer(error->position.line));
        json_object_set_new(problem, "column", json_integer(error->position.column));
    }
    return problem;
}

json_t *failure_of_error(const Error *error) {
    static const char *const kinds[ERROR_CANCELLED + 1] = {
        [ERROR_NONE] = "Crash",
        [ERROR_SQL] = "InvalidScript",
        [ERROR_DATA] = "BadRecord",
        [ERROR_IO] = "FileError",
        [ERROR_DISK] = "DiskError",
        [ERROR_UNAVAILABLE] = "ServiceUnavailable",
        [ERROR_REFUSED] = "ServiceRefused",
        [ERROR_STATE] = "StateError",
        [ERROR_MEMORY] = "OutOfMemory",
        [ERROR_COMMIT] = "CommitFailed",
        [ERROR_FENCED] = "Fenced",
        [ERROR_CANCELLED] = "Cancelled",
    };
    json_t *failure = problem_of_error(error);
    json_object_set_new(failure, "kind", json_string(kinds[error->code]));
    json_object_set_new(failure, "time", json_integer(clock_wall_ms()));
    return failure;
}

json_t *problem_as_text(const json_t *problem) {
    Buffer text = {0};
    if (json_integer_at(problem, "line") > 0) {
        buffer_printf(&text, "line %" JSON_INTEGER_FORMAT ", column %" JSON_INTEGER_FORMAT ": ",
                      json_integer_at(problem, "line"), json_integer_at(problem, "column"));
    }
    const char *message = json_text_at(problem, "message");
    const char *hint = json_text_at(problem, "hint");
    buffer_printf(&text, "%s%s%s", message == NULL ? "" : message, hint == NULL ? "" : "\n",
                  hint == NULL ? "" : hint);
    json_t *string = json_bytes(buffer_slice(&text));
    buffer_free(&text);
    return string;
}

bool error_of_problem(const json_t *problem, ErrorCode code, Error *error) {
    const SqlPosition position = {(uint32_t)json_integer_at(problem, "line"),
                                  (uint32_t)json_integer_at(problem, "column")};
    const char *text = json_text_at(problem, "message");
    const char *hint = json_text_at(problem, "hint");
    error_fill(error, code, position, "%s", text == NULL ? "no reason was given" : text);
    return hint != NULL && error_hint(error, "%s", hint);
}

bool error_of_message(const json_t *message, Error *error) {
    const json_int_t code = json_integer_at(message, "code");
    return error_of_problem(
        json_array_get(json_object_get(message, "problems"), 0),
        code > ERROR_NONE && code <= ERROR_CANCELLED ? (ErrorCode)code : ERROR_IO, error);
}

json_t *properties_as_json(const PropertyList *properties) {
    json_t *object = json_object();
    for (size_t i = 0; i < properties->count; i++) {
        json_object_set_new(object, properties->items[i].key,
                            json_text(properties->items[i].value));
    }
    return object;
}

PropertyList properties_of_json(Arena *arena, const json_t *object) {
    PropertyList properties = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)object, key, value) {
        ARENA_PUSH(arena, &properties, (Property){key, json_string_value(value)});
    }
    return properties;
}
