/* What the files of the diagnosis share. */
#pragma once
#include "app/watch/wording.h"
#include "runtime/metrics/diagnosis_kinds.h"
#include "runtime/metrics/history.h"

typedef struct Finding {
    DiagnosisKind kind;
    size_t operator_id;
    const char *problem;
    const char *remedy;
} Finding;

/* One look at a job. */
typedef struct Examination {
    const JobStatus *status;
    Arena *arena;
    LIST(Finding) findings;
} Examination;

/* The time from a moment of the history until now. */
typedef struct Period {
    const JobStatus *status;
    const Moment *start;
    double length_ms;
} Period;

/* About the last `length_ms`. It is shorter in a young job. */
static inline Period period_of(const JobStatus *status, int64_t length_ms) {
    const Moment *start = history_before(status, length_ms);
    return (Period){status, start, (double)(status->at_ms - start->at_ms)};
}

static inline double period_count(const Period *period, size_t id, Counter counter) {
    return (double)(period->status->operators.items[id].counters[counter] -
                    period->start->operators[id].counters[counter]);
}

static inline double period_total(const Period *period, Counter counter) {
    double total = 0;
    for (size_t id = 0; id < period->status->operators.count; id++) {
        total += period_count(period, id, counter);
    }
    return total;
}

static inline void examination_add(Examination *exam, Finding finding) {
    ARENA_PUSH(exam->arena, &exam->findings, finding);
}

/* diagnosis.c */

/* Such as: step #3, aggregate (by city: COUNT(*)) */
const char *examination_name_operator(Examination *exam, size_t id);
/* By node id: whether rows get from it to node `id`, which is marked too. */
const bool *examination_upstream(Examination *exam, size_t id);

/* diagnosis_pace.c */

/* A sink, a lookup or a key that keeps the job from keeping up. Returns whether there is one. */
bool examine_pace(Examination *exam);

/* diagnosis_time.c */

void examine_watermarks(Examination *exam);
void examine_late_rows(Examination *exam);

/* diagnosis_rows.c */

void examine_failure(Examination *exam);
void examine_bad_records(Examination *exam);
void examine_state(Examination *exam);
