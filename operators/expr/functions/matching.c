/* LIKE, SIMILAR TO and regular expressions. */
#include "operators/expr/functions/families.h"
#include "operators/expr/lists.h"
#include "operators/expr/text/like.h"
#include "operators/expr/text/regex.h"
#include "operators/expr/text/search.h"
#include "runtime/text/utf8.h"

static void like(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const LikePattern *pattern = call_pattern(call, 1, row);
        call->result.bools[row] =
            pattern != NULL && like_matches(pattern, call->args[0].strings[row]);
    }
}

/* Returns false if the escape character stands before one that needs none. */
static bool use_backslash(Slice pattern, Slice escape, Buffer *to) {
    while (pattern.length > 0) {
        const bool is_escaped = slice_starts_with(pattern, escape);
        pattern = slice_skip(pattern, is_escaped ? escape.length : 0);
        TRY(pattern.length > 0);
        const Slice next = utf8_first(pattern);
        const bool is_special = strchr("%_[]()|^-+*?{}", next.data[0]) != NULL;
        TRY(!is_escaped || is_special || slice_equal(next, escape));
        buffer_append_text(to, (is_escaped && is_special) || next.data[0] == '\\' ? "\\" : "");
        buffer_append_slice(to, next);
        pattern = slice_skip(pattern, next.length);
    }
    return true;
}

static void change_escape(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice escape = call->args[1].strings[row];
        if (utf8_length(escape) != 1) {
            call_fail(call, row, "ESCAPE takes one character, not %s", call_show(call, 1, row));
        } else if (use_backslash(call->args[0].strings[row], escape, call->scratch)) {
            call_take_scratch(call, row);
        } else {
            call->scratch->length = 0;
            call_fail(call, row, "in the pattern %s, %s has nothing to escape",
                      call_show(call, 0, row), call_show(call, 1, row));
        }
    }
}

/* The pattern is rewritten for the usual escape character, which folds if both are constants. */
static bool bind_escape(Binding *binding) {
    if (binding->arg_count == 2) {
        return true;
    }
    binding->arg_count = 2;
    return expr_call(binding->builder, "ESCAPE", binding->args + 1, 2, &binding->args[1],
                     binding->error);
}

/* Without ESCAPE, Flink takes a backslash as ordinary in a constant pattern that has no _. */
static bool bind_like(Binding *binding) {
    const Vector *constant = expr_value(binding->args[1]);
    if (binding->arg_count == 3 || constant == NULL) {
        return bind_escape(binding);
    }
    const Slice pattern = constant->strings[0];
    Buffer escaped = {0};
    size_t offset = 0;
    if (!text_find_byte(pattern, '_', &offset) && use_backslash(pattern, SLICE("_"), &escaped)) {
        binding->args[1] = expr_text(binding->builder, buffer_slice(&escaped));
    }
    buffer_free(&escaped);
    return true;
}

/* One search of a text for the regular expression in an argument. */
typedef struct Search {
    Call *call;
    size_t row;
    Slice text;
    size_t regex_index;
    Regex *regex; /* NULL once the row has failed. */
    size_t start; /* Of the latest match. */
    size_t end;
    size_t next; /* Where to go on. */
} Search;

static inline Search search_in(Call *call, size_t row, Slice text, size_t regex_index) {
    return (Search){call, row, text, regex_index, call_pattern(call, regex_index, row)};
}

/* Of the first argument for the second. */
static inline Search search_begin(Call *call, size_t row) {
    return search_in(call, row, call->args[0].strings[row], 1);
}

static inline bool search_next(Search *search) {
    TRY(search->regex != NULL && search->next <= search->text.length);
    const Match match = regex_find(search->regex, search->text, search->next);
    if (match == MATCH_TOO_HARD) {
        call_fail(search->call, search->row,
                  "the regular expression %s is past the limit on work for %s",
                  call_show(search->call, search->regex_index, search->row),
                  call_show(search->call, 0, search->row));
        search->regex = NULL;
    }
    TRY(match == MATCH_FOUND && regex_group(search->regex, 0, &search->start, &search->end));
    search->next = search->end;
    if (search->start == search->end) {
        const bool is_at_end = search->end == search->text.length;
        search->next += is_at_end ? 1 : utf8_width(search->text.data[search->end]);
    }
    return true;
}

static Slice text_between(Slice text, size_t start, size_t end) {
    return (Slice){slice_skip(text, start).data, end - start};
}

static void regexp(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        call->result.bools[row] = search_next(&search);
    }
}

static void regexp_extract(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        size_t start = 0;
        size_t end = 0;
        if (search_next(&search) &&
            regex_group(search.regex, call_integer_or(call, 2, row, 0), &start, &end)) {
            call->result.strings[row] = text_between(search.text, start, end);
        } else {
            call_set_null(call, row);
        }
    }
}

static void regexp_replace(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        size_t copied = 0;
        while (value_has_room(call->scratch) && search_next(&search)) {
            buffer_append_slice(call->scratch, text_between(search.text, copied, search.start));
            buffer_append_slice(call->scratch, call->args[2].strings[row]);
            copied = search.end;
        }
        buffer_append_slice(call->scratch, slice_skip(search.text, copied));
        call_take_scratch(call, row);
    }
}

static void regexp_count(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        int64_t count = 0;
        while (search_next(&search)) {
            count++;
        }
        call->result.ints[row] = count;
    }
}

static void regexp_position(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        const bool is_found = search_next(&search);
        const size_t before = utf8_length(text_between(search.text, 0, search.start));
        call->result.ints[row] = is_found ? (int64_t)before + 1 : 0;
    }
}

static void regexp_extract_all(Call *call) {
    ListBuilder lists = {.call = call};
    FOR_EACH_VALUE(call, row) {
        Search search = search_begin(call, row);
        const int64_t group = call_integer_or(call, 2, row, 1);
        if (search.regex == NULL || !regex_has_group(search.regex, group)) {
            call_set_null(call, row);
            continue;
        }
        while (search_next(&search)) {
            size_t start = 0;
            size_t end = 0;
            if (regex_group(search.regex, group, &start, &end)) {
                list_add_text(&lists, text_between(search.text, start, end));
            } else {
                list_add_null_text(&lists);
            }
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_texts(&lists, 0);
}

/* As in Java's split(), an empty match at the start separates nothing. */
static bool next_separator(Search *search) {
    return search_next(search) && (search->end > 0 || search_next(search));
}

typedef struct Entries {
    ListBuilder keys;
    ListBuilder values;
} Entries;

static void add_entry(Call *call, size_t row, Slice pair, Entries *entries) {
    Search search = search_in(call, row, pair, 2);
    if (next_separator(&search)) {
        list_add_text(&entries->keys, text_between(pair, 0, search.start));
        list_add_text(&entries->values, slice_skip(pair, search.end));
    } else {
        list_add_text(&entries->keys, pair);
        list_add_null_text(&entries->values);
    }
}

/* Empty pairs count only if one that is not empty follows. They all have the same key. */
static void add_entries(Call *call, size_t row, Entries *entries) {
    Search search = search_begin(call, row);
    bool follows_empty = false;
    for (size_t from = 0; from < search.text.length && !vector_is_null(&call->result, row);) {
        const bool has_more = next_separator(&search);
        const Slice pair =
            text_between(search.text, from, has_more ? search.start : search.text.length);
        from = has_more ? search.end : search.text.length;
        if (pair.length > 0 && follows_empty) {
            add_entry(call, row, SLICE(""), entries);
        }
        if (pair.length > 0) {
            add_entry(call, row, pair, entries);
        }
        follows_empty = pair.length == 0;
    }
}

static void text_to_map(Call *call) {
    Entries entries = {{.call = call}, {.call = call}};
    FOR_EACH_VALUE(call, row) {
        add_entries(call, row, &entries);
        list_end_row(&entries.keys, row);
    }
    call->result.children[0] = list_texts(&entries.keys, 0);
    call->result.children[1] = list_texts(&entries.values, 1);
    maps_drop_repeated_keys(call);
}

static bool bind_map(Binding *binding) {
    binding->type = type_map(binding->builder->arena, &type_string, &type_string);
    return true;
}

static bool bind_usual_separators(Binding *binding) {
    const Expr *args[] = {binding->args[0], expr_text(binding->builder, SLICE(",")),
                          expr_text(binding->builder, SLICE("="))};
    return binding_replace(binding, "STR_TO_MAP", args, COUNT_OF(args));
}

#define TEXTS \
    { ARG_TEXT, ARG_TEXT }
#define WITH_ESCAPE {ARG_TEXT, ARG_TEXT, ARG_TEXT}, &type_boolean, .optional_count = 1
#define BY_REGEX .patterns = {[1] = &regex_syntax}, .traits = CAN_FAIL

const ScalarFunction matching_functions[] = {
    {"LIKE", like, WITH_ESCAPE, .bind = bind_like, .traits = IS_INFIX,
     .patterns = {[1] = &like_syntax}, .syntax = "text [NOT] LIKE pattern [ESCAPE character]",
     .help = "% stands for any text and _ for any character. The escape character, if given, "
             "makes them ordinary. Otherwise a backslash does, except in a constant pattern that "
             "has no _."},
    {"SIMILAR TO", regexp, WITH_ESCAPE, .bind = bind_escape, .traits = IS_INFIX | CAN_FAIL,
     .patterns = {[1] = &similar_syntax},
     .syntax = "text [NOT] SIMILAR TO pattern [ESCAPE character]",
     .help = "Like LIKE, with the | * + ? {} () and [] of regular expressions."},
    {"ESCAPE", change_escape, TEXTS, &type_string, .traits = IS_INFIX | CAN_FAIL},
    {"REGEXP", regexp, TEXTS, &type_boolean, BY_REGEX, .syntax = "REGEXP(text, regex)",
     .help = "Whether a regular expression, in Java's dialect, matches anywhere in the text."},
    {"REGEXP_EXTRACT",
     regexp_extract,
     {ARG_TEXT, ARG_TEXT, ARG_INTEGER},
     &type_string,
     .optional_count = 1,
     BY_REGEX | GIVES_NULLS,
     .syntax = "REGEXP_EXTRACT(text, regex [, group])",
     .help = "The first match, or one of its groups. NULL if there is none."},
    {"REGEXP_EXTRACT_ALL",
     regexp_extract_all,
     {ARG_TEXT, ARG_TEXT, ARG_INTEGER},
     &type_array_of_strings,
     .optional_count = 1,
     BY_REGEX | GIVES_NULLS,
     .syntax = "REGEXP_EXTRACT_ALL(text, regex [, group])",
     .help = "An array with a group of each match: the first, unless given. NULL if there is no "
             "such group."},
    {"REGEXP_SUBSTR", regexp_extract, TEXTS, &type_string, BY_REGEX | GIVES_NULLS,
     .syntax = "REGEXP_SUBSTR(text, regex)", .help = "The first match, or NULL."},
    {"REGEXP_REPLACE",
     regexp_replace,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     &type_string,
     BY_REGEX,
     .syntax = "REGEXP_REPLACE(text, regex, replacement)",
     .help = "Replaces every match. The replacement is plain text: $1 does not name a group."},
    {"REGEXP_COUNT", regexp_count, TEXTS, &type_int, BY_REGEX,
     .syntax = "REGEXP_COUNT(text, regex)", .help = "The number of matches."},
    {"REGEXP_INSTR", regexp_position, TEXTS, &type_int, BY_REGEX,
     .syntax = "REGEXP_INSTR(text, regex)", .help = "The position of the first match, or 0."},
    {"STR_TO_MAP",
     text_to_map,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     .bind = bind_map,
     .patterns = {[1] = &regex_syntax, [2] = &regex_syntax},
     .traits = CAN_FAIL,
     .syntax = "STR_TO_MAP(text [, between_pairs, after_key])",
     .help = "A map from text such as a=1,b=2. The two separators are regular expressions."},
    {"STR_TO_MAP", NULL, {ARG_TEXT}, .bind = bind_usual_separators},
    {0},
};
