/* The first row of each key by event time. It waits until the watermark reaches it, when no earlier
 * one can come any more, and afterwards only the key is kept.
 *
 * A stored value is whether a row waits (a byte), and if so its time (a signed varint) and its
 * encoding (a slice). */
#include "operators/changelog/owned_row.h"
#include "operators/changelog/row_output.h"
#include "operators/rank/kinds.h"
#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"
#include "runtime/state/timer_queue.h"

typedef struct Earliest {
    Timer timer; /* First, so that a timer is its record. */
    OwnedRow waiting;
    int64_t time;
    bool is_known;
} Earliest;

typedef struct EarliestRow {
    Operator base;
    StateTable *table;
    StateScope *keys;
    TimerQueue timers;
    RowOutput output;
} EarliestRow;

static void encode_earliest(void *context, const void *record, Buffer *value) {
    const Earliest *earliest = record;
    buffer_append_char(value, (char)(earliest->waiting.bytes != NULL));
    if (earliest->waiting.bytes != NULL) {
        wire_put_signed(value, earliest->time);
        wire_put_slice(value, owned_row_slice(&earliest->waiting));
    }
}

static void decode_earliest(void *context, WireReader *value, void *record) {
    Earliest *earliest = record;
    earliest->is_known = true;
    if (wire_get_byte(value) != 0) {
        earliest->time = wire_get_signed(value);
        owned_row_set(&earliest->waiting, wire_get_slice(value));
    }
}

static void release_earliest(void *context, void *record) {
    owned_row_clear(&((Earliest *)record)->waiting);
}

static void expire_unless_waiting(Operator *base, StateScope *scope, void *record) {
    if (((Earliest *)record)->waiting.bytes != NULL) {
        state_touch(scope, record);
    } else {
        state_remove(scope, record);
    }
}

static int64_t earliest_due_time(void *context, const void *record) {
    const Earliest *earliest = record;
    return earliest->waiting.bytes != NULL ? earliest->time : TIME_NEVER;
}

static void adopt_earliest(void *context, StateScope *scope, void *const *records, size_t count) {
    EarliestRow *self = context;
    for (size_t i = 0; i < count; i++) {
        Earliest *earliest = records[i];
        if (earliest->waiting.bytes != NULL) {
            timer_queue_set(&self->timers, &earliest->timer, earliest->time);
        }
    }
}

static bool earliest_open(Operator *base, Error *error) {
    static const StateCodec codec = {sizeof(Earliest), encode_earliest, decode_earliest,
                                     release_earliest};
    EarliestRow *self = (EarliestRow *)base;
    self->timers = timer_queue_new();
    self->output.owner = base;
    self->table = operator_open_table(base, "first rows", &codec, NULL);
    state_table_allow_cold(
        self->table,
        (ColdRules){.context = self, .adopt = adopt_earliest, .due_time = earliest_due_time});
    operator_expire_table(base, self->table, rank_spec(base)->ttl_ms, expire_unless_waiting);
    return true;
}

static bool earliest_start(Operator *base, Error *error) {
    EarliestRow *self = (EarliestRow *)base;
    self->keys = state_table_scope(self->table, (ScopeId){0});
    return true;
}

static bool take_timely_rows(Operator *base, const Batch *batch, Batch *timely, Error *error) {
    const size_t column = rank_spec(base)->keys[0].column;
    const Vector *times = &batch->columns[column];
    uint8_t *is_dropped = ARENA_NEW(&base->arena, uint8_t, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        if (UNLIKELY(vector_is_null(times, row))) {
            is_dropped[row] = true;
            TRY(operator_reject(base, batch, row, base->node->row->fields[column].name,
                                "the event time is NULL", error));
        } else if (UNLIKELY(times->ints[row] < operator_row_watermark(base, batch, row))) {
            is_dropped[row] = true;
            operator_reject_late(base, batch, row);
        }
    }
    const bool has_dropped = memchr(is_dropped, true, batch->row_count) != NULL;
    *timely = has_dropped ? batch_without(&base->arena, batch, is_dropped) : *batch;
    return true;
}

static bool earliest_process(Operator *base, size_t input, const Batch *given, Error *error) {
    EarliestRow *self = (EarliestRow *)base;
    Batch batch;
    TRY(take_timely_rows(base, given, &batch, error));
    const int64_t *times = batch.columns[rank_spec(base)->keys[0].column].ints;
    const KeyBatch keys = rank_partitions(base, &batch);
    const Slice *rows =
        rows_encode(&base->arena, batch.columns, batch.column_count, batch.row_count);
    void **records = ARENA_ARRAY(&base->arena, void *, batch.row_count);
    state_find_or_insert(self->keys, &keys, records);
    for (size_t row = 0; row < batch.row_count; row++) {
        Earliest *earliest = records[row];
        if (!earliest->is_known ||
            (earliest->waiting.bytes != NULL && times[row] < earliest->time)) {
            earliest->is_known = true;
            earliest->time = times[row];
            owned_row_set(&earliest->waiting, rows[row]);
            timer_queue_set(&self->timers, &earliest->timer, times[row]);
            state_touch(self->keys, earliest);
        }
    }
    return true;
}

static bool earliest_end_step(Operator *base, Error *error) {
    EarliestRow *self = (EarliestRow *)base;
    int64_t due = 0;
    for (Timer *timer = timer_queue_first(&self->timers, &due);
         timer != NULL && due <= base->watermark; timer = timer_queue_first(&self->timers, &due)) {
        Earliest *earliest = (Earliest *)timer;
        if (self->output.count == 0) {
            arena_reset(&base->arena);
        }
        const Slice row = arena_slice(&base->arena, owned_row_slice(&earliest->waiting));
        timer_cancel(timer);
        owned_row_clear(&earliest->waiting);
        state_touch(self->keys, earliest);
        TRY(row_output_add(&self->output, CHANGE_INSERT, row, 1, error));
    }
    return row_output_flush(&self->output, error);
}

static void earliest_close(Operator *base) {
    EarliestRow *self = (EarliestRow *)base;
    timer_queue_free(&self->timers);
    row_output_free(&self->output);
}

static void earliest_describe_state(const Node *node, Buffer *text) {
    rank_describe_state(node, "a row per key until the watermark reaches it, and then the key",
                        text);
}

const OperatorType earliest_row_type = {
    .name = "earliest row",
    .size = sizeof(EarliestRow),
    .describe = rank_describe,
    .describe_state = earliest_describe_state,
    .describe_table = rank_describe_table,
    .has_unbounded_state = rank_has_unbounded_state,
    .open = earliest_open,
    .start = earliest_start,
    .process = earliest_process,
    .end_step = earliest_end_step,
    .close = earliest_close,
};
