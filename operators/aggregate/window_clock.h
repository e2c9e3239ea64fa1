/* The time in which windows are cut and closed. It is what a wall clock shows: for TIMESTAMP_LTZ
 * that of the job's zone. A window is closed once its end is at or before the clock's "horizon",
 * the earliest time that a row which is not late can still have. */
#pragma once
#include "operators/aggregate/aggregate.h"
#include "runtime/exec/operator.h"

/* Instants from `from` until `to`, over which and for some hours after the offset is the same. */
typedef struct SteadySpan {
    int64_t from;
    int64_t to;
    int64_t offset_ms;
} SteadySpan;

typedef struct WindowClock {
    const TimeZone *zone;
    bool is_processing_time;
    SteadySpan of_rows;
    SteadySpan of_watermarks;
} WindowClock;

/* The zone in which windows over `input` are cut. */
const TimeZone *window_zone(const Graph *graph, const Node *input, const WindowSpec *window);
WindowClock window_clock_new(const WindowSpec *window, const TimeZone *zone);

/* For the two functions below. */
int64_t window_clock_find_time(WindowClock *clock, int64_t instant);
int64_t window_clock_find_horizon(WindowClock *clock, int64_t watermark);

static inline bool steady_span_holds(const SteadySpan *span, int64_t instant) {
    return instant >= span->from && instant < span->to;
}

static inline int64_t window_clock_time(WindowClock *clock, int64_t instant) {
    return LIKELY(steady_span_holds(&clock->of_rows, instant))
               ? instant + clock->of_rows.offset_ms
               : window_clock_find_time(clock, instant);
}

static inline int64_t window_clock_horizon(WindowClock *clock, int64_t watermark) {
    return LIKELY(steady_span_holds(&clock->of_watermarks, watermark))
               ? watermark + 1 + clock->of_watermarks.offset_ms
               : window_clock_find_horizon(clock, watermark);
}

/* The horizon by which a row is judged. */
static inline int64_t window_clock_row_horizon(WindowClock *clock, const Operator *self,
                                               const Batch *batch, size_t row) {
    return window_clock_horizon(clock, clock->is_processing_time
                                           ? self->step->now_ms - 1
                                           : operator_row_watermark(self, batch, row));
}

/* The horizon in end_step(). It is INT64_MAX at the end of the input. */
int64_t window_clock_step_horizon(WindowClock *clock, const Operator *self);
/* The least watermark, or processing time, at which a step closes the windows with this end. */
int64_t window_clock_closing_time(WindowClock *clock, int64_t end);
/* In processing time, has a step run when the horizon reaches `end`. */
void window_clock_wake_for(WindowClock *clock, Operator *self, int64_t end);

/* The instant of each row, which in processing time is the step's. Rows without one are rejected
 * and taken out of *batch. */
MUST_CHECK bool window_row_instants(Operator *self, const WindowSpec *window, Batch *batch,
                                    const int64_t **instants, Error *error);
/* Fills the last three columns of `row`: the windows' start, end and time. Borrows the bounds. */
void window_fill_bounds(Arena *arena, const TimeZone *zone, const Type *row, const int64_t *starts,
                        const int64_t *ends, size_t row_count, Vector *columns);
