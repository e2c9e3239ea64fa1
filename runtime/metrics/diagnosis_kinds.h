/* What can be found wrong with a job, the gravest first. */
#pragma once

typedef enum DiagnosisKind {
    DIAGNOSIS_POISON_RECORD,
    DIAGNOSIS_SLOW_SINK,
    DIAGNOSIS_SLOW_LOOKUP,
    DIAGNOSIS_HELD_WATERMARK,
    DIAGNOSIS_HOT_KEY,
    DIAGNOSIS_UNBOUNDED_STATE,
    DIAGNOSIS_LATE_ROWS,
    DIAGNOSIS_KIND_COUNT,
} DiagnosisKind;

static inline const char *diagnosis_kind_name(DiagnosisKind kind) {
    static const char *const names[DIAGNOSIS_KIND_COUNT] = {
        "poison_record", "slow_sink",       "slow_lookup", "held_watermark",
        "hot_key",       "unbounded_state", "late_rows"};
    return names[kind];
}
