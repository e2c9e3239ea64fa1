/* What goes wrong with event time: a watermark that stands still, and rows that come after it. */
#include "app/watch/diagnosis_parts.h"

#include "runtime/base/clock.h"
#include "runtime/types/calendar.h"

#define LEAST_LATE_SHARE 0.001
/* A partition with fewer records to read is behind because of what it is sent. */
#define LEAST_BACKLOG 1000
/* A backlog is one partition's own if the foremost has less than one part in so many of it. */
#define OWN_BACKLOG_PARTS 10
#define LONGEST_SENSIBLE_DELAY_MS MILLIS_PER_HOUR

#define CONSEQUENCE \
    "Results that go by event time, such as windows, wait for the slowest partition."

static double silent_ms_of(const JobStatus *status, const SplitStatus *split) {
    return split->silent_since_ms == TIME_NEVER ? 0
                                                : (double)(status->at_ms - split->silent_since_ms);
}

static bool is_silent(const JobStatus *status, const SplitStatus *split) {
    return silent_ms_of(status, split) >= (double)job_status_pace_ms(status);
}

/* Such as ", as are 2 more", for those that would hold the watermark next. */
static const char *fellows_text(Examination *exam, const SplitStatus *holder) {
    const JobStatus *status = exam->status;
    size_t count = 0;
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        count += split != holder && split->source == holder->source && is_silent(status, split) &&
                 split->watermark == holder->watermark;
    }
    return count == 0 ? ""
                      : arena_printf(exam->arena, " The same goes for %s.",
                                     wording_count(exam->arena, (double)count, "other partition"));
}

static void examine_silence(Examination *exam, const SplitStatus *holder) {
    Arena *arena = exam->arena;
    const JobStatus *status = exam->status;
    const OperatorStatus *source = &status->operators.items[holder->source];
    const bool is_soon_idle =
        source->idle_timeout_ms > 0 && source->idle_timeout_ms <= status->window_ms;
    if (is_soon_idle ||
        MAX(source->hold.own_gap_ms, source->hold.other_gap_ms) < job_status_pace_ms(status)) {
        return;
    }
    examination_add(
        exam,
        (Finding){DIAGNOSIS_HELD_WATERMARK, holder->source,
                  arena_printf(arena,
                               "Partition %s of table %s holds the watermark back: it has been "
                               "silent for %s, while other input is ahead.%s " CONSEQUENCE,
                               holder->name, holder->table,
                               wording_duration(arena, silent_ms_of(status, holder)),
                               fellows_text(exam, holder)),
                  "If it is meant to be quiet at times, SET 'table.exec.source.idle-timeout' = '1 "
                  "min', and the job goes on without it after that long. Otherwise find out why "
                  "nothing is written to it."});
}

static const SplitStatus *find_foremost(const JobStatus *status, const SplitStatus *holder) {
    const SplitStatus *foremost = holder;
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        if (split->source == holder->source && split->watermark > foremost->watermark) {
            foremost = split;
        }
    }
    return foremost;
}

static bool has_long_lagged(const JobStatus *status, size_t source) {
    const Period period = period_of(status, job_status_pace_ms(status));
    const Hold now = status->operators.items[source].hold;
    const Hold before = period.start->operators[source].hold;
    return period.length_ms >= (double)job_status_pace_ms(status) &&
           now.split_number == before.split_number &&
           MIN(now.own_gap_ms, before.own_gap_ms) >= status->window_ms / 2;
}

static void examine_lagging(Examination *exam, const SplitStatus *holder) {
    Arena *arena = exam->arena;
    const SplitStatus *foremost = find_foremost(exam->status, holder);
    const bool has_backlog = holder->lag >= LEAST_BACKLOG;
    if (!watermark_is_a_time(holder->watermark) || !has_long_lagged(exam->status, holder->source) ||
        foremost == holder || strcmp(holder->unit, "offset") != 0 ||
        (has_backlog && foremost->lag > holder->lag / OWN_BACKLOG_PARTS)) {
        return;
    }
    const char *cause = has_backlog
                            ? arena_printf(arena, "with %s still to be read",
                                           wording_count(arena, (double)holder->lag, "record"))
                            : "since its records arrive with older times";
    examination_add(
        exam,
        (Finding){
            DIAGNOSIS_HELD_WATERMARK, holder->source,
            arena_printf(
                arena,
                "Partition %s of table %s holds the watermark back: it lags %s behind %s, "
                "%s. " CONSEQUENCE,
                holder->name, holder->table,
                wording_duration(arena, (double)foremost->watermark - (double)holder->watermark),
                foremost->name, cause),
            has_backlog
                ? "It has more records than the others, and one worker reads it. If it does not "
                  "catch up, have its producer spread the records more evenly over the partitions."
                : "Look at what writes to that partition: it is running behind, or its clock or "
                  "time zone is wrong."});
}

void examine_watermarks(Examination *exam) {
    for (size_t i = 0; i < exam->status->splits.count; i++) {
        const SplitStatus *split = &exam->status->splits.items[i];
        if (split->holds_watermark && is_silent(exam->status, split)) {
            examine_silence(exam, split);
        } else if (split->holds_watermark) {
            examine_lagging(exam, split);
        }
    }
}

static int64_t disorder_ms_of(const Period *period, size_t id) {
    const JobStatus *status = period->status;
    int64_t most_ms = status->operators.items[id].disorder_ms;
    for (const Moment *moment = period->start + 1;
         moment < status->history.items + status->history.count; moment++) {
        most_ms = MAX(most_ms, moment->operators[id].disorder_ms);
    }
    return most_ms;
}

/* The watermark before operator `id` that rows were furthest behind, or SIZE_MAX if they were
 * behind none. */
static size_t find_disorder(Examination *exam, const Period *period, size_t id) {
    const bool *is_upstream = examination_upstream(exam, id);
    size_t worst = SIZE_MAX;
    int64_t worst_ms = 0;
    for (size_t node = 0; node < id; node++) {
        if (is_upstream[node] && disorder_ms_of(period, node) > worst_ms) {
            worst = node;
            worst_ms = disorder_ms_of(period, node);
        }
    }
    return worst;
}

static const char *table_of_watermark(const JobStatus *status, size_t id) {
    while (status->operators.items[id].role != OPERATOR_SOURCE) {
        id = status->operators.items[id].inputs[0];
    }
    return status->operators.items[id].table;
}

static const char *delay_remedy(Examination *exam, size_t watermark, int64_t disorder_ms) {
    Arena *arena = exam->arena;
    const int64_t delay_ms = exam->status->operators.items[watermark].delay_ms;
    const int64_t needed_ms = clock_after(delay_ms, disorder_ms);
    const char *table = table_of_watermark(exam->status, watermark);
    if (needed_ms > LONGEST_SENSIBLE_DELAY_MS) {
        return arena_printf(arena,
                            "Only a WATERMARK delay of %s in table %s would admit them all, and "
                            "every result would wait that long. Look for old records that are sent "
                            "again, or for a wrong clock or time zone.",
                            wording_duration(arena, (double)needed_ms), table);
    }
    return arena_printf(arena,
                        "In the WATERMARK of table %s, a delay of %s would admit them; it is %s "
                        "now. Results then come that much later.",
                        table, wording_interval(arena, needed_ms),
                        wording_duration(arena, (double)delay_ms));
}

static void name_late_rows(Examination *exam, const Period *period, size_t id, double share) {
    Arena *arena = exam->arena;
    const bool are_kept = exam->status->keeps_late_rows;
    const size_t watermark = find_disorder(exam, period, id);
    const char *extent = "";
    const char *remedy = "A longer WATERMARK delay would admit them.";
    if (watermark != SIZE_MAX) {
        const int64_t disorder_ms = disorder_ms_of(period, watermark);
        extent = arena_printf(arena, " They were up to %s behind the watermark.",
                              wording_duration(arena, (double)disorder_ms));
        remedy = delay_remedy(exam, watermark, disorder_ms);
    }
    examination_add(
        exam,
        (Finding){
            DIAGNOSIS_LATE_ROWS, id,
            arena_printf(arena,
                         "In the last %s, %s (%s) came after the results for their time were "
                         "final, and %s.%s",
                         wording_duration(arena, period->length_ms),
                         wording_count(arena, period_count(period, id, COUNTER_LATE_ROWS), "row"),
                         wording_share(arena, share),
                         are_kept ? "went to the table for late rows instead" : "got dropped",
                         extent),
            arena_printf(
                arena, "%s%s", remedy,
                are_kept ? "" : " SET 'late-rows.table' keeps those that still come too late.")});
}

/* The operator with the most is named: those of one input have the same cause. */
void examine_late_rows(Examination *exam) {
    const Period period = period_of(exam->status, exam->status->window_ms);
    size_t worst = 0;
    double worst_share = 0;
    for (size_t id = 0; id < exam->status->operators.count; id++) {
        const double share = period_count(&period, id, COUNTER_LATE_ROWS) /
                             MAX(period_count(&period, id, COUNTER_ROWS_IN), 1);
        if (share > worst_share) {
            worst = id;
            worst_share = share;
        }
    }
    if (worst_share >= LEAST_LATE_SHARE) {
        name_late_rows(exam, &period, worst, worst_share);
    }
}
