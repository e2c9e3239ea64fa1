#include "operators/pattern/attempts.h"

#define NO_ROW UINT64_MAX
#define NO_FAILURE SIZE_MAX

/* One row's effect on the attempts of a partition. */
typedef struct Advance {
    Automaton *automaton;
    const uint8_t *verdicts; /* Of the attempt at hand. */
    uint64_t completed_from; /* The first row of the latest complete attempt, or NO_ROW. */
    size_t failed;
} Advance;

Automaton automaton_new(const PatternSpec *spec, bool is_memoryless) {
    const size_t size = sizeof(Attempt) + spec->variable_count * sizeof(uint32_t);
    Automaton automaton = {.spec = spec,
                           .attempt_size = (size + 7) & ~(size_t)7,
                           .required_end = spec->variable_count,
                           .is_memoryless = is_memoryless,
                           .looping_since = MEMORY_NEW(uint64_t, spec->variable_count)};
    while (spec->variables[automaton.required_end - 1].fewest_rows == 0) {
        automaton.required_end--;
    }
    return automaton;
}

void automaton_free(Automaton *automaton) {
    buffer_free(&automaton->next.bytes);
    free(automaton->looping_since);
}

static Attempt *push_attempt(const Automaton *automaton, AttemptList *list) {
    char *room = buffer_reserve(&list->bytes, automaton->attempt_size);
    buffer_commit(&list->bytes, room + automaton->attempt_size);
    list->count++;
    return (Attempt *)room;
}

Attempt *attempts_begin(const Automaton *automaton, AttemptList *list, uint64_t row, int64_t time) {
    Attempt *attempt = memset(push_attempt(automaton, list), 0, automaton->attempt_size);
    attempt->first_row = row;
    attempt->first_time = time;
    return attempt;
}

void attempts_keep(const Automaton *automaton, AttemptList *list, size_t first, size_t end) {
    list->count = end - first;
    list->parked_count -= MIN(first, list->parked_count);
    list->bytes.length = list->count * automaton->attempt_size;
    if (first > 0) {
        memmove(list->bytes.data, attempt_at(automaton, list, first), list->bytes.length);
    }
}

/* The end of the variables that a row can go to if it comes to `variable`. */
static size_t reach_from(const PatternSpec *spec, size_t variable) {
    while (variable < spec->variable_count && spec->variables[variable].fewest_rows == 0) {
        variable++;
    }
    return MIN(variable + 1, spec->variable_count);
}

VariableRange attempt_choices(const Automaton *automaton, const Attempt *attempt) {
    const PatternSpec *spec = automaton->spec;
    const PatternVariable *variable = &spec->variables[attempt->variable];
    const uint32_t count = attempt->counts[attempt->variable];
    const bool is_done = count == variable->most_rows && !variable->is_greedy;
    const size_t end = count < variable->fewest_rows ? attempt->variable + 1
                                                     : reach_from(spec, attempt->variable + 1);
    return (VariableRange){attempt->variable + is_done,
                           end >= automaton->required_end ? spec->variable_count : end};
}

bool automaton_may_begin(const Automaton *automaton, const uint8_t *verdicts) {
    bool may_begin = false;
    for (size_t variable = reach_from(automaton->spec, 0); variable-- > 0;) {
        may_begin |= verdicts[variable] != VERDICT_NO;
    }
    return may_begin;
}

static bool row_meets(Advance *advance, size_t variable) {
    if (UNLIKELY(advance->verdicts[variable] == VERDICT_FAILED)) {
        advance->failed = variable;
    }
    return advance->verdicts[variable] == VERDICT_YES;
}

/* As in Flink, a greedy variable bars the way even once it has its most rows. */
static bool is_barred(Advance *advance, size_t variable) {
    return variable > 0 && advance->automaton->spec->variables[variable - 1].is_greedy &&
           row_meets(advance, variable - 1);
}

/* Whether the match is over once `variable` has taken the row and has enough. */
static bool ends_after(Advance *advance, size_t variable) {
    TRY(variable + 1 >= advance->automaton->required_end);
    for (size_t rest = variable + 1; rest < advance->automaton->spec->variable_count; rest++) {
        TRY(!is_barred(advance, rest));
    }
    return true;
}

/* Whether an attempt that has come before this one will match whenever it does, and displace it.
 * Leaving it out keeps a long run of rows from costing its square. */
static bool is_shadowed(Advance *advance, const Attempt *attempt, size_t variable) {
    Automaton *automaton = advance->automaton;
    const PatternSpec *spec = automaton->spec;
    TRY(automaton->is_memoryless && spec->variables[variable].most_rows == PATTERN_UNLIMITED);
    const uint64_t earlier = automaton->looping_since[variable];
    automaton->looping_since[variable] = attempt->first_row;
    return earlier == attempt->first_row ||
           (earlier != NO_ROW && spec->skip == SKIP_PAST_LAST_ROW && spec->within_ms == 0 &&
            advance->completed_from == NO_ROW);
}

static void drop_latest_from(Automaton *automaton, uint64_t first_row) {
    AttemptList *next = &automaton->next;
    size_t end = next->count;
    while (end > 0 && attempt_at(automaton, next, end - 1)->first_row == first_row) {
        end--;
    }
    attempts_keep(automaton, next, 0, end);
}

static void offer_row(Advance *advance, const Attempt *attempt, size_t variable) {
    Automaton *automaton = advance->automaton;
    if (attempt->first_row == advance->completed_from || !row_meets(advance, variable)) {
        return;
    }
    const bool has_enough =
        attempt->counts[variable] + 1 >= automaton->spec->variables[variable].fewest_rows;
    const bool is_complete = has_enough && ends_after(advance, variable);
    if (is_complete) {
        /* Of the attempts with one first row, the first to be complete wins. */
        drop_latest_from(automaton, attempt->first_row);
        advance->completed_from = attempt->first_row;
    } else if (has_enough && is_shadowed(advance, attempt, variable)) {
        return;
    }
    Attempt *taken =
        memcpy(push_attempt(automaton, &automaton->next), attempt, automaton->attempt_size);
    taken->row_count++;
    taken->variable = (uint32_t)variable;
    taken->counts[variable]++;
    taken->is_complete = is_complete;
}

static void advance_attempt(Advance *advance, const Attempt *attempt) {
    const PatternSpec *spec = advance->automaton->spec;
    size_t next = 0;
    if (attempt->row_count > 0) {
        const PatternVariable *variable = &spec->variables[attempt->variable];
        const uint32_t count = attempt->counts[attempt->variable];
        if (count < variable->most_rows) {
            offer_row(advance, attempt, attempt->variable);
        }
        if (count < variable->fewest_rows) {
            return;
        }
        next = attempt->variable + 1;
    }
    for (const size_t end = reach_from(spec, next); next < end && !is_barred(advance, next);
         next++) {
        offer_row(advance, attempt, next);
    }
}

uint32_t attempts_missed_rows(const Automaton *automaton, const AttemptList *list, size_t index) {
    if (index >= list->parked_count) {
        return 0;
    }
    const Attempt *parked = attempt_at(automaton, list, index);
    const Attempt *leader = attempt_at(automaton, list, list->parked_count);
    return (uint32_t)(leader->first_row - parked->first_row) + leader->row_count -
           parked->row_count;
}

static void unpark(const Automaton *automaton, AttemptList *list) {
    for (size_t i = 0; i < list->parked_count; i++) {
        const uint32_t missed = attempts_missed_rows(automaton, list, i);
        Attempt *attempt = attempt_at(automaton, list, i);
        attempt->row_count += missed;
        attempt->counts[attempt->variable] += missed;
    }
    list->parked_count = 0;
}

static bool loops_in(const Automaton *automaton, const Attempt *attempt, size_t variable) {
    const PatternVariable *looped = &automaton->spec->variables[variable];
    return !attempt->is_complete && attempt->variable == variable &&
           looped->most_rows == PATTERN_UNLIMITED &&
           attempt->counts[variable] >= looped->fewest_rows;
}

static void park(const Automaton *automaton, AttemptList *list) {
    for (; automaton->is_memoryless && list->parked_count + 1 < list->count; list->parked_count++) {
        const Attempt *leader = attempt_at(automaton, list, list->parked_count);
        const Attempt *next = attempt_at(automaton, list, list->parked_count + 1);
        if (!loops_in(automaton, leader, leader->variable) ||
            !loops_in(automaton, next, leader->variable)) {
            break;
        }
    }
}

/* Whether all that has become of the attempt which the parked ones follow is one more loop. */
static bool leader_has_only_looped(const Automaton *automaton, const AttemptList *list) {
    const AttemptList *next = &automaton->next;
    const Attempt *leader = attempt_at(automaton, list, list->parked_count);
    TRY(next->count > 0 && attempt_at(automaton, next, 0)->first_row == leader->first_row);
    TRY(next->count == 1 || attempt_at(automaton, next, 1)->first_row != leader->first_row);
    const Attempt *successor = attempt_at(automaton, next, 0);
    return loops_in(automaton, successor, leader->variable) &&
           successor->counts[leader->variable] == leader->counts[leader->variable] + 1;
}

/* Fills `next` with what becomes of those that are not parked. Returns the variable whose verdict
 * has failed, or NO_FAILURE. */
static size_t find_successors(Automaton *automaton, const AttemptList *list, Verdicts verdicts) {
    Advance advance = {automaton, NULL, NO_ROW, NO_FAILURE};
    AttemptList *next = &automaton->next;
    attempts_keep(automaton, next, 0, 0);
    for (size_t i = 0; i < automaton->spec->variable_count; i++) {
        automaton->looping_since[i] = NO_ROW;
    }
    for (size_t i = list->parked_count; i < list->count; i++) {
        const Attempt *attempt = attempt_at(automaton, list, i);
        advance.verdicts = verdicts.items + i * verdicts.stride;
        if (attempt->is_complete) {
            memcpy(push_attempt(automaton, next), attempt, automaton->attempt_size);
            advance.completed_from = attempt->first_row;
        } else {
            advance_attempt(&advance, attempt);
        }
    }
    return advance.failed;
}

bool attempts_advance(Automaton *automaton, AttemptList *list, Verdicts verdicts, size_t *failed) {
    *failed = find_successors(automaton, list, verdicts);
    TRY(*failed == NO_FAILURE);
    if (list->parked_count > 0 && !leader_has_only_looped(automaton, list)) {
        unpark(automaton, list);
        find_successors(automaton, list, verdicts);
    }
    attempts_keep(automaton, list, 0, list->parked_count);
    buffer_append_slice(&list->bytes, buffer_slice(&automaton->next.bytes));
    list->count += automaton->next.count;
    park(automaton, list);
    return true;
}

RowRange attempt_rows(const Attempt *attempt, size_t variable) {
    uint64_t first = attempt->first_row;
    if (variable == PATTERN_WHOLE) {
        return (RowRange){first, first + attempt->row_count};
    }
    for (size_t earlier = 0; earlier < variable; earlier++) {
        first += attempt->counts[earlier];
    }
    return (RowRange){first, first + attempt->counts[variable]};
}
