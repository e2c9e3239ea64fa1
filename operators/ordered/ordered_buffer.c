#include "operators/ordered/ordered_buffer.h"

#include "operators/aggregate/window_clock.h"
#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"

typedef struct TieOrder {
    const OrderedSpec *spec;
    const Vector *columns;
} TieOrder;

void ordered_spec_write(const OrderedSpec *spec, const Type *input, Buffer *text) {
    for (size_t i = 0; i < spec->key_count; i++) {
        buffer_printf(text, "%s%s%s", i == 0 ? "PARTITION BY " : "",
                      input->fields[spec->keys[i]].name, i + 1 < spec->key_count ? ", " : " ");
    }
    buffer_printf(text, "ORDER BY %s", input->fields[spec->time_column].name);
    for (size_t i = 0; i < spec->tie_count; i++) {
        const SortKey *tie = &spec->ties[i];
        buffer_printf(text, ", %s%s", input->fields[tie->column].name,
                      tie->is_descending ? " DESC" : "");
        if (tie->nulls_first == tie->is_descending) {
            buffer_printf(text, " NULLS %s", tie->nulls_first ? "FIRST" : "LAST");
        }
    }
}

void ordered_buffer_open(OrderedBuffer *buffer, Operator *owner, const OrderedSpec *spec,
                         OrderedCallbacks callbacks) {
    *buffer = (OrderedBuffer){.owner = owner,
                              .spec = spec,
                              .row = owner->node->inputs.items[0]->row,
                              .callbacks = callbacks,
                              .released_to = INT64_MIN};
    waiting_rows_open(&buffer->held, owner, spec->is_processing_time);
}

void ordered_buffer_start(OrderedBuffer *buffer) {
    waiting_rows_start(&buffer->held);
}

void ordered_buffer_close(OrderedBuffer *buffer) {
    waiting_rows_free(&buffer->held);
    arena_free(&buffer->arena);
}

static int compare_ties(const void *a_at, const void *b_at, void *context) {
    const TieOrder *order = context;
    const uint32_t a = *(const uint32_t *)a_at;
    const uint32_t b = *(const uint32_t *)b_at;
    const int sign =
        sort_keys_compare(order->spec->ties, order->spec->tie_count, order->columns, a, b);
    return sign != 0 ? sign : ORDER_OF(a, b);
}

static bool decode_rows(OrderedBuffer *buffer, const TimedItem *places, size_t count, Batch *batch,
                        Error *error) {
    Arena *arena = &buffer->arena;
    Slice *unread = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        unread[i] = ((const WaitingRow *)places[i].item)->encoded;
        __builtin_prefetch(unread[i].data);
    }
    const Type *row = buffer->row;
    *batch = (Batch){.row_count = count,
                     .column_count = row->field_count,
                     .columns = ARENA_NEW(arena, Vector, row->field_count)};
    return rows_decode(arena, row->fields, row->field_count, unread, count, batch->columns, error);
}

static void order_ties(OrderedBuffer *buffer, TimedItem *places, Batch *batch) {
    const size_t count = batch->row_count;
    uint32_t *order = ARENA_ARRAY(&buffer->arena, uint32_t, count);
    bool has_ties = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && places[end].time == places[first].time; end++) {
            order[end] = (uint32_t)end;
        }
        if (end - first > 1) {
            qsort_r(order + first, end - first, sizeof(*order), compare_ties,
                    &(TieOrder){buffer->spec, batch->columns});
            has_ties = true;
        }
    }
    if (has_ties) {
        const TimedItem *before = arena_copy(&buffer->arena, places, count * sizeof(TimedItem));
        for (size_t i = 0; i < count; i++) {
            places[i] = before[order[i]];
        }
        *batch = batch_gather(&buffer->arena, batch, order, count);
    }
}

static bool release_part(OrderedBuffer *buffer, TimedItem *places, size_t count, Error *error) {
    Arena *arena = &buffer->arena;
    OrderedRows rows = {.arena = arena};
    TRY(decode_rows(buffer, places, count, &rows.batch, error));
    if (buffer->spec->tie_count > 0) {
        order_ties(buffer, places, &rows.batch);
    }
    int64_t *times = ARENA_ARRAY(arena, int64_t, count);
    int64_t *watermarks = ARENA_ARRAY(arena, int64_t, count);
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, count);
    Slice *keys = ARENA_ARRAY(arena, Slice, count);
    Slice *encoded = ARENA_ARRAY(arena, Slice, count);
    bool has_stragglers = false;
    for (size_t i = 0; i < count; i++) {
        const WaitingRow *row = places[i].item;
        times[i] = row->time;
        watermarks[i] = row->due > row->time ? row->due - 1 : INT64_MIN;
        has_stragglers |= row->due > row->time;
        hashes[i] = row->key_hash;
        keys[i] = row->key;
        encoded[i] = row->encoded;
    }
    rows.batch.watermarks = has_stragglers ? watermarks : NULL;
    rows.times = times;
    rows.keys = (KeyBatch){.count = count, .keys = keys, .hashes = hashes};
    rows.encoded = encoded;
    return buffer->callbacks.release(buffer->owner, &rows, error);
}

static bool release_to(OrderedBuffer *buffer, int64_t bound, Error *error) {
    buffer->released_to = MAX(buffer->released_to, bound);
    waiting_rows_take(&buffer->held, &buffer->arena, bound);
    TimedItem *places = buffer->held.taken.items;
    const size_t count = buffer->held.taken.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = MIN(first + operator_batch_rows(buffer->owner), count);
        while (end < count && places[end].time == places[end - 1].time) {
            end++;
        }
        TRY(release_part(buffer, places + first, end - first, error));
        arena_reset(&buffer->arena);
    }
    waiting_rows_drop_taken(&buffer->held);
    return true;
}

/* Rows of one batch that are on their way into the store. */
typedef struct Arrivals {
    WaitingRow *rows;
    size_t count;
    int64_t first_due;
} Arrivals;

static void hold_arrivals(OrderedBuffer *buffer, Arrivals *arrivals) {
    waiting_rows_add(&buffer->held, &buffer->owner->arena, arrivals->rows, arrivals->count);
    *arrivals = (Arrivals){.rows = arrivals->rows, .first_due = TIME_NEVER};
}

static bool judge_straggler(OrderedBuffer *buffer, Arrivals *arrivals, const WaitingRow *row,
                            int64_t watermark, bool *is_late, Error *error) {
    *is_late = true;
    if (buffer->callbacks.is_late == NULL) {
        return true;
    }
    if (!buffer->callbacks.releases_per_step) {
        if (arrivals->first_due <= watermark) {
            hold_arrivals(buffer, arrivals);
        }
        TRY(release_to(buffer, watermark, error));
    }
    const KeyBatch key = {.count = 1, .keys = &row->key, .hashes = &row->key_hash};
    *is_late = buffer->callbacks.is_late(buffer->owner, &key, row->time);
    return true;
}

bool ordered_buffer_process(OrderedBuffer *buffer, const Batch *batch, Error *error) {
    Operator *owner = buffer->owner;
    const OrderedSpec *spec = buffer->spec;
    const WindowSpec clock = {.is_processing_time = spec->is_processing_time,
                              .time_column = spec->time_column};
    Batch rows = *batch;
    const int64_t *times = NULL;
    TRY(window_row_instants(owner, &clock, &rows, &times, error));
    Arena *arena = &owner->arena;
    const KeyBatch keys = keys_of_columns(arena, &rows, spec->keys, spec->key_count);
    const Slice *encoded = rows_encode(arena, rows.columns, rows.column_count, rows.row_count);
    Arrivals arrivals = {ARENA_ARRAY(arena, WaitingRow, rows.row_count), 0, TIME_NEVER};
    for (size_t i = 0; i < rows.row_count; i++) {
        WaitingRow row = {.time = times[i],
                          .due = times[i],
                          .key_hash = keys.hashes[i],
                          .key = keys.keys[i],
                          .encoded = encoded[i]};
        const int64_t watermark = MAX(operator_row_watermark(owner, &rows, i), buffer->released_to);
        if (UNLIKELY(row.time <= watermark) && !spec->is_processing_time) {
            bool is_late = false;
            TRY(judge_straggler(buffer, &arrivals, &row, watermark, &is_late, error));
            if (is_late) {
                operator_reject_late(owner, &rows, i);
                continue;
            }
            row.due = clock_after(watermark, 1);
        }
        arrivals.rows[arrivals.count++] = row;
        arrivals.first_due = MIN(arrivals.first_due, row.due);
    }
    hold_arrivals(buffer, &arrivals);
    return true;
}

bool ordered_buffer_end_step(OrderedBuffer *buffer, Error *error) {
    Operator *owner = buffer->owner;
    const bool follows_clock =
        buffer->spec->is_processing_time && owner->watermark != WATERMARK_END;
    /* More rows may yet arrive in the current millisecond. */
    TRY(release_to(buffer, follows_clock ? owner->step->timers_ms - 1 : owner->watermark, error));
    if (follows_clock) {
        const int64_t wake_at_ms = clock_after(waiting_rows_first_due(&buffer->held), 1);
        owner->wake_at_ms = MIN(owner->wake_at_ms, wake_at_ms);
    }
    if (owner->step->checkpoint_follows) {
        waiting_rows_store(&buffer->held, &buffer->arena);
    }
    return true;
}
