/* Rows that a job cannot take, and rows that it never lets go of. */
#include "app/watch/diagnosis_parts.h"

#include <inttypes.h>

/* A job that was told to ignore bad records is left alone up to here. */
#define LEAST_IGNORED_SHARE 0.1

#define LEAST_ENTRIES 10000
#define LEAST_ENTRIES_PER_SECOND 10
/* State with a fixed set of keys gains ever less per row as it fills. */
#define STEADY_GROWTH_RATIO 0.8

static const RejectStatus *find_latest(const JobStatus *status, RejectedKind kind) {
    for (size_t i = 0; i < status->rejects.count; i++) {
        if (status->rejects.items[i].kind == kind) {
            return &status->rejects.items[i];
        }
    }
    return NULL;
}

/* Such as: table clicks, clicks-0, offset 7, field age: not a number */
static const char *describe_reject(Examination *exam, const RejectStatus *reject) {
    const char *place = reject->split == NULL
                            ? arena_printf(exam->arena, "a row in %s",
                                           examination_name_operator(exam, reject->operator_id))
                            : arena_printf(exam->arena, "table %s, %s, %s %" PRId64, reject->source,
                                           reject->split, reject->unit, reject->offset);
    return arena_printf(exam->arena, "%s%s%s: %s", place, reject->field == NULL ? "" : ", field ",
                        reject->field == NULL ? "" : reject->field, reject->reason);
}

void examine_failure(Examination *exam) {
    const RejectStatus *poison = find_latest(exam->status, REJECTED_POISON);
    if (poison == NULL) {
        return;
    }
    examination_add(
        exam,
        (Finding){DIAGNOSIS_POISON_RECORD, poison->operator_id,
                  arena_printf(exam->arena,
                               "The job failed on one record, and would fail on it again: %s.",
                               describe_reject(exam, poison)),
                  exam->status->keeps_dead_letters
                      ? "The table for bad rows cannot take it either. Correct that table's "
                        "columns or options, and start the job again."
                      : "Declare a table for bad records and name it in SET 'dead-letter.table', "
                        "or change the column's type or the expression so that the record fits "
                        "(TRY_CAST gives NULL where CAST fails). Then start the job again: it "
                        "resumes from its last checkpoint."});
}

static void examine_dead_letters(Examination *exam, const Period *period) {
    Arena *arena = exam->arena;
    const double count = period_total(period, COUNTER_DEAD_LETTERS);
    const RejectStatus *latest = find_latest(exam->status, REJECTED_DEAD_LETTER);
    if (count == 0 || latest == NULL) {
        return;
    }
    examination_add(exam, (Finding){DIAGNOSIS_POISON_RECORD, latest->operator_id,
                                    arena_printf(arena,
                                                 "In the last %s, %s went to the dead-letter table "
                                                 "instead of the results. One of the latest: %s.",
                                                 wording_duration(arena, period->length_ms),
                                                 wording_count(arena, count, "bad record"),
                                                 describe_reject(exam, latest)),
                                    "The job goes on without them, and the dead-letter table has "
                                    "each with its reason. Correct what produces them, or change "
                                    "the column's type or the expression so that they fit."});
}

static void examine_ignored_records(Examination *exam, const Period *period, size_t id) {
    Arena *arena = exam->arena;
    const double read = period_count(period, id, COUNTER_RECORDS_READ);
    const double ignored = period_count(period, id, COUNTER_IGNORED_RECORDS);
    if (read == 0 || ignored < read * LEAST_IGNORED_SHARE) {
        return;
    }
    examination_add(
        exam,
        (Finding){DIAGNOSIS_POISON_RECORD, id,
                  arena_printf(arena,
                               "In the last %s, %s of the records of table %s could not be parsed. "
                               "They are skipped or given NULLs, as 'ignore-parse-errors' asks.",
                               wording_duration(arena, period->length_ms),
                               wording_share(arena, ignored / read),
                               exam->status->operators.items[id].table),
                  "To see them and why they fail, remove that option and SET 'dead-letter.table'. "
                  "The table's format or a column's type may be wrong."});
}

void examine_bad_records(Examination *exam) {
    const Period period = period_of(exam->status, exam->status->window_ms);
    examine_dead_letters(exam, &period);
    for (size_t id = 0; id < exam->status->operators.count; id++) {
        examine_ignored_records(exam, &period, id);
    }
}

typedef struct Growth {
    double per_second;
    double per_row;
} Growth;

static Growth growth_between(const OperatorStatus *from, const OperatorStatus *to,
                             double length_ms) {
    const double gain = (double)(to->state_gain - from->state_gain);
    const double rows = (double)(to->counters[COUNTER_ROWS_IN] - from->counters[COUNTER_ROWS_IN]);
    return (Growth){gain * 1000 / MAX(length_ms, 1), gain / MAX(rows, 1)};
}

static void examine_growth(Examination *exam, const Period *whole, const Period *half, size_t id) {
    Arena *arena = exam->arena;
    const OperatorStatus *entry = &exam->status->operators.items[id];
    const OperatorStatus *midway = &half->start->operators[id];
    const Growth earlier =
        growth_between(&whole->start->operators[id], midway, whole->length_ms - half->length_ms);
    const Growth later = growth_between(midway, entry, half->length_ms);
    if (entry->state_gain < LEAST_ENTRIES ||
        MIN(earlier.per_second, later.per_second) < LEAST_ENTRIES_PER_SECOND ||
        later.per_row < earlier.per_row * STEADY_GROWTH_RATIO) {
        return;
    }
    examination_add(
        exam,
        (Finding){
            DIAGNOSIS_UNBOUNDED_STATE, id,
            arena_printf(
                arena,
                "The state of %s keeps growing, and nothing ever frees it: it has to remember %s "
                "more every second. The job will get slower, and in the end fill its disk.",
                examination_name_operator(exam, id),
                wording_count(arena, later.per_second, "item")),
            "Bound it in time: group by a window such as TUMBLE, or give a join a condition on the "
            "two tables' times. Or have it forget what has not changed for a while: SET "
            "'table.exec.state.ttl' = '1 d'."});
}

/* State ends with its input, if that ends. */
void examine_state(Examination *exam) {
    const JobStatus *status = exam->status;
    const Period whole = period_of(status, status->window_ms / 2);
    const Period half = period_of(status, status->window_ms / 4);
    if (status->progress >= 0 || whole.length_ms * 2 < (double)status->window_ms) {
        return;
    }
    for (size_t id = 0; id < status->operators.count; id++) {
        if (status->operators.items[id].has_unbounded_state) {
            examine_growth(exam, &whole, &half, id);
        }
    }
}
