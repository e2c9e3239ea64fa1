/* A job's main figures over the last quarter of an hour, made from its reports. */
#pragma once
#include "runtime/text/json_values.h"

typedef enum Figure {
    FIGURE_RECORDS_PER_SECOND,
    FIGURE_ROWS_WRITTEN_PER_SECOND,
    FIGURE_CPU_CORES,
    FIGURE_BUSY_RATIO,
    FIGURE_BLOCKED_RATIO,
    FIGURE_LAG,
    FIGURE_EVENT_TIME_DELAY,
    FIGURE_MEMORY,
    FIGURE_STATE,
    FIGURE_CHECKPOINT_DURATION,
    FIGURE_COUNT,
} Figure;

typedef struct TimelinePoint {
    int64_t time_ms;
    float figures[FIGURE_COUNT]; /* NaN for one that is not known. */
} TimelinePoint;

/* All zeroes is empty. */
typedef struct Timeline {
    LIST(TimelinePoint) points;
    json_t *last_report; /* That of the last point. */
} Timeline;

/* What happened between two reports. The earlier may be NULL, or of an earlier run. */
TimelinePoint timeline_point(const json_t *earlier, const json_t *report);
/* Keeps a reference to the report, if it is time for a point. */
void timeline_add(Timeline *timeline, json_t *report);
json_t *timeline_json(const Timeline *timeline);
void timeline_free(Timeline *timeline);
