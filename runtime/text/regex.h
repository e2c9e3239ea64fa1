/* Regular expressions in PCRE2's dialect, over valid UTF-8, whose searches always end. One thread
 * at a time may use a Regex. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

typedef struct Regex Regex;

typedef enum RegexScope {
    REGEX_ANYWHERE,
    REGEX_WHOLE_TEXT, /* A match spans the text, a dot matches line ends, and names may repeat. */
} RegexScope;

typedef struct RegexFlaw {
    char cause[256];
    size_t offset; /* In the pattern, in bytes. */
} RegexFlaw;

/* The result lives in `arena`, but for what regex_release() frees. */
MUST_CHECK bool regex_compile(Arena *arena, Slice pattern, RegexScope scope, Regex **compiled,
                              RegexFlaw *flaw);
void regex_release(Regex *regex);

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

#define REGEX_NO_PART SIZE_MAX
/* The same for hot loops: each group's start and end, or REGEX_NO_PART. The array stays in place,
 * and each match overwrites it. */
const size_t *regex_group_offsets(const Regex *regex);
/* NULL for a group without a name. */
const char *regex_group_name(const Regex *regex, int64_t group);

/* The furthest item of the pattern that a search tried, and the furthest place where it did so. */
typedef struct RegexReach {
    size_t pattern_offset;
    size_t text_offset;
} RegexReach;

/* Tells why a REGEX_WHOLE_TEXT does not match. Returns false if that takes too long to find out. */
bool regex_find_reach(Regex *regex, Slice text, RegexReach *reach);
