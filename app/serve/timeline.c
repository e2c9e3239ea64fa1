#include "app/serve/timeline.h"

#include <math.h>

/* Reports come about once a second, so every other one makes a point. */
#define LEAST_GAP_MS 1500
#define KEPT_MS (15 * 60 * 1000)

typedef enum Derivation {
    AS_IT_IS,
    PER_SECOND,
    PER_MILLISECOND,
    PER_WORKER_MILLISECOND,
    OF_LAST_CHECKPOINT,
} Derivation;

static const struct {
    const char *name;
    const char *source; /* In a report. */
    Derivation derivation;
} figures[FIGURE_COUNT] = {
    [FIGURE_RECORDS_PER_SECOND] = {"records_per_second", "records_read", PER_SECOND},
    [FIGURE_ROWS_WRITTEN_PER_SECOND] = {"rows_written_per_second", "rows_written", PER_SECOND},
    [FIGURE_CPU_CORES] = {"cpu_cores", "cpu_ms", PER_MILLISECOND},
    [FIGURE_BUSY_RATIO] = {"busy_ratio", "busy_ms", PER_WORKER_MILLISECOND},
    [FIGURE_BLOCKED_RATIO] = {"blocked_ratio", "blocked_ms", PER_WORKER_MILLISECOND},
    [FIGURE_LAG] = {"lag", "lag"},
    [FIGURE_EVENT_TIME_DELAY] = {"event_time_delay_ms", "event_time_delay_ms"},
    [FIGURE_MEMORY] = {"memory_bytes", "memory_bytes"},
    [FIGURE_STATE] = {"state_bytes", "state_bytes"},
    [FIGURE_CHECKPOINT_DURATION] = {"checkpoint_duration_ms", "duration_ms", OF_LAST_CHECKPOINT},
};

static double value_or_nan(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double derive(Figure figure, const json_t *earlier, const json_t *report) {
    const char *source = figures[figure].source;
    const double since_ms =
        earlier == NULL ? json_number_at(report, "start_time") : json_number_at(earlier, "time");
    const double growth = fmax(json_number_at(report, source) - json_number_at(earlier, source), 0);
    const double per_ms = growth / fmax(json_number_at(report, "time") - since_ms, 1);
    switch (figures[figure].derivation) {
    case PER_SECOND:
        return per_ms * 1000;
    case PER_MILLISECOND:
        return per_ms;
    case PER_WORKER_MILLISECOND:
        return fmin(per_ms / fmax(json_number_at(report, "workers"), 1), 1);
    case OF_LAST_CHECKPOINT:
        return value_or_nan(
            json_array_get(json_object_get(json_object_get(report, "checkpoints"), "history"), 0),
            source);
    default:
        return value_or_nan(report, source);
    }
}

TimelinePoint timeline_point(const json_t *earlier, const json_t *report) {
    if (json_integer_at(earlier, "start_time") != json_integer_at(report, "start_time")) {
        earlier = NULL;
    }
    TimelinePoint point = {json_integer_at(report, "time")};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        point.figures[figure] = (float)derive(figure, earlier, report);
    }
    return point;
}

void timeline_add(Timeline *timeline, json_t *report) {
    const int64_t time_ms = json_integer_at(report, "time");
    const int64_t since_ms = MAX(json_integer_at(timeline->last_report, "time"),
                                 json_integer_at(report, "start_time") - LEAST_GAP_MS / 2);
    if (llabs(time_ms - since_ms) < LEAST_GAP_MS) {
        return;
    }
    while (timeline->points.count > 0 &&
           llabs(time_ms - timeline->points.items[0].time_ms) > KEPT_MS) {
        LIST_REMOVE(&timeline->points, 0);
    }
    LIST_PUSH(&timeline->points, timeline_point(timeline->last_report, report));
    json_decref(timeline->last_report);
    timeline->last_report = json_incref(report);
}

json_t *timeline_json(const Timeline *timeline) {
    json_t *times = json_array();
    json_t *all = json_pack("{so}", "time", times);
    for (size_t i = 0; i < timeline->points.count; i++) {
        json_array_append_new(times, json_integer(timeline->points.items[i].time_ms));
    }
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        json_t *series = json_array();
        for (size_t i = 0; i < timeline->points.count; i++) {
            const double value = timeline->points.items[i].figures[figure];
            json_array_append_new(series, isfinite(value) ? json_real(round(value * 1000) / 1000)
                                                          : json_null());
        }
        json_object_set_new(all, figures[figure].name, series);
    }
    return all;
}

void timeline_free(Timeline *timeline) {
    free(timeline->points.items);
    json_decref(timeline->last_report);
}
