/* Regular expressions on PCRE2. One thread at a time may use a Regex. */
#pragma once
#include "operators/expr/pattern_cache.h"

typedef struct Regex Regex;

/* As java.util.regex writes them. */
extern const PatternSyntax regex_syntax;
/* As SIMILAR TO writes them, with a backslash for the escape character. */
extern const PatternSyntax similar_syntax;

typedef enum Match {
    MATCH_NONE,
    MATCH_FOUND,
    MATCH_TOO_HARD, /* The search was given up. */
} Match;

/* Looks for the first match at or after an offset in bytes. The searches of one text start at 0,
 * and share an allowance of work that is linear in its length. */
Match regex_find(Regex *regex, Slice text, size_t from);
bool regex_has_group(const Regex *regex, int64_t group);
/* A group of the latest match; 0 is all of it. Returns false if the group took no part. */
bool regex_group(const Regex *regex, int64_t group, size_t *start, size_t *end);
