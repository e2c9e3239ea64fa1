#include "sql/passwords.h"

#include "runtime/base/buffer.h"
#include "runtime/base/secrets.h"
#include "sql/parse/statement.h"

typedef struct Clearing {
    Arena *arena;
    PropertyList known; /* The given variables, and the new ones. */
    ClearedScript result;
    Buffer text;
} Clearing;

/* NULL if it cannot be filled in. */
static const char *expand(const Clearing *clearing, Slice text) {
    Variables variables = {.given = &clearing->known, .ignores_environment = true};
    const char *expanded = NULL;
    Error ignored;
    return variables_expand(&variables, clearing->arena, arena_string(clearing->arena, text),
                            (SqlPosition){0}, &expanded, &ignored)
               ? expanded
               : NULL;
}

static bool is_plain_reference(Slice text) {
    return slice_starts_with(text, SLICE("${")) &&
           memchr(text.data, '}', text.length) == text.data + text.length - 1 &&
           memchr(text.data, ':', text.length) == NULL;
}

static const char *reference_to(Clearing *clearing, const char *password) {
    for (size_t number = 1;; number++) {
        const char *name = arena_printf(clearing->arena, "SECRET_%zu", number);
        const Property *known = property_find(&clearing->known, name);
        if (known == NULL) {
            ARENA_PUSH(clearing->arena, &clearing->known, (Property){name, password});
            ARENA_PUSH(clearing->arena, &clearing->result.variables, (Property){name, password});
        }
        if (known == NULL || strcmp(known->value, password) == 0) {
            return arena_printf(clearing->arena, "${%s}", name);
        }
    }
}

/* The value as it is to be written, or NULL if it can stay. */
static const char *clear_value(Clearing *clearing, const WrittenValue *value) {
    const char *written = value->token->text;
    Buffer cleared = {0};
    bool has_changed = false;
    const char *rest = written;
    for (Slice found; (found = password_find(value->key, rest)).length > 0;) {
        const char *password = expand(clearing, found);
        buffer_append(&cleared, rest, (size_t)(found.data - rest));
        rest = found.data + found.length;
        if (password != NULL) {
            ARENA_PUSH(clearing->arena, &clearing->result.passwords, password);
        }
        if (is_plain_reference(found)) {
            buffer_append_slice(&cleared, found);
        } else {
            has_changed = true;
            buffer_append_text(&cleared, reference_to(clearing, password != NULL ? password : ""));
        }
    }
    buffer_append_text(&cleared, rest);
    const char *text = arena_strdup(clearing->arena, buffer_string(&cleared));
    buffer_free(&cleared);
    if (!has_changed) {
        return NULL;
    }
    /* A password may lie in a variable's default, where no reference can stand. */
    const char *before = expand(clearing, slice_of(written));
    const char *after = expand(clearing, slice_of(text));
    return after != NULL && strcmp(before, after) == 0 ? text : reference_to(clearing, before);
}

static void append_quoted(Buffer *text, const char *value) {
    buffer_append_char(text, '\'');
    for (; *value != '\0'; value++) {
        buffer_append_text(text, *value == '\'' ? "'" : "");
        buffer_append_char(text, *value);
    }
    buffer_append_char(text, '\'');
}

/* Whether `at`, a quote, begins 'key' = 'value' on one line. */
static bool read_commented_option(char *at, char **key_end, char **value, char **value_end) {
    *key_end = at + 1 + strcspn(at + 1, "'\n");
    TRY(**key_end == '\'');
    char *equals = *key_end + 1 + strspn(*key_end + 1, " \t");
    TRY(*equals == '=');
    *value = equals + 1 + strspn(equals + 1, " \t");
    TRY(*(*value)++ == '\'');
    for (*value_end = *value + strcspn(*value, "'\n"); strncmp(*value_end, "''", 2) == 0;) {
        *value_end += 2 + strcspn(*value_end + 2, "'\n");
    }
    return **value_end == '\'';
}

/* What lies between two tokens: white space, and comments, in which options are often left. */
static void append_gap(Clearing *clearing, Slice gap) {
    char *rest =
        memchr(gap.data, '\'', gap.length) == NULL ? NULL : arena_string(clearing->arena, gap);
    if (rest == NULL) {
        buffer_append_slice(&clearing->text, gap);
        return;
    }
    char *key_end = NULL;
    char *value = NULL;
    char *value_end = NULL;
    for (char *at = rest; (at = strchr(at, '\'')) != NULL; at++) {
        if (!read_commented_option(at, &key_end, &value, &value_end)) {
            continue;
        }
        const Slice found = password_find(
            arena_string(clearing->arena, (Slice){at + 1, (size_t)(key_end - at - 1)}),
            arena_string(clearing->arena, (Slice){value, (size_t)(value_end - value)}));
        if (found.length > 0 && !is_plain_reference(found)) {
            buffer_append(&clearing->text, rest, (size_t)(value - rest));
            buffer_append_text(&clearing->text, SECRET_STARS);
            rest = value_end;
        }
        at = value_end;
    }
    buffer_append_text(&clearing->text, rest);
}

static void rewrite(Clearing *clearing, Slice script, const Token *tokens,
                    const WrittenValues *values) {
    const char *done = script.data;
    size_t next = 0;
    for (const Token *token = tokens;; token++) {
        append_gap(clearing, (Slice){done, (size_t)(token->source.data - done)});
        if (token->kind == TOKEN_END) {
            return;
        }
        done = token->source.data + token->source.length;
        const char *cleared = NULL;
        /* The parser may have read a value more than once. */
        for (; next < values->count && values->items[next].token->source.data < done; next++) {
            if (values->items[next].token->source.data == token->source.data) {
                cleared = clear_value(clearing, &values->items[next]);
            }
        }
        if (cleared != NULL) {
            append_quoted(&clearing->text, cleared);
        } else {
            buffer_append_slice(&clearing->text, token->source);
        }
    }
}

ClearedScript passwords_take_out(Arena *arena, Slice script, const PropertyList *variables) {
    Clearing clearing = {arena};
    properties_append(arena, &clearing.known, variables);
    WrittenValues values = {0};
    Variables recorder = {.given = variables, .ignores_environment = true, .written = &values};
    StatementList statements = {0};
    const Token *tokens = NULL;
    Error ignored;
    if (parse_script(arena, script, &recorder, &statements, &ignored) &&
        lexer_run(arena, script, &tokens, &ignored)) {
        rewrite(&clearing, script, tokens, &values);
    }
    clearing.result.text = arena_strdup(arena, buffer_string(&clearing.text));
    buffer_free(&clearing.text);
    return clearing.result;
}
