#include "operators/join/interval_side.h"

static void encode_kept_row(void *context, const void *record, Buffer *value) {
    const KeptRow *row = record;
    wire_put_varint(value, (uint64_t)row->count);
    wire_put_varint(value, (uint64_t)row->unmatched_count);
}

static void decode_kept_row(void *context, WireReader *value, void *record) {
    KeptRow *row = record;
    row->count = (int64_t)wire_get_varint(value);
    row->unmatched_count = (int64_t)wire_get_varint(value);
    row->arrival_watermark = WATERMARK_NONE;
}

static int64_t deadline_of(const IntervalSide *kept, const KeptRow *row) {
    return time_key_read(ordered_map_key(&kept->rows, row)) + kept->slices.reach_ms;
}

static int64_t due_time_of(void *kept, const void *record) {
    return deadline_of(kept, record) + 1;
}

static void adopt_rows(void *context, StateScope *scope, void *const *records, size_t count) {
    IntervalSide *kept = context;
    for (size_t i = 0; i < count; i++) {
        KeptRow *row = records[i];
        timer_queue_set(&kept->deadlines, &row->timer, deadline_of(kept, row));
    }
}

void interval_side_open(IntervalSide *kept, Operator *owner, const JoinSpec *spec,
                        const IntervalSpec *interval, Side side) {
    static const StateCodec codec = {sizeof(KeptRow), encode_kept_row, decode_kept_row};
    const bool is_left = side == SIDE_LEFT;
    ordered_maps_init(&kept->rows, codec, time_key_order, NULL);
    kept->rows.table =
        operator_open_table(owner, is_left ? "left" : "right", &kept->rows.codec, NULL);
    ordered_maps_allow_cold(&kept->rows,
                            (ColdRules){.context = kept,
                                        .adopt = adopt_rows,
                                        .due_time = due_time_of,
                                        .is_due_by_clock = interval->is_processing_time});
    kept->deadlines = timer_queue_new();
    const int64_t *reaches_ms = interval->reaches_ms;
    kept->slices = (TimeSlices){operator_open_table(owner, is_left ? "left slices" : "right slices",
                                                    &row_lists_codec, NULL),
                                reaches_ms[SIDE_LEFT] + reaches_ms[SIDE_RIGHT], reaches_ms[side]};
    state_table_allow_cold(kept->slices.table, (ColdRules){0});
    lone_rows_open(&kept->padded, owner, spec, side);
}

void interval_side_close(IntervalSide *kept) {
    ordered_maps_free(&kept->rows);
    timer_queue_free(&kept->deadlines);
    lone_rows_close(&kept->padded);
}

static KeptRow *first_expired(IntervalSide *kept, int64_t watermark) {
    int64_t deadline = 0;
    Timer *timer = timer_queue_first(&kept->deadlines, &deadline);
    return timer != NULL && deadline < watermark ? (KeptRow *)timer : NULL;
}

/* The rows are freed a batch at a time, since the padded ones are read until they are flushed. */
static bool expire_records(IntervalSide *kept, int64_t watermark, Error *error) {
    const size_t capacity = kept->padded.capacity;
    void **expired = ARENA_ARRAY(&kept->padded.owner->arena, void *, capacity);
    while (first_expired(kept, watermark) != NULL) {
        size_t count = 0;
        for (KeptRow *row; count < capacity && (row = first_expired(kept, watermark)) != NULL;) {
            timer_cancel(&row->timer);
            expired[count++] = row;
            const Slice bytes = slice_skip(ordered_map_key(&kept->rows, row), KEPT_ROW_OFFSET);
            TRY(row->unmatched_count == 0 ||
                lone_rows_add(&kept->padded, bytes, row->unmatched_count, false, error));
        }
        TRY(lone_rows_flush(&kept->padded, error));
        ordered_maps_remove_all(&kept->rows, expired, count);
    }
    ordered_maps_sweep(&kept->rows);
    return true;
}

bool interval_side_expire(IntervalSide *kept, int64_t watermark, int64_t *next_deadline,
                          Error *error) {
    TRY(expire_records(kept, watermark, error));
    *next_deadline = time_slices_expire(&kept->slices, watermark);
    int64_t deadline = 0;
    if (timer_queue_first(&kept->deadlines, &deadline) != NULL) {
        *next_deadline = MIN(*next_deadline, deadline);
    }
    return true;
}
