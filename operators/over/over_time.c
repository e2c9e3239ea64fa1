/* OVER in order of time. Rows come from the ordered buffer, or in processing time as they arrive.
 * A partition has its accumulators, and a queue of the rows that a frame or a LAG can still reach.
 * It is stored as the signed varints of encode_partition(), its queue, its accumulators, and the
 * place that each LAG has reached in the queue. */
#include "operators/ordered/ordered_buffer.h"
#include "operators/over/frames.h"
#include "operators/over/row_queue.h"
#include "runtime/base/clock.h"
#include "runtime/exec/expiry.h"
#include "runtime/state/timer_queue.h"

/* What the plan lays out, the accumulators first, follows it in the record. */
typedef struct Partition {
    Timer timer; /* Set with a bounded RANGE. It is moved on to `free_at` only when it is due. */
    /* With a bounded RANGE, when it is freed. With a TTL, the time of its newest row so far. */
    int64_t free_at;
    /* A `free_at` that had passed when a later row arrived, but before the step could free it. */
    int64_t lapsed_at;
    int64_t last_time;
    int64_t row_count;
    int64_t dense_rank;
    RowQueue queue;
    /* These two are not stored, since peers are released together. */
    uint64_t peer_run;
    int64_t rank;
} Partition;

typedef struct OverTime {
    Operator base;
    const OverPlan *plan;
    OrderedSpec order;
    OrderedBuffer buffer; /* Unused in processing time. */
    Frames frames;
    StateCodec codec;
    StateTable *partition_table;
    StateScope *partitions;
    QueuePages pages;
    TimerQueue timers;
    uint64_t peer_run;
    Arena free_arena;
} OverTime;

static void *accumulators_of(const Partition *partition) {
    return (void *)(partition + 1);
}

/* The place in the queue of the row that a LAG call gives next. */
static uint64_t *lag_place(const OverPlan *plan, const Partition *partition, size_t call) {
    return (uint64_t *)((char *)accumulators_of(partition) + plan->offsets[call]);
}

static void encode_partition(void *context, const void *record, Buffer *value) {
    const OverPlan *plan = ((const OverTime *)context)->plan;
    const Partition *partition = record;
    wire_put_signed(value, partition->free_at);
    wire_put_signed(value, partition->lapsed_at);
    wire_put_signed(value, partition->last_time);
    wire_put_signed(value, partition->row_count);
    wire_put_signed(value, partition->dense_rank);
    row_queue_encode(&partition->queue, value);
    aggregator_encode((void *)&plan->aggregator, accumulators_of(partition), value);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_LAG) {
            wire_put_varint(value, *lag_place(plan, partition, i));
        }
    }
}

static void decode_partition(void *context, WireReader *value, void *record) {
    OverTime *self = context;
    const OverPlan *plan = self->plan;
    Partition *partition = record;
    partition->free_at = wire_get_signed(value);
    partition->lapsed_at = wire_get_signed(value);
    partition->last_time = wire_get_signed(value);
    partition->row_count = wire_get_signed(value);
    partition->dense_rank = wire_get_signed(value);
    row_queue_decode(&self->frames.pool, value, &partition->queue);
    aggregator_decode((void *)&plan->aggregator, value, accumulators_of(partition));
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_LAG) {
            *lag_place(plan, partition, i) = wire_get_varint(value);
        }
    }
}

static void release_partition(void *context, void *record) {
    OverTime *self = context;
    Partition *partition = record;
    row_queue_release(&self->frames.pool, &partition->queue);
    frames_release_record(&self->frames, accumulators_of(partition));
}

static void prefetch_partition(const void *record) {
    row_queue_prefetch(&((const Partition *)record)->queue);
}

static bool has_bounded_range(const OverPlan *plan) {
    return over_slides(plan) && !plan->spec.frame.is_rows;
}

static bool has_queue(const OverPlan *plan) {
    return over_slides(plan) || plan->longest_lag > 0;
}

static bool is_by_event_time(const OverTime *self) {
    return self->plan->spec.order == OVER_BY_EVENT_TIME;
}

static Slice key_of(const OverTime *self, const Partition *partition) {
    return hash_table_key(state_scope_entries(self->partitions), partition);
}

static void free_partition(Operator *base, StateScope *scope, void *record) {
    OverTime *self = (OverTime *)base;
    Partition *partition = record;
    row_queue_drop(&self->pages, &partition->queue, partition->queue.end);
    if (self->plan->aggregator.has_held_calls) {
        const Slice key = key_of(self, partition);
        arena_reset(&self->free_arena);
        const KeyBatch keys = keys_of_slices(&self->free_arena, &key, 1);
        frames_forget(&self->frames, &self->free_arena, &keys);
    }
    timer_cancel(&partition->timer);
    state_remove(scope, partition);
}

/* A partition lives on while one of its rows waits for the watermark. */
static void expire_partition(Operator *base, StateScope *scope, void *record) {
    if (is_by_event_time((OverTime *)base) && ((Partition *)record)->free_at > base->watermark) {
        state_touch(scope, record);
    } else {
        free_partition(base, scope, record);
    }
}

/* Frees the partitions whose rows no frame after `now` can reach. Returns when more are due. */
static int64_t free_passed(OverTime *self, int64_t now) {
    int64_t due = 0;
    for (Timer *first = NULL; (first = timer_queue_first(&self->timers, &due)) != NULL;) {
        Partition *partition = (Partition *)first;
        if (due > now) {
            return due;
        }
        if (partition->free_at > due) {
            timer_queue_set(&self->timers, &partition->timer, partition->free_at);
        } else {
            free_partition(&self->base, self->partitions, partition);
        }
    }
    return TIME_NEVER;
}

/* As in Flink, a partition outlives its frame by up to a half, in which late rows still find it. */
static void prolong(OverTime *self, Partition *partition, int64_t time) {
    const int64_t range = self->plan->spec.frame.preceding;
    const int64_t earliest = clock_after(clock_after(time, range), 1);
    const bool is_new = !timer_is_set(&partition->timer);
    if (is_new || partition->free_at < earliest) {
        partition->free_at = clock_after(earliest, range / 2);
        state_touch(self->partitions, partition);
    }
    if (is_new) {
        partition->lapsed_at = INT64_MIN;
        timer_queue_set(&self->timers, &partition->timer, partition->free_at);
    }
}

/* A row that waits for the watermark keeps its partition too. All these rows are on time. */
static void prolong_for_arrivals(OverTime *self, const Batch *rows) {
    const OverSpec *spec = &self->plan->spec;
    Arena *arena = &self->base.arena;
    const KeyBatch keys = keys_of_columns(arena, rows, spec->partition, spec->partition_count);
    void **partitions = ARENA_ARRAY(arena, void *, rows->row_count);
    state_find_or_insert(self->partitions, &keys, partitions);
    for (size_t row = 0; row < rows->row_count; row++) {
        Partition *partition = partitions[row];
        const int64_t time = rows->columns[spec->keys[0].column].ints[row];
        if (has_bounded_range(self->plan)) {
            if (partition->free_at <= operator_row_watermark(&self->base, rows, row)) {
                partition->lapsed_at = partition->free_at;
            }
            prolong(self, partition, time);
        } else {
            partition->free_at = MAX(partition->free_at, time);
            state_touch(self->partitions, partition);
        }
    }
}

static bool is_on_time(const OverTime *self, const Batch *batch, size_t row) {
    const Vector *times = &batch->columns[self->plan->spec.keys[0].column];
    return !vector_is_null(times, row) &&
           times->ints[row] > operator_row_watermark(&self->base, batch, row);
}

/* A row behind the watermark must find its partition as the rows before it have left it, so the
 * batch is taken in runs of rows that are on time or are not. */
static bool hold_and_prolong(OverTime *self, const Batch *batch, Error *error) {
    for (size_t first = 0, end = 0; first < batch->row_count; first = end) {
        const bool are_on_time = is_on_time(self, batch, end++);
        while (end < batch->row_count && is_on_time(self, batch, end) == are_on_time) {
            end++;
        }
        const Batch run = batch_range(&self->base.arena, batch, first, end - first);
        if (are_on_time) {
            prolong_for_arrivals(self, &run);
        }
        TRY(ordered_buffer_process(&self->buffer, &run, error));
    }
    return true;
}

/* Takes out the queued rows that neither the newest row nor any later one can reach. */
static void drop_unreachable(OverTime *self, FrameWork *work, size_t row, Partition *partition) {
    const OverPlan *plan = self->plan;
    const int64_t reach = over_slides(plan) ? plan->spec.frame.preceding : plan->longest_lag - 1;
    const bool is_by_time = has_bounded_range(plan);
    RowQueue *queue = &partition->queue;
    /* By rows, one that enters a full queue pushes out one. */
    for (bool may_drop = is_by_time || partition->row_count - 1 > reach; may_drop;
         may_drop = is_by_time) {
        const QueuedRow oldest = row_queue_read(queue, queue->head);
        if (is_by_time && clock_after(oldest.time, reach) >= partition->last_time) {
            break;
        }
        if (over_slides(plan)) {
            frame_work_add(work, FRAME_LEAVE, row, arena_slice(work->arena, oldest.operands));
        }
        row_queue_drop(&self->pages, queue, oldest.end);
    }
}

static void note_lagged(OverTime *self, FrameWork *work, size_t row, const Partition *partition) {
    for (size_t i = 0; i < self->plan->spec.call_count; i++) {
        const int64_t distance = self->plan->spec.calls[i].parameter;
        if (work->lagged[i] == NULL || distance >= partition->row_count) {
            continue;
        }
        work->lagged[i][row] = work->operands[row];
        if (distance > 0) {
            uint64_t *place = lag_place(self->plan, partition, i);
            const QueuedRow lagged = row_queue_read(&partition->queue, *place);
            work->lagged[i][row] = arena_slice(work->arena, lagged.operands);
            *place = lagged.end;
        }
    }
}

static void enter_row(OverTime *self, FrameWork *work, size_t row, Partition *partition,
                      int64_t time) {
    partition->row_count++;
    partition->last_time = time;
    if (partition->peer_run != self->peer_run) {
        partition->peer_run = self->peer_run;
        partition->rank = partition->row_count;
        partition->dense_rank++;
    }
    work->records[row] = accumulators_of(partition);
    work->standings[row] =
        (RowStanding){partition->row_count, partition->rank, partition->dense_rank};
    note_lagged(self, work, row, partition);
    frame_work_add(work, FRAME_ENTER, row, work->operands[row]);
    if (has_queue(self->plan)) {
        row_queue_push(&self->pages, &partition->queue, has_bounded_range(self->plan) ? time : 0,
                       work->operands[row]);
        drop_unreachable(self, work, row, partition);
    }
    if (has_bounded_range(self->plan)) {
        prolong(self, partition, time);
    }
}

/* But for their partitions. In processing time each row has an instant of its own. */
static bool are_peers(const OverTime *self, const OrderedRows *rows, size_t a, size_t b) {
    const OverSpec *spec = &self->plan->spec;
    TRY(!spec->frame.is_rows && is_by_event_time(self) && rows->times[a] == rows->times[b]);
    return sort_keys_compare(spec->keys + 1, spec->key_count - 1, rows->batch.columns, a, b) == 0;
}

static bool emit_results(OverTime *self, const FrameResults *results, Arena *arena, Error *error) {
    uint8_t *dropped = ARENA_ARRAY(arena, uint8_t, results->batch.row_count);
    bool has_failed = false;
    for (size_t row = 0; row < results->batch.row_count; row++) {
        dropped[row] = results->failures.calls[row] != 0;
        has_failed |= dropped[row];
        TRY(!dropped[row] || frames_reject(&self->frames, results, row, arena, error));
    }
    const Batch kept = has_failed ? batch_without(arena, &results->batch, dropped) : results->batch;
    return operator_emit(&self->base, &kept, error);
}

/* Fetches the record of a row far ahead, and what that of a nearer one points to. */
ALWAYS_INLINE void prefetch_ahead(const OverPlan *plan, void *const *partitions, size_t count) {
    if (count > (size_t)2 * PREFETCH_DISTANCE) {
        record_prefetch(partitions[(size_t)2 * PREFETCH_DISTANCE],
                        sizeof(Partition) + plan->record_size);
    }
    if (count > PREFETCH_DISTANCE) {
        row_queue_prefetch(&((const Partition *)partitions[PREFETCH_DISTANCE])->queue);
    }
}

static bool take_rows(Operator *base, const OrderedRows *rows, Error *error) {
    OverTime *self = (OverTime *)base;
    const size_t row_count = rows->batch.row_count;
    void **partitions = ARENA_ARRAY(rows->arena, void *, row_count);
    state_upsert(self->partitions, &rows->keys, partitions);
    TRY(queue_pages_check(&self->pages, error));
    FrameWork work = frames_begin(&self->frames, rows->arena, &rows->batch, rows->keys);
    for (size_t first = 0, end = 0; first < row_count;) {
        self->peer_run++;
        do {
            prefetch_ahead(self->plan, partitions + end, row_count - end);
            enter_row(self, &work, end, partitions[end], rows->times[end]);
        } while (++end < row_count && are_peers(self, rows, first, end));
        for (; first < end; first++) {
            frame_work_add(&work, FRAME_RESULT, first, (Slice){0});
        }
    }
    FrameResults results;
    const bool succeeded = frames_run(&self->frames, &work, &results, error) &&
                           emit_results(self, &results, rows->arena, error);
    frames_end(&self->frames, &results);
    return succeeded;
}

/* Gives a row behind the watermark its partition, without the rows that were due to be freed. */
static Partition *find_in_range(OverTime *self, const KeyBatch *key, int64_t time) {
    state_table_wake(self->partition_table, self->buffer.released_to);
    free_passed(self, self->buffer.released_to);
    void *record = NULL;
    state_find_or_insert(self->partitions, key, &record);
    Partition *partition = record;
    int64_t free_at = clock_after(self->buffer.released_to, 1); /* The row waits until then. */
    if (partition->row_count > 0 && partition->last_time < partition->lapsed_at) {
        free_at = partition->free_at;
        free_partition(&self->base, self->partitions, partition);
        state_find_or_insert(self->partitions, key, &record);
        partition = record;
    }
    prolong(self, partition, time);
    if (partition->free_at < free_at) {
        partition->free_at = free_at;
        state_touch(self->partitions, partition);
    }
    return partition;
}

static bool is_behind_partition(Operator *base, const KeyBatch *key, int64_t time) {
    OverTime *self = (OverTime *)base;
    void *record = NULL;
    if (has_bounded_range(self->plan)) {
        record = find_in_range(self, key, time);
    } else {
        state_find(self->partitions, key, &record);
    }
    const Partition *partition = record;
    return partition != NULL && partition->row_count > 0 && time <= partition->last_time;
}

static void open_buffer(OverTime *self) {
    const OverSpec *spec = &self->plan->spec;
    self->order = (OrderedSpec){.keys = spec->partition,
                                .key_count = spec->partition_count,
                                .time_column = spec->keys[0].column,
                                .ties = spec->keys + 1,
                                .tie_count = spec->key_count - 1};
    /* Flink is lenient with a bounded frame only. */
    const OrderedCallbacks callbacks = {take_rows,
                                        over_slides(self->plan) ? is_behind_partition : NULL};
    ordered_buffer_open(&self->buffer, &self->base, &self->order, callbacks);
}

static void restore_partition(OverTime *self, Partition *partition) {
    if (has_bounded_range(self->plan)) {
        timer_queue_set(&self->timers, &partition->timer, partition->free_at);
    }
    const RowQueue *queue = &partition->queue;
    for (uint64_t place = queue->head; place < queue->end && !self->pages.is_damaged;) {
        const QueuedRow row = row_queue_read(queue, place);
        frames_restore_row(&self->frames, accumulators_of(partition), row.operands);
        place = row.end;
    }
}

static void adopt_partitions(void *context, StateScope *scope, void *const *records, size_t count) {
    OverTime *self = context;
    queue_pages_restore(&self->pages, records, count);
    for (size_t i = 0; over_slides(self->plan) && i < count; i++) {
        restore_partition(self, records[i]);
    }
}

static int64_t partition_due_time(void *context, const void *record) {
    return ((const Partition *)record)->free_at;
}

static bool time_open(Operator *base, Error *error) {
    OverTime *self = (OverTime *)base;
    self->plan = base->node->plan;
    self->codec = (StateCodec){sizeof(Partition) + self->plan->record_size,
                               encode_partition,
                               decode_partition,
                               release_partition,
                               .is_pooled = !self->plan->aggregator.owns_memory,
                               .prefetch = prefetch_partition};
    self->partition_table = operator_open_table(base, "partitions", &self->codec, self);
    state_table_allow_cold(
        self->partition_table,
        (ColdRules){.context = self,
                    .adopt = adopt_partitions,
                    .due_time = has_bounded_range(self->plan) ? partition_due_time : NULL,
                    .is_due_by_clock = !is_by_event_time(self)});
    queue_pages_open(&self->pages, base, &self->frames.pool, offsetof(Partition, queue));
    if (!has_bounded_range(self->plan)) {
        operator_expire_table(base, self->partition_table, self->plan->state_ttl_ms,
                              expire_partition);
    }
    self->timers = timer_queue_new();
    frames_open(&self->frames, base);
    if (is_by_event_time(self)) {
        open_buffer(self);
    }
    return true;
}

static bool time_start(Operator *base, Error *error) {
    OverTime *self = (OverTime *)base;
    self->partitions = state_table_scope(self->partition_table, (ScopeId){0});
    queue_pages_start(&self->pages, self->partitions);
    frames_start(&self->frames);
    if (is_by_event_time(self)) {
        ordered_buffer_start(&self->buffer);
    }
    return true;
}

static bool time_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    OverTime *self = (OverTime *)base;
    if (is_by_event_time(self)) {
        return has_bounded_range(self->plan) || self->plan->state_ttl_ms != 0
                   ? hold_and_prolong(self, batch, error)
                   : ordered_buffer_process(&self->buffer, batch, error);
    }
    const OverSpec *spec = &self->plan->spec;
    const OrderedRows rows = {
        .batch = *batch,
        .times = integers_repeat(&base->arena, base->step->now_ms, batch->row_count),
        .keys = keys_of_columns(&base->arena, batch, spec->partition, spec->partition_count),
        .arena = &base->arena};
    return take_rows(base, &rows, error);
}

static bool time_end_step(Operator *base, Error *error) {
    OverTime *self = (OverTime *)base;
    if (is_by_event_time(self)) {
        TRY(ordered_buffer_end_step(&self->buffer, error));
        free_passed(self, base->watermark);
    } else {
        base->wake_at_ms = free_passed(self, base->step->timers_ms);
    }
    frames_sweep(&self->frames);
    return queue_pages_check(&self->pages, error);
}

static void time_close(Operator *base) {
    OverTime *self = (OverTime *)base;
    ordered_buffer_close(&self->buffer);
    frames_close(&self->frames);
    timer_queue_free(&self->timers);
    queue_pages_close(&self->pages);
    arena_free(&self->free_arena);
}

static void time_describe_state(const Node *node, Buffer *text) {
    const OverPlan *plan = node->plan;
    buffer_printf(text, "%sa record per partition%s%s, ",
                  plan->spec.order == OVER_BY_EVENT_TIME ? "rows ahead of the watermark; " : "",
                  has_queue(plan) ? ", with the rows in reach" : "",
                  plan->aggregator.has_held_calls ? ", and an entry per value of some calls" : "");
    if (has_bounded_range(plan)) {
        buffer_append_text(text, "until the frame has passed");
    } else {
        expiry_describe(plan->state_ttl_ms, text);
    }
}

static bool time_has_unbounded_state(const Node *node) {
    const OverPlan *plan = node->plan;
    return !has_bounded_range(plan) && plan->state_ttl_ms == 0;
}

const OperatorType over_time_type = {
    .name = "over",
    .size = sizeof(OverTime),
    .describe = over_describe,
    .describe_state = time_describe_state,
    .describe_table = over_describe_table,
    .has_unbounded_state = time_has_unbounded_state,
    .open = time_open,
    .start = time_start,
    .process = time_process,
    .end_step = time_end_step,
    .close = time_close,
};
