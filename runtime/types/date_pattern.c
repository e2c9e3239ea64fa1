#include "runtime/types/date_pattern.h"

#include <ctype.h>

#define MOST_REPEATS 19

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

static bool is_number(const DateField *field) {
    switch (field->letter) {
    case 'M':
    case 'L':
    case 'Q':
    case 'q':
    case 'e':
    case 'c':
        return field->count <= 2;
    default:
        return strchr("yuYDdwWFhHkKmsSAnN", field->letter) != NULL;
    }
}

static int64_t grain_of(const DatePattern *pattern, DateField field) {
    if (strchr("nN", field.letter) ||
        (field.letter == 'S' && field.count > 3 && !pattern->is_simple)) {
        return 0;
    }
    if (strchr("SA", field.letter)) {
        return 1;
    }
    if (strchr("sm", field.letter)) {
        return field.letter == 's' ? MILLIS_PER_SECOND : MILLIS_PER_MINUTE;
    }
    return strchr("ahHkK", field.letter) ? MILLIS_PER_HOUR : MILLIS_PER_DAY;
}

static void add_literal(Arena *arena, DatePattern *pattern, const char *byte) {
    DateField *last =
        pattern->fields.count == 0 ? NULL : &pattern->fields.items[pattern->fields.count - 1];
    if (last != NULL && last->letter == 0 && last->literal.data + last->literal.length == byte) {
        last->literal.length++;
    } else {
        ARENA_PUSH(arena, &pattern->fields, (DateField){.literal = {byte, 1}});
    }
}

static bool add_field(Arena *arena, DatePattern *pattern, DateField field, Slice text,
                      Error *error) {
    const char *known =
        pattern->is_simple ? "GyYMLwWDdFEuaHkKhmsSzZX" : "GuyYQqMLwWDdFEecahKkHmsSAnNVzOXxZ[]";
    const bool is_fraction = field.letter == 'S' && !pattern->is_simple;
    if (strchr(known, field.letter) == NULL || field.count > (is_fraction ? 9 : MOST_REPEATS)) {
        error_set(
            error, ERROR_DATA, "the date pattern \"%.*s\" has %s letter %c", SLICE_SHOWN(text),
            strchr(known, field.letter) == NULL ? "the unknown" : "too many of the", field.letter);
        return error_hint(error,
                          "Put ordinary letters in quotes, as in 'yyyy-MM-dd''T''HH:mm:ss'.");
    }
    field.is_number = is_number(&field);
    pattern->grain_millis = MIN(pattern->grain_millis, grain_of(pattern, field));
    ARENA_PUSH(arena, &pattern->fields, field);
    return true;
}

static bool compile(Arena *arena, Slice text, bool is_simple, void **compiled, Error *error) {
    DatePattern *pattern = ARENA_NEW(arena, DatePattern, 1);
    *pattern = (DatePattern){.is_simple = is_simple, .grain_millis = MILLIS_PER_DAY};
    bool is_quoted = false;
    for (size_t at = 0; at < text.length; at++) {
        const char byte = text.data[at];
        const bool is_bracket = !is_simple && (byte == '[' || byte == ']');
        if (byte == '\'' && at + 1 < text.length && text.data[at + 1] == '\'') {
            add_literal(arena, pattern, &text.data[at++]);
        } else if (byte == '\'') {
            is_quoted = !is_quoted;
        } else if (is_quoted || !(is_bracket || isalpha((unsigned char)byte))) {
            add_literal(arena, pattern, &text.data[at]);
        } else {
            DateField field = {byte, 1};
            for (; !is_bracket && at + 1 < text.length && text.data[at + 1] == byte; at++) {
                field.count++;
            }
            TRY(add_field(arena, pattern, field, text, error));
        }
    }
    if (is_quoted) {
        return error_set(error, ERROR_DATA, "the date pattern \"%.*s\" leaves a quote open",
                         SLICE_SHOWN(text));
    }
    *compiled = pattern;
    return true;
}

bool date_pattern_compile(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile(arena, text, false, compiled, error);
}

bool date_pattern_compile_simple(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile(arena, text, true, compiled, error);
}
