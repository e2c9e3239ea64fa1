/* Why a job does not keep up. */
#include "app/watch/diagnosis_parts.h"

/* A job is behind if it hardly rests, and what waits would take it this long to read. */
#define MOST_IDLE_SHARE 0.1
#define LEAST_BACKLOG_MS 500
/* Of the workers' time. */
#define BOTTLENECK_SHARE 0.5
#define KEYED_WORK_SHARE 0.2
/* A key is hot if it has half the rows, or twice a worker's fair share and a fifth of the rows. */
#define ALWAYS_HOT_SHARE 0.5
#define LEAST_HOT_SHARE 0.2
/* With fewer rows than this share of those read, an exchange carries only partial results. */
#define LEAST_EXCHANGED_SHARE 0.05
#define GOOD_HIT_RATE 0.9

typedef struct Pace {
    Period period;
    double busy_ms; /* Summed over the workers, as is the next. */
    double stalled_ms;
    bool is_behind;
} Pace;

static double busy_ms_of(const Period *period, size_t id) {
    return (double)(period->status->operators.items[id].busy_us -
                    period->start->operators[id].busy_us) /
           1000;
}

static double blocked_ms_of(const Period *period, size_t id) {
    return (double)(period->status->operators.items[id].blocked_us -
                    period->start->operators[id].blocked_us) /
           1000;
}

static bool has_backlog(const Period *period) {
    const JobStatus *status = period->status;
    const Lag lag = job_status_lag(status);
    double read = 0;
    for (size_t id = 0; id < status->operators.count; id++) {
        if (status->operators.items[id].role == OPERATOR_SOURCE) {
            read +=
                period_count(period, id, lag.is_in_bytes ? COUNTER_BYTES_IN : COUNTER_RECORDS_READ);
        }
    }
    return (double)lag.amount > read / period->length_ms * LEAST_BACKLOG_MS;
}

static Pace measure_pace(const JobStatus *status) {
    Pace pace = {period_of(status, job_status_pace_ms(status))};
    const Period *period = &pace.period;
    pace.stalled_ms = (double)(status->stalled_us - period->start->stalled_us) / 1000 *
                      (double)status->worker_count;
    pace.busy_ms = pace.stalled_ms;
    for (size_t id = 0; id < status->operators.count; id++) {
        pace.busy_ms += busy_ms_of(period, id);
    }
    const double idle_ms = (double)(status->idle_us - period->start->idle_us) / 1000;
    /* A job that has only just started has not rested either. */
    const double working_ms = MIN(period->length_ms - idle_ms, pace.busy_ms);
    pace.is_behind = period->length_ms >= (double)job_status_pace_ms(status) &&
                     idle_ms <= period->length_ms * MOST_IDLE_SHARE &&
                     working_ms >= period->length_ms / 2 && has_backlog(period);
    return pace;
}

static const char *backlog_text(Examination *exam) {
    const Lag lag = job_status_lag(exam->status);
    if (lag.amount == 0) {
        return "";
    }
    return arena_printf(
        exam->arena, " Still to be read: %s.",
        wording_count(exam->arena, (double)lag.amount, lag.is_in_bytes ? "byte" : "record"));
}

/* The workers also wait for a sink when they wait for the commit that it holds up. */
static double waiting_share(const Pace *pace, size_t id) {
    const Period *period = &pace->period;
    const double commit_ms = (double)(period->status->operators.items[id].commit_us -
                                      period->start->operators[id].commit_us) /
                             1000 * (double)period->status->worker_count;
    return (blocked_ms_of(period, id) + MIN(commit_ms, pace->stalled_ms)) / MAX(pace->busy_ms, 1);
}

static void name_stuck(Examination *exam, size_t id) {
    const OperatorStatus *entry = &exam->status->operators.items[id];
    const char *duration = wording_duration(exam->arena, (double)entry->waiting_us / 1000);
    if (entry->role == OPERATOR_SINK) {
        examination_add(
            exam,
            (Finding){
                DIAGNOSIS_SLOW_SINK, id,
                arena_printf(
                    exam->arena,
                    "Writing to table %s has been stuck for %s, so no new results appear.%s",
                    entry->table, duration, backlog_text(exam)),
                arena_printf(exam->arena,
                             "Check that what table %s writes to is up, reachable and not full: "
                             "%s. Nothing is lost: the job goes on once its rows are taken again.",
                             entry->table, entry->description)});
    } else {
        examination_add(
            exam, (Finding){DIAGNOSIS_SLOW_LOOKUP, id,
                            arena_printf(exam->arena,
                                         "A lookup in table %s has been waiting for %s, and the "
                                         "whole job waits with it.%s",
                                         entry->table, duration, backlog_text(exam)),
                            arena_printf(exam->arena,
                                         "Check that the database behind table %s is up and "
                                         "reachable, and that nothing locks the table. If the join "
                                         "retries keys that have no row, shorten that wait.",
                                         entry->table)});
    }
}

static void name_slow_sink(Examination *exam, const Pace *pace, size_t id) {
    Arena *arena = exam->arena;
    const OperatorStatus *entry = &exam->status->operators.items[id];
    const double rate =
        period_count(&pace->period, id, COUNTER_ROWS_OUT) * 1000 / pace->period.length_ms;
    examination_add(
        exam,
        (Finding){DIAGNOSIS_SLOW_SINK, id,
                  arena_printf(arena,
                               "Table %s is the bottleneck: it takes only %s a second, and the job "
                               "spends %s of its time waiting for it.%s",
                               entry->table, wording_count(arena, rate, "row"),
                               wording_share(arena, waiting_share(pace, id)), backlog_text(exam)),
                  arena_printf(arena,
                               "More workers will not help. Make the destination faster (for "
                               "Kafka: more partitions, or 'properties.compression.type' = 'lz4'), "
                               "or write less to table %s: filter, aggregate or leave out columns.",
                               entry->table)});
}

static void name_slow_lookup(Examination *exam, const Pace *pace, size_t id) {
    Arena *arena = exam->arena;
    const Period *period = &pace->period;
    const OperatorStatus *entry = &exam->status->operators.items[id];
    const double hits = period_count(period, id, COUNTER_LOOKUP_HITS);
    const double hit_rate = hits / MAX(hits + period_count(period, id, COUNTER_LOOKUP_MISSES), 1);
    const double request_ms =
        blocked_ms_of(period, id) / MAX(period_count(period, id, COUNTER_LOOKUP_REQUESTS), 1);
    const char *caching = hit_rate >= GOOD_HIT_RATE
                              ? ""
                              : "Cache more of the table: 'lookup.cache' = 'PARTIAL', with a "
                                "larger 'lookup.partial-cache.max-rows' and a longer "
                                "'lookup.partial-cache.expire-after-write'. ";
    examination_add(
        exam, (Finding){DIAGNOSIS_SLOW_LOOKUP, id,
                        arena_printf(
                            arena,
                            "Lookups in table %s are the bottleneck: the job spends %s of its time "
                            "waiting for them. A request takes %s, and %s of the rows need none.%s",
                            entry->table, wording_share(arena, waiting_share(pace, id)),
                            wording_duration(arena, request_ms), wording_share(arena, hit_rate),
                            backlog_text(exam)),
                        arena_printf(arena,
                                     "%sMake sure that the key has an index, and filter rows "
                                     "before the join. A higher 'parallelism.default' sends more "
                                     "requests at once, if the input has the partitions for it.",
                                     caching)});
}

static bool is_store(const OperatorStatus *entry) {
    return entry->role == OPERATOR_SINK || entry->role == OPERATOR_LOOKUP;
}

static bool examine_stuck_stores(Examination *exam) {
    bool has_stuck = false;
    for (size_t id = 0; id < exam->status->operators.count; id++) {
        const OperatorStatus *entry = &exam->status->operators.items[id];
        if (is_store(entry) && entry->waiting_us / 1000 >= job_status_pace_ms(exam->status)) {
            name_stuck(exam, id);
            has_stuck = true;
        }
    }
    return has_stuck;
}

/* Several may share the blame, and then the worst is named. */
static bool examine_slow_stores(Examination *exam, const Pace *pace) {
    size_t worst = 0;
    double total_share = 0;
    for (size_t id = 0; id < exam->status->operators.count; id++) {
        total_share += waiting_share(pace, id);
        worst = waiting_share(pace, id) > waiting_share(pace, worst) ? id : worst;
    }
    if (total_share < BOTTLENECK_SHARE) {
        return false;
    }
    if (exam->status->operators.items[worst].role == OPERATOR_SINK) {
        name_slow_sink(exam, pace, worst);
    } else {
        name_slow_lookup(exam, pace, worst);
    }
    return true;
}

/* Of what follows an exchange on the worker that owns the key: all up to the next exchange. Sets
 * *first to the first of those operators. */
static double keyed_work_ms(Examination *exam, const Period *period, size_t exchange,
                            size_t *first) {
    const JobStatus *status = exam->status;
    bool *follows = ARENA_NEW(exam->arena, bool, status->operators.count);
    follows[exchange] = true;
    double work_ms = 0;
    *first = exchange;
    for (size_t id = exchange + 1; id < status->operators.count; id++) {
        const OperatorStatus *entry = &status->operators.items[id];
        for (size_t i = 0; entry->role != OPERATOR_EXCHANGE && i < entry->input_count; i++) {
            follows[id] |= follows[entry->inputs[i]];
        }
        if (follows[id]) {
            work_ms += busy_ms_of(period, id);
            *first = *first == exchange ? id : *first;
        }
    }
    return work_ms;
}

static bool has_hot_key(const Period *period, size_t id) {
    const JobStatus *status = period->status;
    const double hot_share =
        MIN(MAX(2 / (double)status->worker_count, LEAST_HOT_SHARE), ALWAYS_HOT_SHARE);
    return status->operators.items[id].top_key.share >= hot_share &&
           period_count(period, id, COUNTER_ROWS_IN) >=
               period_total(period, COUNTER_RECORDS_READ) * LEAST_EXCHANGED_SHARE;
}

/* The first is named: later operators mostly have the same key. */
static bool examine_keys(Examination *exam, const Pace *pace) {
    for (size_t id = 0; id < exam->status->operators.count; id++) {
        size_t consumer = 0;
        if (!has_hot_key(&pace->period, id) ||
            keyed_work_ms(exam, &pace->period, id, &consumer) < pace->busy_ms * KEYED_WORK_SHARE) {
            continue;
        }
        const TopKey key = exam->status->operators.items[id].top_key;
        examination_add(
            exam,
            (Finding){DIAGNOSIS_HOT_KEY, consumer,
                      arena_printf(exam->arena,
                                   "One key, %s, has %s of the rows of %s. A key's rows all go to "
                                   "one worker, and the others wait for it.%s",
                                   key.text, wording_share(exam->arena, key.share),
                                   examination_name_operator(exam, consumer), backlog_text(exam)),
                      "More workers will not help. If the value is a placeholder, such as NULL or "
                      "'unknown', filter it out first. Otherwise add a column to the key, or "
                      "aggregate in two steps: by the key and a bucket such as MOD(id, 16), and "
                      "then by the key alone."});
        return true;
    }
    return false;
}

bool examine_pace(Examination *exam) {
    const Pace pace = measure_pace(exam->status);
    return examine_stuck_stores(exam) ||
           (pace.is_behind && (examine_slow_stores(exam, &pace) || examine_keys(exam, &pace)));
}
