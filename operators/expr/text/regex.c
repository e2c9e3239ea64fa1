/* PCRE2's own limit counts only backtracking, and starts anew at each place in the text, so a
 * search under it can still take the square of the text's length or worse. Calling back before each
 * item of the pattern counts all the work, but is several times slower. So a short text is first
 * searched plainly, under so low a limit that this ends soon, and only the rest is metered. */
#include "operators/expr/text/regex.h"

#include "operators/expr/text/regex_dialect.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define OPTIONS (PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C)
#define LEAST_STACK_BYTES (32 * KIB)
#define MOST_STACK_BYTES (8 * MIB)
#define MOST_HEAP_KIB (64 * KIB) /* In place of the stack, without machine code. */

#define PLAIN_MOST_BYTES (16 * KIB)
/* The plain limit, times the square of the text's length, is at most 2 to this power. */
#define PLAIN_WORK_BITS 32
#define BASE_STEPS 10000000
#define STEPS_PER_BYTE 16 /* Of the text, and one more for each byte of the pattern. */
#define SCANNED_BYTES_PER_STEP 8

struct Regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack; /* NULL where the system does not allow compiling to machine code. */
    const PCRE2_SIZE *offsets;
    int64_t group_count; /* Counting group 0. */

    Slice pattern; /* In PCRE2's dialect. */
    bool has_tried_metering;
    pcre2_code *metered_code; /* NULL until it is needed, or if it is too large for PCRE2. */
    int64_t steps_left;       /* For the current text. */
    size_t position;          /* At the latest step. */
};

static void regex_release(void *compiled) {
    Regex *regex = compiled;
    pcre2_code_free(regex->code);
    pcre2_code_free(regex->metered_code);
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->context);
    pcre2_jit_stack_free(regex->stack);
}

static int count_step(pcre2_callout_block *step, void *untyped_regex) {
    Regex *regex = untyped_regex;
    const size_t scanned = step->current_position - MIN(regex->position, step->current_position);
    regex->position = step->current_position;
    regex->steps_left -= 1 + (int64_t)(scanned / SCANNED_BYTES_PER_STEP);
    return regex->steps_left >= 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

static pcre2_code *compile_code(const Regex *regex, uint32_t options, int *failure) {
    PCRE2_SIZE offset = 0;
    return pcre2_compile((PCRE2_SPTR)regex->pattern.data, regex->pattern.length, options, failure,
                         &offset, NULL);
}

static bool compile_translated(Arena *arena, Slice text, void (*translate)(Slice, Buffer *),
                               void **compiled, Error *error) {
    Buffer translated = {0};
    translate(text, &translated);
    Regex *regex = ARENA_NEW(arena, Regex, 1);
    regex->pattern = arena_slice(arena, buffer_slice(&translated));
    buffer_free(&translated);
    int failure = 0;
    regex->code = compile_code(regex, OPTIONS, &failure);
    if (regex->code == NULL) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(failure, cause, sizeof(cause));
        return error_set(error, ERROR_DATA, "the regular expression \"%.*s\" is malformed: %s",
                         SLICE_SHOWN(text), (const char *)cause);
    }
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->offsets = pcre2_get_ovector_pointer(regex->match);
    regex->group_count = pcre2_get_ovector_count(regex->match);
    regex->context = pcre2_match_context_create(NULL);
    pcre2_set_heap_limit(regex->context, MOST_HEAP_KIB);
    pcre2_set_callout(regex->context, count_step, regex);
    if (pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0) {
        regex->stack = pcre2_jit_stack_create(LEAST_STACK_BYTES, MOST_STACK_BYTES, NULL);
        pcre2_jit_stack_assign(regex->context, NULL, regex->stack);
    }
    *compiled = regex;
    return true;
}

static bool compile_java(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile_translated(arena, text, regex_from_java, compiled, error);
}

static bool compile_similar(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile_translated(arena, text, regex_from_similar, compiled, error);
}

const PatternSyntax regex_syntax = {compile_java, regex_release};
const PatternSyntax similar_syntax = {compile_similar, regex_release};

static int search_plainly(Regex *regex, Slice text, size_t from, uint32_t match_limit) {
    pcre2_set_match_limit(regex->context, match_limit);
    return (regex->stack != NULL ? pcre2_jit_match : pcre2_match)(
        regex->code, (PCRE2_SPTR)text.data, text.length, from, PCRE2_NO_UTF_CHECK, regex->match,
        regex->context);
}

static int search_metered(Regex *regex, Slice text, size_t from) {
    if (!regex->has_tried_metering) {
        int failure = 0;
        regex->has_tried_metering = true;
        regex->metered_code = compile_code(regex, OPTIONS | PCRE2_AUTO_CALLOUT, &failure);
        /* Where this fails, pcre2_match() interprets the pattern. */
        pcre2_jit_compile(regex->metered_code, PCRE2_JIT_COMPLETE);
    }
    if (regex->metered_code == NULL) {
        return search_plainly(regex, text, from, BASE_STEPS);
    }
    regex->position = from;
    pcre2_set_match_limit(regex->context, UINT32_MAX);
    return pcre2_match(regex->metered_code, (PCRE2_SPTR)text.data, text.length, from,
                       PCRE2_NO_UTF_CHECK, regex->match, regex->context);
}

Match regex_find(Regex *regex, Slice text, size_t from) {
    text.data = text.data == NULL ? "" : text.data;
    if (from == 0) {
        regex->steps_left =
            BASE_STEPS + (int64_t)(text.length * (STEPS_PER_BYTE + regex->pattern.length));
    }
    int outcome = PCRE2_ERROR_MATCHLIMIT;
    if (text.length < PLAIN_MOST_BYTES) {
        /* The floor keeps the limit below BASE_STEPS. */
        const int length_bits = 64 - __builtin_clzll(MAX(text.length, 32));
        outcome = search_plainly(regex, text, from, 1U << (PLAIN_WORK_BITS - 2 * length_bits));
    }
    if (outcome == PCRE2_ERROR_MATCHLIMIT) {
        outcome = search_metered(regex, text, from);
    }
    if (outcome >= 0) {
        return MATCH_FOUND;
    }
    return outcome == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_HARD;
}

bool regex_has_group(const Regex *regex, int64_t group) {
    return group >= 0 && group < regex->group_count;
}

bool regex_group(const Regex *regex, int64_t group, size_t *start, size_t *end) {
    TRY(regex_has_group(regex, group));
    *start = regex->offsets[2 * group];
    *end = regex->offsets[2 * group + 1];
    return *start != PCRE2_UNSET && *start <= *end;
}
