#include "app/watch/diagnosis.h"

#include "app/watch/diagnosis_parts.h"
#include "runtime/data/value_text.h"
#include "runtime/metrics/report.h"
#include "runtime/text/json_values.h"

#define SHOWN_DESCRIPTION_BYTES 120

const char *examination_name_operator(Examination *exam, size_t id) {
    const OperatorStatus *entry = &exam->status->operators.items[id];
    if (entry->description[0] == '\0') {
        return arena_printf(exam->arena, "step #%zu, %s", id, entry->name);
    }
    return arena_printf(
        exam->arena, "step #%zu, %s (%s)", id, entry->name,
        value_excerpt(exam->arena, slice_of(entry->description), SHOWN_DESCRIPTION_BYTES));
}

const bool *examination_upstream(Examination *exam, size_t id) {
    bool *is_upstream = ARENA_NEW(exam->arena, bool, exam->status->operators.count);
    is_upstream[id] = true;
    for (size_t node = id + 1; node-- > 0;) {
        const OperatorStatus *entry = &exam->status->operators.items[node];
        for (size_t i = 0; is_upstream[node] && i < entry->input_count; i++) {
            is_upstream[entry->inputs[i]] = true;
        }
    }
    return is_upstream;
}

/* Of a job that has ended, only what bears on its output is still of interest. */
static void examine(Examination *exam) {
    const JobPhase phase = exam->status->phase;
    if (phase == JOB_FAILED || phase == JOB_RESTARTING) {
        examine_failure(exam);
    }
    if (phase == JOB_RUNNING || phase == JOB_FINISHED) {
        examine_bad_records(exam);
        examine_late_rows(exam);
    }
    if (phase == JOB_RUNNING) {
        /* Behind a bottleneck, partitions fall behind through no fault of their own. */
        if (!examine_pace(exam)) {
            examine_watermarks(exam);
        }
        examine_state(exam);
    }
}

static int compare_gravity(const void *a, const void *b) {
    const Finding *first = a;
    const Finding *second = b;
    const int order = ORDER_OF(first->kind, second->kind);
    return order != 0 ? order : ORDER_OF(first->operator_id, second->operator_id);
}

json_t *diagnoses_make(const JobStatus *status) {
    Arena arena = {0};
    Examination exam = {status, &arena};
    examine(&exam);
    LIST_SORT(&exam.findings, compare_gravity);
    json_t *diagnoses = json_array();
    for (size_t i = 0; i < exam.findings.count; i++) {
        const Finding *finding = &exam.findings.items[i];
        json_array_append_new(diagnoses,
                              json_pack("{ss so so sI}", "kind", diagnosis_kind_name(finding->kind),
                                        "problem", json_text(finding->problem), "remedy",
                                        json_text(finding->remedy), "operator",
                                        (json_int_t)finding->operator_id));
    }
    arena_free(&arena);
    return diagnoses;
}
