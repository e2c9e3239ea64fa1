#include "operators/aggregate/window_slicer.h"

WindowSlicer window_slicer_new(const WindowSpec *window, const TimeZone *zone) {
    return (WindowSlicer){.window = window, .clock = window_clock_new(window, zone)};
}

static bool slice_holds(const WindowSlice *slice, int64_t time) {
    return time >= slice->from && time < slice->to;
}

bool window_slicer_slice(WindowSlicer *slicer, Operator *self, Batch *batch, WindowWalk *slices,
                         Error *error) {
    const int64_t *instants = NULL;
    TRY(window_row_instants(self, slicer->window, batch, &instants, error));
    const size_t row_count = batch->row_count;
    int64_t *firsts = ARENA_ARRAY(&self->arena, int64_t, row_count);
    int64_t *lasts = ARENA_ARRAY(&self->arena, int64_t, row_count);
    WindowSlice current = slicer->recent[0];
    for (size_t row = 0; row < row_count; row++) {
        const int64_t time = window_clock_time(&slicer->clock, instants[row]);
        if (UNLIKELY(!slice_holds(&current, time))) {
            const WindowSlice other = slicer->recent[1];
            slicer->recent[1] = current;
            current = slice_holds(&other, time) ? other : window_slice_of(slicer->window, time);
        }
        firsts[row] = current.first;
        lasts[row] = current.last;
    }
    slicer->recent[0] = current;
    *slices = (WindowWalk){.firsts = firsts,
                           .lasts = lasts,
                           .row_count = row_count,
                           .slide_ms = window_slide(slicer->window)};
    return true;
}

/* Whether each row has windows, and none of them has closed. That is so in most batches. */
static bool are_all_open(WindowSlicer *slicer, const Operator *self, const Batch *batch,
                         const WindowWalk *slices) {
    TRY(batch->watermarks == NULL);
    const int64_t horizon = window_clock_row_horizon(&slicer->clock, self, batch, 0);
    bool are_open = true;
    for (size_t row = 0; row < batch->row_count; row++) {
        are_open &= (slices->firsts[row] > horizon) & (slices->firsts[row] <= slices->lasts[row]);
    }
    return are_open;
}

void window_slicer_keep_open(WindowSlicer *slicer, Operator *self, Batch *batch,
                             WindowWalk *slices) {
    if (are_all_open(slicer, self, batch, slices)) {
        return;
    }
    int64_t *firsts = (int64_t *)slices->firsts;
    int64_t *lasts = (int64_t *)slices->lasts;
    const size_t row_count = batch->row_count;
    uint32_t *kept_rows = ARENA_ARRAY(&self->arena, uint32_t, row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        const int64_t horizon = window_clock_row_horizon(&slicer->clock, self, batch, row);
        if (UNLIKELY(firsts[row] > lasts[row])) {
            continue;
        }
        if (UNLIKELY(lasts[row] <= horizon)) {
            operator_reject_late(self, batch, row);
            continue;
        }
        firsts[kept_count] =
            LIKELY(firsts[row] > horizon) ? firsts[row] : window_end_after(slicer->window, horizon);
        lasts[kept_count] = lasts[row];
        kept_rows[kept_count++] = (uint32_t)row;
    }
    if (kept_count < row_count) {
        *batch = batch_gather(&self->arena, batch, kept_rows, kept_count);
        slices->row_count = kept_count;
    }
}
