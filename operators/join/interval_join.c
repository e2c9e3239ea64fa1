/* A row visits only those of the other side that are in its range of time. As in Flink, a row
 * behind the watermark is not dropped: it meets the rows that are still kept. A row in a time slice
 * may stay past its deadline, but then meets no other. */
#include "operators/join/interval_join.h"

#include "operators/join/interval_side.h"
#include "operators/join/stored_tables.h"
#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"

#include <inttypes.h>

/* Narrower slices would be too many while one input is ahead of the other. */
#define NARROWEST_SLICE_MS 1000

typedef struct IntervalPlan {
    JoinSpec join;
    IntervalSpec interval;
} IntervalPlan;

/* The batch that is being processed. Each array has one item per row. */
typedef struct Arrivals {
    Side side;
    const int64_t *times;
    int64_t *watermarks;
    uint8_t *is_matched;
    bool has_offsets; /* Both sides come from one split, whose offsets tell their order. */
} Arrivals;

typedef struct IntervalJoin {
    Operator base;
    const IntervalPlan *plan;
    IntervalSide sides[SIDE_COUNT];
    JoinPairs pairs;
    Arrivals arrivals;
} IntervalJoin;

static int64_t deadline_of(const IntervalJoin *join, Side side, int64_t time) {
    return time + join->plan->interval.reaches_ms[side];
}

static bool is_outer(const IntervalJoin *join, Side side) {
    return join_type_keeps_unmatched(join->plan->join.type, side);
}

static bool has_slices(const IntervalJoin *join, Side side) {
    return !is_outer(join, side) && join->sides[side].slices.width_ms >= NARROWEST_SLICE_MS;
}

static bool take_pairs(Operator *self, JoinPairs *pairs, Error *error) {
    IntervalJoin *join = (IntervalJoin *)self;
    OrderedMaps *partners = &join->sides[side_other(pairs->side)].rows;
    int64_t *copies = ARENA_ARRAY(&pairs->arena, int64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        KeptRow *partner = pairs->records[i];
        join->arrivals.is_matched[pairs->probe_rows[i]] = 1;
        copies[i] = partner == NULL ? 1 : partner->count; /* A sliced row has no record. */
        if (partner != NULL && partner->unmatched_count > 0) {
            partner->unmatched_count = 0;
            ordered_map_touch(partners, partner);
        }
    }
    Batch result;
    TRY(join_pairs_result(pairs, &result, error));
    return join_emit_copies(self, &result, copies, error);
}

/* Whether the earlier of two rows was still kept when the later came. Rows are freed only between
 * steps, and in a self-join the one that is kept already may be the later. */
static bool did_meet(int64_t a_watermark, int64_t a_deadline, int64_t b_watermark,
                     int64_t b_deadline) {
    return (a_watermark <= b_watermark && b_watermark <= a_deadline) ||
           (b_watermark <= a_watermark && a_watermark <= b_deadline);
}

static int64_t offset_of(const Batch *batch, size_t row) {
    return batch->origin.offsets[origin_record(&batch->origin, row)];
}

/* Two rows behind the watermark may come before it moves, and then their order decides. */
static bool did_meet_kept(const IntervalJoin *join, size_t row, int64_t deadline,
                          const KeptRow *partner, int64_t partner_deadline) {
    const int64_t watermark = join->arrivals.watermarks[row];
    if (watermark != partner->arrival_watermark) {
        return did_meet(watermark, deadline, partner->arrival_watermark, partner_deadline);
    }
    const bool came_first =
        join->arrivals.has_offsets && offset_of(join->pairs.probe, row) < partner->arrival_offset;
    return watermark <= (came_first ? deadline : partner_deadline);
}

static bool offer_partners(IntervalJoin *join, const OrderedMap *map, size_t row, Error *error) {
    const Arrivals *arrivals = &join->arrivals;
    const Side other = side_other(arrivals->side);
    const OrderedMaps *partners = &join->sides[other].rows;
    const int64_t time = arrivals->times[row];
    const int64_t deadline = deadline_of(join, arrivals->side, time);
    const TimeKey earliest = time_key_of(time - join->plan->interval.reaches_ms[other]);
    KeptRow *partner = ordered_map_around(partners, map, time_key_bytes(&earliest)).after;
    for (; partner != NULL; partner = ordered_map_next(partners, partner)) {
        const Slice key = ordered_map_key(partners, partner);
        const int64_t partner_time = time_key_read(key);
        if (partner_time > deadline) {
            break;
        }
        if (did_meet_kept(join, row, deadline, partner, deadline_of(join, other, partner_time))) {
            TRY(join_pairs_offer(&join->pairs, row, slice_skip(key, KEPT_ROW_OFFSET), partner,
                                 error));
        }
    }
    return true;
}

static bool offer_list(IntervalJoin *join, SliceList list, size_t row, Error *error) {
    const Arrivals *arrivals = &join->arrivals;
    const Side other = side_other(arrivals->side);
    const int64_t time = arrivals->times[row];
    const int64_t deadline = deadline_of(join, arrivals->side, time);
    RowListReader reader = row_list_read(list.rows);
    for (Slice stored; row_list_next(&reader, &stored);) {
        const SlicedRow partner = time_slices_read(&join->sides[other].slices, list, stored);
        const int64_t partner_deadline = deadline_of(join, other, partner.time);
        if (partner.time <= deadline && time <= partner_deadline &&
            did_meet(arrivals->watermarks[row], deadline, partner.arrival_watermark,
                     partner_deadline)) {
            TRY(join_pairs_offer(&join->pairs, row, partner.bytes, NULL, error));
        }
    }
    return true;
}

typedef struct SliceScan {
    IntervalJoin *join;
    int64_t start;
} SliceScan;

static bool offer_list_copy(void *context, size_t row, Slice key, void *list, Error *error) {
    const SliceScan *scan = context;
    return offer_list(scan->join, (SliceList){list, scan->start}, row, error);
}

static bool offer_sliced(IntervalJoin *join, SliceList list, const KeyBatch *keys, size_t row,
                         Error *error) {
    if (list.rows == NULL) {
        return true;
    }
    TRY(offer_list(join, list, row, error));
    return !list.rows->has_rest_on_disk ||
           join_pairs_offer_scan(&join->pairs, row, state_scan_owner(list.scope, keys, row),
                                 offer_list_copy, &(SliceScan){join, list.start}, error);
}

/* A row's range of time is as wide as a slice, and so lies within two. */
static bool probe_slices(IntervalJoin *join, const KeyBatch *keys, Error *error) {
    const Arrivals *arrivals = &join->arrivals;
    const TimeSlices *slices = &join->sides[side_other(arrivals->side)].slices;
    Arena *arena = &join->base.arena;
    const SliceList *earlier =
        time_slices_find(slices, arena, keys, arrivals->times, -slices->reach_ms);
    const SliceList *later =
        time_slices_find(slices, arena, keys, arrivals->times, slices->width_ms - slices->reach_ms);
    for (size_t row = 0; row < keys->count; row++) {
        TRY(offer_sliced(join, earlier[row], keys, row, error) &&
            offer_sliced(join, later[row], keys, row, error));
    }
    return true;
}

static bool probe(IntervalJoin *join, const Batch *batch, const KeyBatch *keys, Error *error) {
    const Side other = side_other(join->arrivals.side);
    OrderedMaps *partners = &join->sides[other].rows;
    join_pairs_begin(&join->pairs, join->arrivals.side, batch);
    TRY(!has_slices(join, other) || probe_slices(join, keys, error));
    if (ordered_maps_entries(partners)->records.count > 0 || state_scope_is_cold(partners->scope)) {
        OrderedMap **maps = ordered_maps_open(partners, &join->base.arena, keys);
        for (size_t row = 0; row < batch->row_count; row++) {
            TRY(offer_partners(join, maps[row], row, error));
        }
    }
    return join_pairs_flush(&join->pairs, error);
}

static const Slice *entry_keys(Arena *arena, const Batch *batch, const int64_t *times) {
    Slice *prefixes = ARENA_ARRAY(arena, Slice, batch->row_count);
    char *bytes = arena_zeroed(arena, batch->row_count * KEPT_ROW_OFFSET);
    for (size_t row = 0; row < batch->row_count; row++) {
        const TimeKey time = time_key_of(times[row]);
        prefixes[row] =
            (Slice){memcpy(bytes + row * KEPT_ROW_OFFSET, &time, sizeof(time)), KEPT_ROW_OFFSET};
    }
    return rows_pack(arena, prefixes, batch->columns, batch->column_count, batch->row_count);
}

static void keep_records(IntervalJoin *join, const Arrivals *arrivals, const Batch *batch,
                         const KeyBatch *keys) {
    IntervalSide *kept = &join->sides[arrivals->side];
    OrderedMap **maps = ordered_maps_open(&kept->rows, &join->base.arena, keys);
    const Slice *entries = entry_keys(&join->base.arena, batch, arrivals->times);
    void **records =
        ordered_maps_upsert(&kept->rows, &join->base.arena, maps, entries, batch->row_count);
    const bool may_be_padded = is_outer(join, arrivals->side);
    for (size_t row = 0; row < batch->row_count; row++) {
        KeptRow *record = records[row];
        if (record->count++ == 0) {
            record->arrival_watermark = arrivals->watermarks[row];
            record->arrival_offset = arrivals->has_offsets ? offset_of(batch, row) : 0;
            timer_queue_set(&kept->deadlines, &record->timer,
                            deadline_of(join, arrivals->side, arrivals->times[row]));
        }
        record->unmatched_count += may_be_padded && !arrivals->is_matched[row];
    }
}

static Arrivals arrivals_gather(Arena *arena, const Arrivals *arrivals, const uint32_t *rows,
                                size_t count) {
    int64_t *times = ARENA_ARRAY(arena, int64_t, count);
    const Arrivals chosen = {arrivals->side, times, ARENA_ARRAY(arena, int64_t, count),
                             ARENA_ARRAY(arena, uint8_t, count), arrivals->has_offsets};
    for (size_t i = 0; i < count; i++) {
        times[i] = arrivals->times[rows[i]];
        chosen.watermarks[i] = arrivals->watermarks[rows[i]];
        chosen.is_matched[i] = arrivals->is_matched[rows[i]];
    }
    return chosen;
}

/* A row behind the watermark needs a record, for its offset and perhaps to go with its step. */
static bool is_sliced(const IntervalJoin *join, size_t row) {
    const Arrivals *arrivals = &join->arrivals;
    const int64_t time = arrivals->times[row];
    return MIN(time, deadline_of(join, arrivals->side, time)) >= arrivals->watermarks[row] &&
           has_slices(join, arrivals->side);
}

/* Keeps the rows that go into slices, or else the others. */
static void keep(IntervalJoin *join, Batch batch, KeyBatch keys, bool are_sliced) {
    Arena *arena = &join->base.arena;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, batch.row_count);
    size_t count = 0;
    for (size_t row = 0; row < batch.row_count; row++) {
        rows[count] = (uint32_t)row;
        count += is_sliced(join, row) == are_sliced;
    }
    if (count == 0) {
        return;
    }
    Arrivals arrivals = join->arrivals;
    if (count < batch.row_count) {
        batch = batch_gather(arena, &batch, rows, count);
        keys = keys_gather(arena, &keys, rows, count);
        arrivals = arrivals_gather(arena, &arrivals, rows, count);
    }
    if (are_sliced) {
        time_slices_add(&join->sides[arrivals.side].slices, arena, &batch, &keys, arrivals.times,
                        arrivals.watermarks);
    } else {
        keep_records(join, &arrivals, &batch, &keys);
    }
}

/* Whether every partner that the row could have is gone, and it would vanish without a trace. */
static bool is_lost(const IntervalJoin *join, Side side, int64_t time, int64_t watermark) {
    const int64_t deadline = deadline_of(join, side, time);
    return time <= watermark && deadline < watermark &&
           deadline_of(join, side_other(side), deadline) < watermark && !is_outer(join, side);
}

/* A byte per row, which is 1 where it can have no match. Reports the rows that are lost. */
static uint8_t *find_hopeless(IntervalJoin *join, Side side, const Batch *batch) {
    Operator *self = &join->base;
    const IntervalSpec *interval = &join->plan->interval;
    const uint8_t *null_keys = join_null_keys(&self->arena, &join->plan->join, batch);
    uint8_t *is_hopeless = null_keys == NULL
                               ? arena_zeroed(&self->arena, batch->row_count)
                               : arena_copy(&self->arena, null_keys, batch->row_count);
    for (size_t row = 0; !interval->is_processing_time && row < batch->row_count; row++) {
        const Vector *times = &batch->columns[interval->time_columns[side]];
        is_hopeless[row] |= vector_is_null(times, row);
        if (!is_hopeless[row] &&
            is_lost(join, side, times->ints[row], operator_row_watermark(self, batch, row))) {
            operator_reject_late(self, batch, row);
            is_hopeless[row] = 1;
        }
    }
    return is_hopeless;
}

static bool set_hopeless_aside(IntervalJoin *join, Side side, Batch *batch, Error *error) {
    Operator *self = &join->base;
    const uint8_t *is_hopeless = find_hopeless(join, side, batch);
    if (memchr(is_hopeless, 1, batch->row_count) == NULL) {
        return true;
    }
    if (is_outer(join, side)) {
        uint8_t *has_hope = arena_alloc(&self->arena, batch->row_count);
        for (size_t row = 0; row < batch->row_count; row++) {
            has_hope[row] = !is_hopeless[row];
        }
        Batch hopeless = batch_without(&self->arena, batch, has_hope);
        hopeless.watermarks = NULL;
        const Batch padded =
            join_pad_rows(&self->arena, self->node, &join->plan->join, side, &hopeless, NULL);
        TRY(operator_emit(self, &padded, error));
    }
    *batch = batch_without(&self->arena, batch, is_hopeless);
    return true;
}

static Arrivals arrivals_of(IntervalJoin *join, Side side, const Batch *batch) {
    Operator *self = &join->base;
    const IntervalSpec *interval = &join->plan->interval;
    Arrivals arrivals = {
        .side = side,
        .watermarks = integers_repeat(&self->arena, self->step->now_ms, batch->row_count),
        .is_matched = arena_zeroed(&self->arena, batch->row_count),
        .has_offsets = batch->watermarks != NULL && batch->origin.split != NULL,
    };
    if (interval->is_processing_time) {
        arrivals.times = arrivals.watermarks;
        return arrivals;
    }
    arrivals.times = batch->columns[interval->time_columns[side]].ints;
    for (size_t row = 0; row < batch->row_count; row++) {
        arrivals.watermarks[row] = operator_row_watermark(self, batch, row);
    }
    return arrivals;
}

static bool interval_process(Operator *self, size_t input, const Batch *given, Error *error) {
    IntervalJoin *join = (IntervalJoin *)self;
    Batch batch = *given;
    TRY(set_hopeless_aside(join, (Side)input, &batch, error));
    join->arrivals = arrivals_of(join, (Side)input, &batch);
    batch.watermarks = NULL; /* The result's watermark is held back. */
    const KeyBatch keys = join_keys(&self->arena, &join->plan->join, &batch);
    TRY(probe(join, &batch, &keys, error));
    keep(join, batch, keys, true);
    keep(join, batch, keys, false);
    return true;
}

static bool interval_end_step(Operator *self, Error *error) {
    IntervalJoin *join = (IntervalJoin *)self;
    const bool follows_clock =
        join->plan->interval.is_processing_time && self->watermark != WATERMARK_END;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        IntervalSide *kept = &join->sides[side];
        const int64_t watermark = follows_clock ? self->step->timers_ms : self->watermark;
        if (join->plan->interval.is_processing_time && !follows_clock && is_outer(join, side)) {
            state_table_wake(kept->rows.table, watermark - 1); /* The clock would take longer. */
        }
        int64_t deadline = TIME_NEVER;
        TRY(interval_side_expire(kept, watermark, &deadline, error));
        if (follows_clock && deadline != TIME_NEVER) {
            self->wake_at_ms = MIN(self->wake_at_ms, deadline + 1);
        }
    }
    return true;
}

static bool interval_open(Operator *self, Error *error) {
    IntervalJoin *join = (IntervalJoin *)self;
    join->plan = self->node->plan;
    join_pairs_open(&join->pairs, self, &join->plan->join, take_pairs);
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        interval_side_open(&join->sides[side], self, &join->plan->join, &join->plan->interval,
                           side);
    }
    return true;
}

static bool interval_start(Operator *self, Error *error) {
    IntervalJoin *join = (IntervalJoin *)self;
    ordered_maps_start(&join->sides[SIDE_LEFT].rows);
    ordered_maps_start(&join->sides[SIDE_RIGHT].rows);
    return true;
}

static void interval_close(Operator *self) {
    IntervalJoin *join = (IntervalJoin *)self;
    join_pairs_close(&join->pairs);
    interval_side_close(&join->sides[SIDE_LEFT]);
    interval_side_close(&join->sides[SIDE_RIGHT]);
}

static void interval_describe(const Node *node, Buffer *text) {
    const IntervalPlan *plan = node->plan;
    const int64_t *reaches_ms = plan->interval.reaches_ms;
    join_describe(node, &plan->join, text);
    buffer_printf(text, "; the right row's %s time is %" PRId64 " to %" PRId64 " ms later",
                  plan->interval.is_processing_time ? "processing" : "event",
                  -reaches_ms[SIDE_RIGHT], reaches_ms[SIDE_LEFT]);
}

static void interval_describe_state(const Node *node, Buffer *text) {
    const IntervalPlan *plan = node->plan;
    buffer_printf(text, "the rows of both sides, until the %s has passed their interval",
                  plan->interval.is_processing_time ? "clock" : "watermark");
}

static const OperatorType interval_join_type = {
    .name = "interval join",
    .size = sizeof(IntervalJoin),
    .describe = interval_describe,
    .describe_state = interval_describe_state,
    .describe_table = interval_join_describe_table,
    .open = interval_open,
    .start = interval_start,
    .process = interval_process,
    .end_step = interval_end_step,
    .close = interval_close,
};

/* A row may be emitted for as long as it is kept. A padded one comes only once the watermark is
 * beyond its deadline, which takes a millisecond more. */
static int64_t watermark_delay_of(const JoinSpec *spec, const IntervalSpec *interval) {
    const int64_t reach_ms = MAX(interval->reaches_ms[SIDE_LEFT], interval->reaches_ms[SIDE_RIGHT]);
    return interval->is_processing_time ? 0 : MAX(reach_ms, 0) + (spec->type != JOIN_TYPE_INNER);
}

Node *interval_join_add(Graph *graph, Node *const inputs[SIDE_COUNT], const JoinSpec *spec,
                        const IntervalSpec *interval) {
    const IntervalPlan plan = {*spec, *interval};
    const Node node = {.type = &interval_join_type,
                       .plan = arena_copy(graph->arena, &plan, sizeof(plan)),
                       .watermark_delay_ms = watermark_delay_of(spec, interval)};
    return join_add_node(graph, node, inputs, spec);
}
