#include "runtime/exec/split_watermarks.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/metrics/job_status.h"

/* A split is named once it has been silent this long, and is this far behind in event time. */
#define SILENCE_MS 10000

int64_t split_silent_since_ms(const SplitRun *split) {
    const bool has_nothing = split->is_dry && split->split.position >= split->split.available;
    return has_nothing ? MAX(split->active_at_ms, split->split.unheard_until_ms) : TIME_NEVER;
}

/* Whether the split has had nothing to read for `duration_ms`. If not, asks for a step by then. */
static bool is_silent_for(const SplitRun *split, int64_t duration_ms, int64_t *wake_at_ms) {
    const int64_t due_ms = clock_after(split_silent_since_ms(split), duration_ms);
    if (split->dry_at_ms < due_ms) {
        *wake_at_ms = MIN(*wake_at_ms, due_ms);
    }
    return split->dry_at_ms >= due_ms;
}

static int64_t gap_between(int64_t behind, int64_t ahead) {
    int64_t gap_ms = 0;
    if (ahead <= behind) {
        return 0;
    }
    return __builtin_sub_overflow(ahead, behind, &gap_ms) ? INT64_MAX : gap_ms;
}

void split_watermarks_measure_hold(SourceRun *run, int64_t merged_watermark) {
    const SplitRun *holder = run->holder;
    if (holder == NULL) {
        run->hold = (Hold){0};
        return;
    }
    /* A table with a longer delay than another is behind it by design. */
    const int64_t latest_time =
        clock_after(holder->watermark, MAX(run->watermark_spec->delay_ms, 0));
    run->hold = (Hold){holder->order + 1, gap_between(holder->watermark, run->highest_watermark),
                       gap_between(latest_time, merged_watermark)};
}

void split_watermarks_name_silent(SourceRun *run, int64_t merged_watermark, int64_t *wake_at_ms) {
    SplitRun *holder = run->holder;
    if (holder == NULL || run->watermark_spec->idle_timeout_ms > 0) {
        return;
    }
    const int64_t highest = MAX(run->highest_watermark, merged_watermark);
    const bool is_behind = highest > clock_after(holder->watermark, SILENCE_MS);
    if (is_behind && !holder->was_named_silent && is_silent_for(holder, SILENCE_MS, wake_at_ms)) {
        holder->was_named_silent = true;
        log_warning("table %s: %s is silent and holds the watermark back, so windows do not close. "
                    "SET 'table.exec.source.idle-timeout' = '1 min' would release it.",
                    run->node->table->name, holder->split.name);
    }
}

void split_watermarks_combine(SourceRun *run, SourceReport *report) {
    run->holder = NULL;
    if (report->is_finished || run->watermark_spec == NULL) {
        report->watermark = report->is_finished ? WATERMARK_END : WATERMARK_NONE;
        return;
    }
    const int64_t idle_timeout_ms = run->watermark_spec->idle_timeout_ms;
    SplitRun *holder = NULL;
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        split->is_stuck = split->was_read && split->watermark == split->watermark_before;
        if (split->split.parts_after == 0 && split_silent_since_ms(split) != TIME_NEVER) {
            /* It has nothing that the earlier parts' watermark would make late. */
            split->watermark = MAX(split->watermark, run->history_watermark);
        }
        /* One whose turn did not come in this step may have records, even if it was idle. */
        split->is_idle =
            idle_timeout_ms > 0 && is_silent_for(split, idle_timeout_ms, &report->wake_at_ms);
        if (!split->is_idle && (holder == NULL || split->watermark < holder->watermark)) {
            holder = split;
        }
    }
    report->watermark = holder == NULL ? run->highest_watermark : holder->watermark;
    for (size_t i = 0; i < run->waiting.count; i++) {
        if (run->waiting.items[i]->split.is_sequel) {
            report->watermark = MIN(report->watermark, run->waiting.items[i]->watermark);
        }
    }
    report->is_idle = holder == NULL && idle_timeout_ms > 0;
    run->holder = holder;
}

/* Only a split that is getting somewhere makes others wait, so none waits for ever. */
int64_t split_watermarks_drift_limit(const SourceRun *run) {
    if (run->watermark_spec == NULL || run->live.count < 2) {
        return WATERMARK_END;
    }
    int64_t slowest = WATERMARK_END;
    for (size_t i = 0; i < run->live.count; i++) {
        const SplitRun *split = run->live.items[i];
        if (!split->is_dry && !split->is_stuck) {
            slowest = MIN(slowest, split->watermark);
        }
    }
    return clock_after(slowest, run->watermark_spec->max_drift_ms);
}
