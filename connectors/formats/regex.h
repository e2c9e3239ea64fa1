/* The parts of the regex format. */
#pragma once
#include "runtime/io/format.h"
#include "runtime/text/regex.h"

typedef struct RegexConfig {
    const char *pattern; /* Or the name of a ready one. */
    int64_t year;
    bool ignores_parse_errors;
    const TimeZone *zone; /* NULL for UTC. */
} RegexConfig;

extern const DecoderType regex_decoder_type;

/* In a column that is not text. */
static inline bool regex_stands_for_null(Slice group) {
    return group.length == 0 || slice_equal(group, SLICE("-"));
}

/* The ready pattern of this name, or NULL. */
const char *regex_ready_pattern(const char *name);
/* Compiles a value of 'regex.pattern'. One that is malformed or names no group is an ERROR_SQL. */
MUST_CHECK bool regex_pattern_compile(Arena *arena, const char *pattern, Regex **regex,
                                      Error *error);

typedef LIST(const char *) RegexNames;

/* Copies of the groups' names, each once, in the order of the pattern. */
RegexNames regex_pattern_names(Arena *arena, const Regex *regex);
bool regex_names_hold(const RegexNames *names, const char *name);
