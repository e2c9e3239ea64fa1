#include "operators/join/time_slices.h"

#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"

/* Neighbouring rows of a batch that fall into one slice. */
typedef struct Stretch {
    int64_t start;
    KeyBatch keys;
} Stretch;

static Stretch stretch_from(const TimeSlices *slices, const KeyBatch *keys, const int64_t *times,
                            int64_t offset_ms, size_t first) {
    const int64_t time = times[first] + offset_ms;
    const int64_t remainder = time % slices->width_ms;
    const int64_t start = time - (remainder < 0 ? remainder + slices->width_ms : remainder);
    size_t end = first + 1;
    while (end < keys->count &&
           (uint64_t)(times[end] + offset_ms - start) < (uint64_t)slices->width_ms) {
        end++;
    }
    return (Stretch){start, {end - first, keys->keys + first, keys->hashes + first}};
}

void time_slices_add(const TimeSlices *slices, Arena *arena, const Batch *batch,
                     const KeyBatch *keys, const int64_t *times, const int64_t *watermarks) {
    const size_t count = batch->row_count;
    Stretch *stretches = ARENA_ARRAY(arena, Stretch, count);
    Slice *prefixes = ARENA_ARRAY(arena, Slice, count);
    char *next = arena_bytes(arena, count * 2 * VARINT_MAX_BYTES);
    for (size_t first = 0; first < count; first += stretches[first].keys.count) {
        stretches[first] = stretch_from(slices, keys, times, 0, first);
        for (size_t row = first; row < first + stretches[first].keys.count; row++) {
            const uint64_t deadline = (uint64_t)(times[row] + slices->reach_ms);
            char *prefix = next;
            next = varint_write(next, (uint64_t)(times[row] - stretches[first].start));
            next = varint_write(next, deadline - (uint64_t)watermarks[row]);
            prefixes[row] = (Slice){prefix, (size_t)(next - prefix)};
        }
    }
    const Slice *rows = rows_pack(arena, prefixes, batch->columns, batch->column_count, count);
    for (size_t first = 0; first < count; first += stretches[first].keys.count) {
        StateScope *scope = state_table_scope(slices->table, (ScopeId){stretches[first].start});
        row_lists_add(scope, arena, &stretches[first].keys, rows + first);
    }
}

SliceList *time_slices_find(const TimeSlices *slices, Arena *arena, const KeyBatch *keys,
                            const int64_t *times, int64_t offset_ms) {
    SliceList *lists = ARENA_ARRAY(arena, SliceList, keys->count);
    for (size_t row = 0; row < keys->count;) {
        const Stretch stretch = stretch_from(slices, keys, times, offset_ms, row);
        StateScope *scope = state_table_find_scope(slices->table, (ScopeId){stretch.start});
        const RowList **found = scope == NULL ? NULL : row_lists_find(scope, arena, &stretch.keys);
        for (size_t i = 0; i < stretch.keys.count; i++) {
            lists[row++] = (SliceList){found == NULL ? NULL : found[i], stretch.start, scope};
        }
    }
    return lists;
}

int64_t time_slices_expire(const TimeSlices *slices, int64_t watermark) {
    while (state_table_scope_count(slices->table) > 0) {
        StateScope *scope = state_table_scope_at(slices->table, 0);
        const int64_t deadline =
            state_scope_id(scope).major + slices->width_ms - 1 + slices->reach_ms;
        if (deadline >= watermark) {
            return deadline;
        }
        state_scope_drop(scope);
    }
    return TIME_NEVER;
}
