#include "operators/aggregate/window_clock.h"

#include "runtime/base/clock.h"

/* Longer than the time by which any zone's clocks are put back for winter. */
#define LOOK_AHEAD_MS (3 * MILLIS_PER_HOUR)
/* Beyond this nothing is converted, so that no sum overflows. */
#define FARTHEST_MS (INT64_MAX / 2)

const TimeZone *window_zone(const Graph *graph, const Node *input, const WindowSpec *window) {
    if (window->kind == WINDOW_NONE) {
        return time_zone_utc();
    }
    const bool is_instant =
        window->is_processing_time ||
        input->row->fields[window->time_column].type->kind == TYPE_TIMESTAMP_LTZ;
    return is_instant ? graph->settings->time_zone : time_zone_utc();
}

static int64_t offset_at(const TimeZone *zone, int64_t instant) {
    return time_zone_to_local(zone, instant) - instant;
}

WindowClock window_clock_new(const WindowSpec *window, const TimeZone *zone) {
    WindowClock clock = {.zone = zone, .is_processing_time = window->is_processing_time};
    if (time_zone_is_fixed(zone)) {
        clock.of_rows = (SteadySpan){-FARTHEST_MS, FARTHEST_MS, offset_at(zone, 0)};
        clock.of_watermarks = clock.of_rows;
    }
    return clock;
}

static bool is_far(int64_t instant) {
    return instant < -FARTHEST_MS || instant >= FARTHEST_MS;
}

static void move_span(SteadySpan *span, const TimeZone *zone, int64_t instant) {
    const int64_t from = instant - floor_modulo(instant, MILLIS_PER_HOUR);
    const int64_t offset_ms = offset_at(zone, from);
    if (offset_at(zone, from + MILLIS_PER_HOUR + LOOK_AHEAD_MS) == offset_ms) {
        *span = (SteadySpan){from, from + MILLIS_PER_HOUR, offset_ms};
    }
}

int64_t window_clock_find_time(WindowClock *clock, int64_t instant) {
    if (is_far(instant)) {
        return instant < 0 ? -FARTHEST_MS : FARTHEST_MS;
    }
    move_span(&clock->of_rows, clock->zone, instant);
    return time_zone_to_local(clock->zone, instant);
}

/* The first instant after `before`, and at most `after`, with another offset. */
static int64_t find_transition(const TimeZone *zone, int64_t before, int64_t after) {
    const int64_t offset_ms = offset_at(zone, before);
    while (after - before > 1) {
        const int64_t middle = before + (after - before) / 2;
        *(offset_at(zone, middle) == offset_ms ? &before : &after) = middle;
    }
    return after;
}

int64_t window_clock_find_horizon(WindowClock *clock, int64_t watermark) {
    if (is_far(watermark)) {
        return watermark;
    }
    const TimeZone *zone = clock->zone;
    move_span(&clock->of_watermarks, zone, watermark);
    const int64_t next = watermark + 1;
    const int64_t horizon = time_zone_to_local(zone, next);
    if (offset_at(zone, next + LOOK_AHEAD_MS) >= horizon - next) {
        return horizon;
    }
    /* The clocks are about to be put back, and the times that they repeat stay open. */
    const int64_t repeated =
        time_zone_to_local(zone, find_transition(zone, next, next + LOOK_AHEAD_MS));
    return MIN(horizon, repeated);
}

int64_t window_clock_step_horizon(WindowClock *clock, const Operator *self) {
    const bool follows_clock = clock->is_processing_time && self->watermark != WATERMARK_END;
    return window_clock_horizon(clock, follows_clock ? self->step->timers_ms - 1 : self->watermark);
}

static int64_t find_closing_watermark(WindowClock *clock, int64_t end) {
    const int64_t likely = end - 1 - clock->of_watermarks.offset_ms;
    if (window_clock_horizon(clock, likely) >= end &&
        window_clock_horizon(clock, likely - 1) < end) {
        return likely;
    }
    /* No zone is a day or more from UTC. */
    int64_t open = end - 2 * MILLIS_PER_DAY;
    int64_t closed = end + 2 * MILLIS_PER_DAY;
    while (closed - open > 1) {
        const int64_t middle = open + (closed - open) / 2;
        *(window_clock_horizon(clock, middle) >= end ? &closed : &open) = middle;
    }
    return closed;
}

int64_t window_clock_closing_time(WindowClock *clock, int64_t end) {
    return is_far(end) ? end : find_closing_watermark(clock, end) + clock->is_processing_time;
}

void window_clock_wake_for(WindowClock *clock, Operator *self, int64_t end) {
    if (clock->is_processing_time) {
        /* The offset may change meanwhile, so a long wait is cut short and worked out anew. */
        const int64_t wait_ms = end - window_clock_time(clock, self->step->now_ms);
        self->wake_at_ms = self->step->now_ms +
                           (wait_ms <= 0 ? MILLIS_PER_SECOND : MIN(wait_ms, MILLIS_PER_HOUR / 4));
    }
}

bool window_row_instants(Operator *self, const WindowSpec *window, Batch *batch,
                         const int64_t **instants, Error *error) {
    if (window->is_processing_time) {
        *instants = integers_repeat(&self->arena, self->step->now_ms, batch->row_count);
        return true;
    }
    const uint8_t *nulls = batch->columns[window->time_column].nulls;
    if (nulls != NULL && memchr(nulls, 1, batch->row_count) != NULL) {
        const char *name = self->node->inputs.items[0]->row->fields[window->time_column].name;
        for (size_t row = 0; row < batch->row_count; row++) {
            TRY(!nulls[row] ||
                operator_reject(self, batch, row, name, "a window's time is NULL", error));
        }
        *batch = batch_without(&self->arena, batch, nulls);
    }
    *instants = batch->columns[window->time_column].ints;
    return true;
}

void window_fill_bounds(Arena *arena, const TimeZone *zone, const Type *row, const int64_t *starts,
                        const int64_t *ends, size_t row_count, Vector *columns) {
    int64_t *times = ARENA_ARRAY(arena, int64_t, row_count);
    for (size_t i = 0; i < row_count; i++) {
        times[i] = ends[i] - 1;
    }
    const int64_t *const bounds[] = {starts, ends, times};
    for (size_t bound = 0; bound < COUNT_OF(bounds); bound++) {
        const size_t column = row->field_count - COUNT_OF(bounds) + bound;
        columns[column] =
            (Vector){.type = row->fields[column].type, .ints = (int64_t *)bounds[bound]};
        if (columns[column].type->kind == TYPE_TIMESTAMP_LTZ) {
            columns[column].ints = ARENA_ARRAY(arena, int64_t, row_count);
            for (size_t i = 0; i < row_count; i++) {
                columns[column].ints[i] = time_zone_to_epoch(zone, bounds[bound][i]);
            }
        }
    }
}
