/* Rows of one side of an interval join that need no record of their own, because nothing happens to
 * one when it matches or expires. Time is cut into slices as wide as the interval. Each is a scope
 * of row lists, and is freed whole once its last deadline has passed.
 *
 * A row is led by two varints: its time from the start of its slice, and its deadline from the
 * watermark at which it came. */
#pragma once
#include "runtime/state/row_lists.h"

typedef struct TimeSlices {
    StateTable *table; /* Opened with row_lists_codec. */
    int64_t width_ms;
    int64_t reach_ms; /* From a row's time to its deadline. */
} TimeSlices;

typedef struct SlicedRow {
    int64_t time;
    int64_t arrival_watermark;
    Slice bytes;
} SlicedRow;

/* One key's rows in one slice. */
typedef struct SliceList {
    const RowList *rows; /* NULL if there are none. */
    int64_t start;
    StateScope *scope;
} SliceList;

/* No row's deadline may be behind its watermark. */
void time_slices_add(const TimeSlices *slices, Arena *arena, const Batch *batch,
                     const KeyBatch *keys, const int64_t *times, const int64_t *watermarks);
/* Gives each key's list in the slice that holds its time plus `offset_ms`. */
SliceList *time_slices_find(const TimeSlices *slices, Arena *arena, const KeyBatch *keys,
                            const int64_t *times, int64_t offset_ms);
/* Frees the slices whose deadlines are all behind the watermark. Returns the last deadline of the
 * first that is left, or TIME_NEVER. */
int64_t time_slices_expire(const TimeSlices *slices, int64_t watermark);

static inline SlicedRow time_slices_read(const TimeSlices *slices, SliceList list, Slice stored) {
    WireReader reader = {.rest = stored};
    const int64_t time = list.start + (int64_t)wire_get_varint(&reader);
    const uint64_t watermark = (uint64_t)(time + slices->reach_ms) - wire_get_varint(&reader);
    return (SlicedRow){time, (int64_t)watermark, reader.rest};
}
