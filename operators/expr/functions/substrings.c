/* Finding and taking parts of text. Results borrow from the argument. Positions count characters,
 * from 1. */
#include "operators/expr/functions/families.h"
#include "operators/expr/lists.h"
#include "operators/expr/text/search.h"
#include "runtime/text/utf8.h"

/* A part may be shorter than the whole, so a CHAR gives a VARCHAR. */
static bool bind_part(Binding *binding) {
    const Type *whole = binding->args[strcmp(binding->function->name, "TRIM") == 0 ? 2 : 0]->type;
    binding->type = type_new(binding->builder->arena, TYPE_VARCHAR, whole->precision, 0);
    return true;
}

static void char_length(Call *call) {
    FOR_EACH_VALUE(call, row) {
        call->result.ints[row] = (int64_t)utf8_length(call->args[0].strings[row]);
    }
}

static void substring(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        const int64_t from = call->args[1].ints[row];
        const int64_t count = call_integer_or(call, 2, row, INT64_MAX);
        const int64_t skipped = from < 0 ? (int64_t)utf8_length(text) + from : MAX(from - 1, 0);
        if (UNLIKELY(count < 0)) {
            call_set_null(call, row);
        } else {
            call->result.strings[row] =
                skipped < 0 ? SLICE("")
                            : utf8_head(utf8_skip(text, (size_t)skipped), (size_t)count);
        }
    }
}

static void left(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const size_t count = (size_t)MAX(call->args[1].ints[row], 0);
        call->result.strings[row] = utf8_head(call->args[0].strings[row], count);
    }
}

static void right(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        const size_t count = (size_t)MAX(call->args[1].ints[row], 0);
        const size_t length = utf8_length(text);
        call->result.strings[row] = utf8_skip(text, length - MIN(count, length));
    }
}

static inline bool is_among(Slice character, Slice set) {
    size_t offset = 0;
    return set.length == 1 ? character.data[0] == set.data[0] : text_find(set, character, &offset);
}

static inline void trim_row(Call *call, size_t row, Slice text, Slice set, bool at_start,
                            bool at_end) {
    if (!call_may_try(call, row, text, set)) {
        return;
    }
    while (at_start && text.length > 0 && is_among(utf8_first(text), set)) {
        text = slice_skip(text, utf8_width(text.data[0]));
    }
    while (at_end && text.length > 0 && is_among(utf8_last(text), set)) {
        text.length -= utf8_last(text).length;
    }
    call->result.strings[row] = text;
}

static void trim(Call *call) {
    const bool at_start = !slice_equal(call->args[0].strings[0], SLICE("TRAILING"));
    const bool at_end = !slice_equal(call->args[0].strings[0], SLICE("LEADING"));
    FOR_EACH_VALUE(call, row) {
        trim_row(call, row, call->args[2].strings[row], call->args[1].strings[row], at_start,
                 at_end);
    }
}

static void trim_side(Call *call) {
    const bool at_start = !expr_is_call(call->expr, "RTRIM");
    const bool at_end = !expr_is_call(call->expr, "LTRIM");
    FOR_EACH_VALUE(call, row) {
        const Slice set = call->arg_count == 2 ? call->args[1].strings[row] : SLICE(" ");
        trim_row(call, row, call->args[0].strings[row], set, at_start, at_end);
    }
}

static void position(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice needle = call->args[0].strings[row];
        const int64_t from = call_integer_or(call, 2, row, 1);
        const int64_t skipped = from <= 1 || needle.length == 0 ? 0 : from - 1;
        const Slice rest = utf8_skip(call->args[1].strings[row], (size_t)skipped);
        size_t offset = 0;
        call->result.ints[row] =
            text_find(rest, needle, &offset)
                ? skipped + (int64_t)utf8_length((Slice){rest.data, offset}) + 1
                : 0;
    }
}

/* Occurrences may overlap. */
static int64_t nth_from_start(Slice text, Slice part, size_t skipped, int64_t nth) {
    TRY_ELSE(skipped <= utf8_length(text), return 0);
    Slice rest = utf8_skip(text, skipped);
    size_t offset = 0;
    while (text_find(rest, part, &offset)) {
        rest = slice_skip(rest, offset);
        if (--nth == 0) {
            return (int64_t)utf8_length((Slice){text.data, text.length - rest.length}) + 1;
        }
        TRY_ELSE(rest.length > 0, return 0);
        rest = utf8_skip(rest, 1);
    }
    return 0;
}

static int64_t nth_from_end(Slice text, Slice part, size_t skipped, int64_t nth) {
    const size_t length = utf8_length(text);
    for (text = utf8_head(text, length - MIN(skipped, length)); text.length > 0;
         text.length -= utf8_last(text).length) {
        if (slice_ends_with(text, part) && --nth == 0) {
            return (int64_t)(utf8_length(text) - utf8_length(part)) + 1;
        }
    }
    return 0;
}

static void instr(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        const Slice part = call->args[1].strings[row];
        const int64_t from = call->args[2].ints[row];
        const int64_t nth = call_integer_or(call, 3, row, 1);
        if (!call_may_try(call, row, text, part)) {
            continue;
        }
        if (nth < 1) {
            call_fail(call, row, "the occurrence in %s must be positive", call_show_all(call, row));
        } else if (from < 0) {
            call->result.ints[row] = nth_from_end(text, part, (size_t)(-(from + 1)), nth);
        } else {
            call->result.ints[row] =
                from == 0 ? 0 : nth_from_start(text, part, (size_t)from - 1, nth);
        }
    }
}

static bool bind_instr(Binding *binding) {
    const Expr *args[] = {binding->args[1], binding->args[0]};
    return binding->arg_count > 2 || binding_replace(binding, "POSITION", args, 2);
}

static void starts_with(Call *call) {
    FOR_EACH_VALUE(call, row) {
        call->result.bools[row] =
            slice_starts_with(call->args[0].strings[row], call->args[1].strings[row]);
    }
}

static void ends_with(Call *call) {
    FOR_EACH_VALUE(call, row) {
        call->result.bools[row] =
            slice_ends_with(call->args[0].strings[row], call->args[1].strings[row]);
    }
}

/* With an empty separator, Flink splits at white space. */
static inline bool find_separator(Slice text, Slice separator, size_t *offset) {
    if (separator.length == 1) {
        return text_find_byte(text, separator.data[0], offset);
    }
    if (separator.length > 0) {
        return text_find(text, separator, offset);
    }
    for (*offset = 0; *offset < text.length; ++*offset) {
        const char byte = text.data[*offset];
        if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
            return true;
        }
    }
    return false;
}

/* One look at the text finds all the separators of a block. */
static inline bool find_part_by_byte(Slice text, char separator, int64_t index, Slice *part) {
    TextSearch search = text_search_start(text, text_is_byte, &separator);
    size_t start = 0;
    for (; index > 0; index--) {
        start = text_search_next(&search, text_is_byte, &separator) + 1;
        TRY(start <= text.length);
    }
    *part = (Slice){text.data + start, text_search_next(&search, text_is_byte, &separator) - start};
    return true;
}

static inline bool find_part(Slice text, Slice separator, int64_t index, Slice *part) {
    TRY(index >= 0 && text.length > 0);
    if (separator.length == 1) {
        return find_part_by_byte(text, separator.data[0], index, part);
    }
    size_t offset = 0;
    for (; index > 0; index--) {
        TRY(find_separator(text, separator, &offset));
        text = slice_skip(text, offset + MAX(separator.length, 1));
    }
    *part = find_separator(text, separator, &offset) ? (Slice){text.data, offset} : text;
    return true;
}

static void split_index(Call *call) {
    FOR_EACH_VALUE(call, row) {
        if (!find_part(call->args[0].strings[row], call->args[1].strings[row],
                       call->args[2].ints[row], &call->result.strings[row])) {
            call_set_null(call, row);
        }
    }
}

static void add_parts(ListBuilder *lists, Slice text, Slice separator) {
    size_t offset = 0;
    while (separator.length > 0 && find_separator(text, separator, &offset)) {
        list_add_text(lists, (Slice){text.data, offset});
        text = slice_skip(text, offset + separator.length);
    }
    while (separator.length == 0 && utf8_first(text).length < text.length) {
        list_add_text(lists, utf8_first(text));
        text = utf8_skip(text, 1);
    }
    list_add_text(lists, text);
}

static void split(Call *call) {
    ListBuilder lists = {.call = call};
    FOR_EACH_VALUE(call, row) {
        if (call->args[0].strings[row].length > 0) {
            add_parts(&lists, call->args[0].strings[row], call->args[1].strings[row]);
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_texts(&lists, 0);
}

/* The separator may be given by its code. */
static bool bind_coded_separator(Binding *binding) {
    return expr_call(binding->builder, "CHR", &binding->args[1], 1, &binding->args[1],
                     binding->error);
}

#define SUBSTRING_ROW                                                                            \
    substring, {ARG_TEXT, ARG_INTEGER, ARG_INTEGER}, .optional_count = 1, .traits = GIVES_NULLS, \
                                                     .bind = bind_part
#define TRIM_ROW trim_side, {ARG_TEXT, ARG_TEXT}, .optional_count = 1, .bind = bind_part
#define POSITION_ROW position, {ARG_TEXT, ARG_TEXT, ARG_INTEGER}, &type_int, .optional_count = 1

const ScalarFunction substring_functions[] = {
    {"CHAR_LENGTH",
     char_length,
     {ARG_TEXT},
     &type_int,
     .syntax = "CHAR_LENGTH(text), CHARACTER_LENGTH(text)",
     .help = "The number of characters."},
    {"CHARACTER_LENGTH", char_length, {ARG_TEXT}, &type_int},
    {"SUBSTRING", SUBSTRING_ROW, .syntax = "SUBSTRING(text FROM start [FOR count])",
     .help = "The characters from a position, counted from 1 or, if negative, from the end. A "
             "negative count gives NULL."},
    {"SUBSTR", SUBSTRING_ROW, .syntax = "SUBSTR(text, start [, count])", .help = "The same."},
    {"LEFT",
     left,
     {ARG_TEXT, ARG_INTEGER},
     .bind = bind_part,
     .syntax = "LEFT(text, count)",
     .help = "The first characters."},
    {"RIGHT",
     right,
     {ARG_TEXT, ARG_INTEGER},
     .bind = bind_part,
     .syntax = "RIGHT(text, count)",
     .help = "The last characters."},
    {"TRIM",
     trim,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     .bind = bind_part,
     .syntax = "TRIM([[BOTH or LEADING or TRAILING] [characters] FROM] text)",
     .help = "Removes spaces, or any of the given characters, from the ends."},
    {"LTRIM", TRIM_ROW, .syntax = "LTRIM(text [, characters])", .help = "Trims the start."},
    {"RTRIM", TRIM_ROW, .syntax = "RTRIM(text [, characters])", .help = "Trims the end."},
    {"BTRIM", TRIM_ROW, .syntax = "BTRIM(text [, characters])", .help = "Trims both ends."},
    {"POSITION", POSITION_ROW, .syntax = "POSITION(part IN text [FROM start])",
     .help = "Where the part first occurs, from 1, or 0 if it does not."},
    {"LOCATE", POSITION_ROW, .syntax = "LOCATE(part, text [, start])", .help = "The same."},
    {"INSTR",
     instr,
     {ARG_TEXT, ARG_TEXT, ARG_INTEGER, ARG_INTEGER},
     &type_int,
     .optional_count = 2,
     .traits = CAN_FAIL,
     .bind = bind_instr,
     .syntax = "INSTR(text, part [, start [, occurrence]])",
     .help = "The same, with the text first. A negative start searches back from the end."},
    {"STARTSWITH",
     starts_with,
     {ARG_TEXT, ARG_TEXT},
     &type_boolean,
     .syntax = "STARTSWITH(text, part)",
     .help = "Whether text, or bytes, start with the part."},
    {"STARTSWITH", starts_with, {ARG_BYTES, ARG_BYTES}, &type_boolean},
    {"ENDSWITH",
     ends_with,
     {ARG_TEXT, ARG_TEXT},
     &type_boolean,
     .syntax = "ENDSWITH(text, part)",
     .help = "Whether text, or bytes, end with the part."},
    {"ENDSWITH", ends_with, {ARG_BYTES, ARG_BYTES}, &type_boolean},
    {"SPLIT",
     split,
     {ARG_TEXT, ARG_TEXT},
     &type_array_of_strings,
     .syntax = "SPLIT(text, separator)",
     .help = "An array of the parts between separators. An empty separator gives the characters."},
    {"SPLIT_INDEX",
     split_index,
     {ARG_TEXT, ARG_TEXT, ARG_INTEGER},
     &type_string,
     .traits = GIVES_NULLS,
     .syntax = "SPLIT_INDEX(text, separator, index)",
     .help = "One of the parts between separators, counted from 0. NULL if there is none."},
    {"SPLIT_INDEX",
     split_index,
     {ARG_TEXT, ARG_INTEGER, ARG_INTEGER},
     &type_string,
     .traits = GIVES_NULLS,
     .bind = bind_coded_separator},
    {0},
};
