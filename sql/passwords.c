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

/* The last word before the equals sign, in quotes or not. It starts no earlier than `start`. */
static Slice commented_key(const char *start, const char *equals) {
    const char *end = equals;
    while (end > start && strchr(" \t'`", end[-1]) != NULL) {
        end--;
    }
    const char *key = end;
    while (key > start && strchr(" \t\n'`", key[-1]) == NULL) {
        key--;
    }
    return (Slice){key, (size_t)(end - key)};
}

/* Without its quotes, if it has any. It never takes the end of the comment with it. */
static Slice commented_value(const char *equals) {
    const char *value = equals + 1 + strspn(equals + 1, " \t");
    const bool is_quoted = *value == '\'';
    value += is_quoted;
    const char *end = value;
    while (*end != '\0' && strncmp(end, "*/", 2) != 0) {
        const bool is_doubled_quote = is_quoted && strncmp(end, "''", 2) == 0;
        if (!is_doubled_quote && strchr(is_quoted ? "'\r\n" : "'; \t\r\n", *end) != NULL) {
            break;
        }
        end += 1 + is_doubled_quote;
    }
    return (Slice){value, (size_t)(end - value)};
}

/* What lies between two tokens: white space, and comments, in which options are often left. */
static void append_gap(Clearing *clearing, Slice gap) {
    Arena *arena = clearing->arena;
    if (memchr(gap.data, '=', gap.length) == NULL) {
        buffer_append_slice(&clearing->text, gap);
        return;
    }
    const char *rest = arena_string(arena, gap);
    for (const char *equals; (equals = strchr(rest, '=')) != NULL;) {
        const Slice value = commented_value(equals);
        const Slice found = password_find(arena_string(arena, commented_key(rest, equals)),
                                          arena_string(arena, value));
        const bool is_hidden = found.length > 0 && !is_plain_reference(found);
        buffer_append(&clearing->text, rest, (size_t)(value.data - rest));
        buffer_append_slice(&clearing->text, is_hidden ? SLICE(SECRET_STARS) : value);
        rest = value.data + value.length;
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
