#include "sql/parse/variables.h"

#include "runtime/base/buffer.h"
#include "runtime/base/hash.h"

/* *rest is just past the "${", and is moved past the "}". */
static bool read_reference(const Variables *variables, Arena *arena, const char **rest,
                           SqlPosition position, Slice *value, Error *error) {
    const Slice name = {*rest, strspn(*rest, VARIABLE_NAME_CHARACTERS)};
    const char *name_end = name.data + name.length;
    const char *end = strchr(name_end, '}');
    const bool has_default = strncmp(name_end, ":-", 2) == 0;
    if (name.length == 0 || end == NULL || (end != name_end && !has_default)) {
        error_at(error, position, "this value has a malformed variable");
        return error_hint(error, "Write ${NAME} or ${NAME:-default}, or $${ for the text ${.");
    }
    *rest = end + 1;

    const char *key = arena_string(arena, name);
    const Property *given = property_find(variables->given, key);
    const char *found = given != NULL ? given->value : NULL;
    if (found == NULL && !variables->ignores_environment) {
        found = getenv(key);
    }
    if (has_default && (found == NULL || found[0] == '\0')) {
        *value = (Slice){name_end + 2, (size_t)(end - name_end - 2)};
        return true;
    }
    if (found == NULL) {
        error_at(error, position, "the variable %s is not set", key);
        if (variables->ignores_environment) {
            return error_hint(error,
                              "Give it among the job's variables, as with `weir submit --var "
                              "%s=VALUE`, or write ${%s:-default}.",
                              key, key);
        }
        return error_hint(
            error, "Pass --var %s=VALUE, set it in the environment, or write ${%s:-default}.", key,
            key);
    }
    *value = slice_of(found);
    return true;
}

bool variables_expand(Variables *variables, Arena *arena, const char *text, SqlPosition position,
                      const char **expanded, Error *error) {
    bool succeeded = false;
    Buffer result = {0};
    while (*text != '\0') {
        if (strncmp(text, "$${", 3) == 0) {
            buffer_append_text(&result, "${");
            text += 3;
        } else if (strncmp(text, "${", 2) == 0) {
            Slice value = {0};
            text += 2;
            TRY_CLEANUP(read_reference(variables, arena, &text, position, &value, error));
            variables->hash = hash_more(variables->hash, value);
            buffer_append_slice(&result, value);
        } else {
            buffer_append_char(&result, *text++);
        }
    }
    *expanded = arena_strdup(arena, buffer_string(&result));
    succeeded = true;
cleanup:
    buffer_free(&result);
    return succeeded;
}
