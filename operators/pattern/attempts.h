/* The automaton. An attempt is a match in the making: since a match has no gaps and its variables
 * come in order, its first row and a count per variable say which row went where. */
#pragma once
#include "operators/pattern/pattern.h"

typedef struct Attempt {
    uint64_t first_row; /* By the numbers of its partition. */
    int64_t first_time;
    uint32_t row_count;
    uint32_t variable; /* That of its last row, or 0 without one. */
    bool is_complete;
    uint32_t counts[];
} Attempt;

/* In order of their first rows. A complete attempt is the only one with its first row, and waits
 * for those before it. All zeroes is empty. */
typedef struct AttemptList {
    Buffer bytes;
    size_t count;
    /* So many at the front loop in the same variable as the one after them, and have its future.
     * For as long as that one only loops they are left alone, so that a long run of rows does not
     * cost its square. Their counts of rows are behind. */
    size_t parked_count;
} AttemptList;

/* Whether a row meets a variable's condition, as the next row of some attempt. */
typedef enum Verdict {
    VERDICT_NO,
    VERDICT_YES,
    VERDICT_FAILED,
    VERDICT_OPEN, /* It depends on the attempt. */
} Verdict;

/* One Verdict per variable and attempt. */
typedef struct Verdicts {
    uint8_t *items;
    size_t stride; /* From one attempt's to the next's: 0 if they are the same for all. */
} Verdicts;

typedef struct VariableRange {
    size_t first;
    size_t end;
} VariableRange;

typedef struct RowRange {
    uint64_t first;
    uint64_t end;
} RowRange;

typedef struct Automaton {
    const PatternSpec *spec;
    size_t attempt_size;
    size_t required_end; /* The variables from here on may all be empty. */
    /* No condition reads an earlier row, so attempts in the same place have the same future. */
    bool is_memoryless;
    AttemptList next;
    uint64_t *looping_since; /* Per variable: the first row of the latest attempt to loop there. */
} Automaton;

Automaton automaton_new(const PatternSpec *spec, bool is_memoryless);
/* Accepts all zeroes. */
void automaton_free(Automaton *automaton);

static inline Attempt *attempt_at(const Automaton *automaton, const AttemptList *list,
                                  size_t index) {
    return (Attempt *)(list->bytes.data + index * automaton->attempt_size);
}

/* Appends an attempt that has no row yet. */
Attempt *attempts_begin(const Automaton *automaton, AttemptList *list, uint64_t row, int64_t time);
/* Keeps those from `first` up to `end`. */
void attempts_keep(const Automaton *automaton, AttemptList *list, size_t first, size_t end);
/* The rows that its `row_count` and the count of its variable lack because it is parked. */
uint32_t attempts_missed_rows(const Automaton *automaton, const AttemptList *list, size_t index);
/* The variables whose verdicts may decide what the next row does to the attempt. */
VariableRange attempt_choices(const Automaton *automaton, const Attempt *attempt);
/* Whether a row with these verdicts may be the first of a match. */
bool automaton_may_begin(const Automaton *automaton, const uint8_t *verdicts);
/* Gives the next row to every attempt. If that takes a verdict that has failed, the list stays as
 * it is, and the result is false with the verdict's variable in *failed. */
bool attempts_advance(Automaton *automaton, AttemptList *list, Verdicts verdicts, size_t *failed);

/* The rows of a variable, or of PATTERN_WHOLE. */
RowRange attempt_rows(const Attempt *attempt, size_t variable);
