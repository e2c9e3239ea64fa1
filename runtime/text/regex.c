/* PCRE2's own limit counts only backtracking, and starts anew at each place in the text, so a
 * search under it can still take the square of the text's length or worse. Calling back before each
 * item of the pattern counts all the work, but is several times slower. So a short text is first
 * searched plainly, under so low a limit that this ends soon, and only the rest is metered. */
#include "runtime/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define OPTIONS (PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C)
#define WHOLE_TEXT_OPTIONS (PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_DUPNAMES)
#define LEAST_STACK_BYTES (32 * KIB)
#define MOST_STACK_BYTES (8 * MIB)
#define MOST_HEAP_KIB (64 * KIB) /* In place of the stack, without machine code. */

#define PLAIN_MOST_BYTES (16 * KIB)
/* The plain limit, times the square of the text's length, is at most 2 to this power. */
#define PLAIN_WORK_BITS 32
#define BASE_STEPS 10000000
#define STEPS_PER_BYTE 16 /* Of the text, and one more for each byte of the pattern. */
#define SCANNED_BYTES_PER_STEP 8
#define REACH_STEPS 20000

struct Regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack; /* NULL where the system does not allow compiling to machine code. */
    const PCRE2_SIZE *offsets;
    int64_t group_count; /* Counting group 0. */

    Slice pattern;
    uint32_t options;
    bool has_tried_metering;
    pcre2_code *metered_code; /* NULL until it is needed, or if it is too large for PCRE2. */
    int64_t steps_left;       /* For the current text. */
    size_t position;          /* At the latest step. */
    RegexReach reach;
};

void regex_release(Regex *regex) {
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
    RegexReach *reach = &regex->reach;
    if (step->pattern_position > reach->pattern_offset ||
        (step->pattern_position == reach->pattern_offset && regex->position > reach->text_offset)) {
        *reach = (RegexReach){step->pattern_position, regex->position};
    }
    return regex->steps_left >= 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

static pcre2_code *compile_code(const Regex *regex, uint32_t more_options, RegexFlaw *flaw) {
    int failure = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)regex->pattern.data, regex->pattern.length,
                                     regex->options | more_options, &failure, &flaw->offset, NULL);
    if (code == NULL) {
        pcre2_get_error_message(failure, (PCRE2_UCHAR *)flaw->cause, sizeof(flaw->cause));
    }
    return code;
}

bool regex_compile(Arena *arena, Slice pattern, RegexScope scope, Regex **compiled,
                   RegexFlaw *flaw) {
    Regex *regex = ARENA_NEW(arena, Regex, 1);
    regex->pattern = arena_slice(arena, pattern);
    regex->options = OPTIONS | (scope == REGEX_WHOLE_TEXT ? WHOLE_TEXT_OPTIONS : 0);
    regex->code = compile_code(regex, 0, flaw);
    TRY(regex->code != NULL);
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

static int search_plainly(Regex *regex, Slice text, size_t from, uint32_t match_limit) {
    pcre2_set_match_limit(regex->context, match_limit);
    return (regex->stack != NULL ? pcre2_jit_match : pcre2_match)(
        regex->code, (PCRE2_SPTR)text.data, text.length, from, PCRE2_NO_UTF_CHECK, regex->match,
        regex->context);
}

static bool can_meter(Regex *regex) {
    if (!regex->has_tried_metering) {
        /* A shortcut that rules a text out at once would hide how far the pattern reaches. */
        const uint32_t shortcuts = regex->options & PCRE2_ANCHORED ? PCRE2_NO_START_OPTIMIZE : 0;
        RegexFlaw flaw;
        regex->has_tried_metering = true;
        regex->metered_code = compile_code(regex, PCRE2_AUTO_CALLOUT | shortcuts, &flaw);
        /* Where this fails, pcre2_match() interprets the pattern. */
        pcre2_jit_compile(regex->metered_code, PCRE2_JIT_COMPLETE);
    }
    return regex->metered_code != NULL;
}

static int search_metered(Regex *regex, Slice text, size_t from) {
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
        outcome = can_meter(regex) ? search_metered(regex, text, from)
                                   : search_plainly(regex, text, from, BASE_STEPS);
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

const size_t *regex_group_offsets(const Regex *regex) {
    _Static_assert(REGEX_NO_PART == PCRE2_UNSET, "the offsets are PCRE2's own");
    return regex->offsets;
}

const char *regex_group_name(const Regex *regex, int64_t group) {
    uint32_t count = 0;
    uint32_t entry_bytes = 0;
    PCRE2_SPTR entry = NULL;
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
    /* An entry is the group's number in two bytes, and then its name. */
    for (uint32_t i = 0; i < count; i++, entry += entry_bytes) {
        if ((entry[0] << 8 | entry[1]) == group) {
            return (const char *)entry + 2;
        }
    }
    return NULL;
}

bool regex_find_reach(Regex *regex, Slice text, RegexReach *reach) {
    regex->steps_left = REACH_STEPS;
    regex->reach = (RegexReach){0};
    TRY(can_meter(regex) && search_metered(regex, text, 0) == PCRE2_ERROR_NOMATCH);
    *reach = regex->reach;
    return true;
}
