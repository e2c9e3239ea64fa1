/* Each open window is a scope of both sides' tables, named by its end, and is freed whole. A row is
 * late once its window has closed.
 *
 * A cold window is joined without being fetched: its left rows are streamed past their partners.
 * Rows on disk cannot be marked, so unmatched right rows are then found by the same means. */
#include "operators/join/window_join.h"

#include "operators/aggregate/window_clock.h"
#include "operators/join/join_store.h"
#include "operators/join/lone_rows.h"
#include "operators/join/stored_tables.h"

/* How much of a cold window's rows may wait for their pairs to fill a chunk. */
#define MOST_HELD_BYTES MIB

typedef struct WindowJoinPlan {
    JoinSpec join;
    WindowJoinSpec windows;
} WindowJoinPlan;

typedef struct WindowRow {
    JoinRow base;
    bool is_matched; /* Known only while the window closes. */
} WindowRow;

typedef struct OpenWindow {
    int64_t end;
    JoinStore store;
} OpenWindow;

/* Rows of the closing window that are about to probe. */
typedef struct Probes {
    Side side;
    WindowRow **rows;
    const JoinBucket **buckets;
    Slice *bytes;
    size_t count;
    Arena arena;
    Arena held; /* The partners from disk that have been offered. */
    size_t held_bytes;
} Probes;

typedef struct WindowJoin {
    Operator base;
    const WindowJoinPlan *plan;
    WindowClock clock;
    StateTable *tables[SIDE_COUNT];
    LIST(OpenWindow) windows; /* By end. */
    Probes probes;
    JoinPairs pairs;
    LoneRows lone[SIDE_COUNT];
} WindowJoin;

static JoinStore *store_of(WindowJoin *join, int64_t end) {
    size_t low = 0;
    size_t high = join->windows.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (join->windows.items[middle].end < end) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == join->windows.count || join->windows.items[low].end != end) {
        const ScopeId id = {.major = end};
        const OpenWindow window = {end,
                                   join_store_new(state_table_scope(join->tables[SIDE_LEFT], id),
                                                  state_table_scope(join->tables[SIDE_RIGHT], id))};
        LIST_INSERT(&join->windows, low, window);
    }
    return &join->windows.items[low].store;
}

static void store_rows(WindowJoin *join, Side side, int64_t end, const Batch *batch) {
    Arena *arena = &join->base.arena;
    const JoinSpec *spec = &join->plan->join;
    const KeyBatch keys = join_keys(arena, spec, batch);
    const JoinPlaces places =
        join_store_upsert(store_of(join, end), arena, side, batch, &keys, spec->key_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        places.rows[row]->count++;
        join_store_list(places.buckets[row], side, places.rows[row]);
    }
}

static int compare_ends(const void *a, const void *b, void *context) {
    const int64_t *ends = context;
    return ORDER_OF(ends[*(const uint32_t *)a], ends[*(const uint32_t *)b]);
}

/* Lists the rows that are to be stored, by their windows' ends. Reports the late ones. */
static size_t choose_rows(WindowJoin *join, Side side, const Batch *batch, uint32_t *rows) {
    Operator *self = &join->base;
    const JoinSpec *spec = &join->plan->join;
    int64_t *ends = batch->columns[join->plan->windows.end_columns[side]].ints;
    const uint8_t *is_useless = join_type_keeps_unmatched(spec->type, side)
                                    ? NULL
                                    : join_null_keys(&self->arena, spec, batch);
    size_t count = 0;
    bool is_sorted = true;
    for (size_t row = 0; row < batch->row_count; row++) {
        if (ends[row] <= window_clock_row_horizon(&join->clock, self, batch, row)) {
            operator_reject_late(self, batch, row);
        } else if (is_useless == NULL || !is_useless[row]) {
            is_sorted &= count == 0 || ends[rows[count - 1]] <= ends[row];
            rows[count++] = (uint32_t)row;
        }
    }
    if (!is_sorted) {
        qsort_r(rows, count, sizeof(*rows), compare_ends, ends);
    }
    return count;
}

static bool window_join_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    WindowJoin *join = (WindowJoin *)self;
    const int64_t *ends = batch->columns[join->plan->windows.end_columns[input]].ints;
    uint32_t *rows = ARENA_ARRAY(&self->arena, uint32_t, batch->row_count);
    const size_t count = choose_rows(join, (Side)input, batch, rows);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && ends[rows[next]] == ends[rows[first]]) {
            next++;
        }
        const Batch part = next - first == batch->row_count
                               ? *batch
                               : batch_gather(&self->arena, batch, rows + first, next - first);
        store_rows(join, (Side)input, ends[rows[first]], &part);
    }
    return true;
}

static bool emits_pairs(const WindowJoin *join) {
    return join->probes.side == SIDE_LEFT && join_type_has_pairs(join->plan->join.type);
}

static bool needs_all_partners(const WindowJoin *join) {
    return emits_pairs(join) || join->plan->join.condition != NULL;
}

static bool take_pairs(Operator *self, JoinPairs *pairs, Error *error) {
    WindowJoin *join = (WindowJoin *)self;
    int64_t *copies = ARENA_ARRAY(&pairs->arena, int64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        WindowRow *row = join->probes.rows[pairs->probe_rows[i]];
        WindowRow *partner = pairs->records[i];
        row->is_matched = true;
        partner->is_matched = true;
        copies[i] = row->base.count * partner->base.count;
    }
    if (!emits_pairs(join)) {
        return true;
    }
    Batch result;
    TRY(join_pairs_result(pairs, &result, error));
    return join_emit_copies(self, &result, copies, error);
}

static bool offer_partners(WindowJoin *join, const JoinStore *store, size_t probe, Error *error) {
    const Side other = side_other(join->probes.side);
    const bool needs_all = needs_all_partners(join);
    const JoinBucket *bucket = join->probes.buckets[probe];
    for (JoinRow *row = bucket == NULL ? NULL : bucket->first[other]; row != NULL;
         row = row->next) {
        TRY(join_pairs_offer(&join->pairs, probe, join_store_bytes(store, other, row), row, error));
        if (!needs_all) {
            break;
        }
    }
    return true;
}

/* Most keys have few rows, so these are held beyond their scan, until their pairs fill a chunk. */
static bool offer_copy(WindowJoin *join, Slice bytes, const WindowRow *copy, size_t first_probe,
                       size_t end_probe, Error *error) {
    Probes *probes = &join->probes;
    if (probes->held_bytes > MOST_HELD_BYTES) {
        TRY(join_pairs_flush(&join->pairs, error));
        arena_reset(&probes->held);
        probes->held_bytes = 0;
    }
    WindowRow *partner = arena_copy(&probes->held, copy, sizeof(*copy));
    bytes = arena_slice(&probes->held, bytes);
    probes->held_bytes += sizeof(*copy) + bytes.length;
    for (size_t probe = first_probe; probe < end_probe; probe++) {
        TRY(join_pairs_offer(&join->pairs, probe, bytes, partner, error));
    }
    return true;
}

/* For probes that have one key. */
static bool offer_scan(WindowJoin *join, StateScan *scan, size_t first_probe, size_t end_probe,
                       Error *error) {
    for (const HashTable *chunk; (chunk = state_scan_next(scan)) != NULL;) {
        for (size_t i = 0; i < chunk->records.count; i++) {
            const WindowRow *copy = chunk->records.items[i];
            TRY(offer_copy(join, hash_table_key(chunk, copy), copy, first_probe, end_probe, error));
            if (!needs_all_partners(join)) {
                return true;
            }
        }
    }
    return true;
}

/* A key's rows come from disk together, and share one scan. */
static bool offer_partners_on_disk(WindowJoin *join, StateScope *partners, const Batch *rows,
                                   const uint8_t *null_keys, Error *error) {
    const KeyBatch keys = join_keys(&join->probes.arena, &join->plan->join, rows);
    bool succeeded = true;
    for (size_t first = 0, end = 0; succeeded && first < keys.count; first = end) {
        while (end < keys.count && slice_equal(keys.keys[end], keys.keys[first])) {
            end++;
        }
        if (null_keys == NULL || !null_keys[first]) {
            StateScan scan = state_scan_owner(partners, &keys, first);
            succeeded = offer_scan(join, &scan, first, end, error);
            state_scan_close(&scan);
        }
    }
    return succeeded;
}

static bool flush_probes(WindowJoin *join, const JoinStore *store, Error *error) {
    Probes *probes = &join->probes;
    StateScope *partners = store->sides[side_other(probes->side)];
    Batch rows;
    arena_reset(&probes->arena);
    TRY(join_decode_rows(&probes->arena, join->base.node, probes->side, probes->bytes,
                         probes->count, &rows, error));
    const uint8_t *null_keys = join_null_keys(&probes->arena, &join->plan->join, &rows);
    join_pairs_begin(&join->pairs, probes->side, &rows);
    join->pairs.is_repeat = probes->side == SIDE_RIGHT;
    for (size_t i = 0; i < probes->count; i++) {
        TRY((null_keys != NULL && null_keys[i]) || offer_partners(join, store, i, error));
    }
    probes->count = 0;
    TRY(!state_scope_is_cold(partners) ||
        offer_partners_on_disk(join, partners, &rows, null_keys, error));
    return join_pairs_flush(&join->pairs, error);
}

static bool add_probe(WindowJoin *join, const JoinStore *store, JoinRow *row,
                      const JoinBucket *bucket, Error *error) {
    Probes *probes = &join->probes;
    probes->rows[probes->count] = (WindowRow *)row;
    probes->buckets[probes->count] = bucket;
    probes->bytes[probes->count++] = join_store_bytes(store, probes->side, row);
    return probes->count < join->pairs.capacity || flush_probes(join, store, error);
}

static bool emit_lone_rows(WindowJoin *join, const HashTable *rows, Side side, Error *error) {
    const JoinType type = join->plan->join.type;
    const bool takes_matched =
        side == SIDE_LEFT && (type == JOIN_TYPE_SEMI || type == JOIN_TYPE_MARK);
    const bool takes_unmatched = join_type_keeps_unmatched(type, side);
    for (size_t i = 0; (takes_matched || takes_unmatched) && i < rows->records.count; i++) {
        const WindowRow *row = rows->records.items[i];
        if (row->is_matched ? takes_matched : takes_unmatched) {
            TRY(lone_rows_add(&join->lone[side], hash_table_key(rows, row), row->base.count,
                              row->is_matched, error));
        }
    }
    return lone_rows_flush(&join->lone[side], error);
}

static bool join_in_memory(WindowJoin *join, const JoinStore *store, Error *error) {
    join->probes.side = SIDE_LEFT;
    for (size_t i = 0; i < store->buckets.records.count; i++) {
        const JoinBucket *bucket = store->buckets.records.items[i];
        JoinRow *row = bucket->first[SIDE_RIGHT] == NULL ? NULL : bucket->first[SIDE_LEFT];
        for (; row != NULL; row = row->next) {
            TRY(add_probe(join, store, row, bucket, error));
        }
    }
    TRY(flush_probes(join, store, error));
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        TRY(emit_lone_rows(join, state_scope_entries(store->sides[side]), side, error));
    }
    return true;
}

static bool join_chunk(WindowJoin *join, const JoinStore *store, const HashTable *chunk,
                       Error *error) {
    const Side side = join->probes.side;
    for (size_t i = 0; i < chunk->records.count; i++) {
        JoinRow *row = chunk->records.items[i];
        TRY(add_probe(join, store, row, join_store_bucket(store, side, row), error));
    }
    return flush_probes(join, store, error) && emit_lone_rows(join, chunk, side, error);
}

static bool join_streamed(WindowJoin *join, const JoinStore *store, Side side, Error *error) {
    join->probes.side = side;
    StateScan scan = state_scan(store->sides[side]);
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        succeeded = join_chunk(join, store, chunk, error);
    }
    state_scan_close(&scan);
    return succeeded;
}

static bool close_window(WindowJoin *join, JoinStore *store, Error *error) {
    if (state_scope_is_cold(store->sides[SIDE_LEFT]) ||
        state_scope_is_cold(store->sides[SIDE_RIGHT])) {
        TRY(join_streamed(join, store, SIDE_LEFT, error));
        TRY(!join_type_keeps_unmatched(join->plan->join.type, SIDE_RIGHT) ||
            join_streamed(join, store, SIDE_RIGHT, error));
    } else {
        TRY(join_in_memory(join, store, error));
    }
    state_scope_drop(store->sides[SIDE_LEFT]);
    state_scope_drop(store->sides[SIDE_RIGHT]);
    join_store_free(store);
    return true;
}

static bool window_join_end_step(Operator *self, Error *error) {
    WindowJoin *join = (WindowJoin *)self;
    const int64_t horizon = window_clock_step_horizon(&join->clock, self);
    OpenWindow *windows = join->windows.items;
    size_t closed = 0;
    for (; closed < join->windows.count && windows[closed].end <= horizon; closed++) {
        TRY(close_window(join, &windows[closed].store, error));
    }
    if (closed > 0) {
        join->windows.count -= closed;
        memmove(windows, windows + closed, join->windows.count * sizeof(OpenWindow));
    }
    return true;
}

static void adopt_rows(void *join, StateScope *scope, void *const *records, size_t count) {
    JoinStore *store = store_of(join, state_scope_id(scope).major);
    join_store_adopt(store, scope == store->sides[SIDE_LEFT] ? SIDE_LEFT : SIDE_RIGHT, records,
                     count);
}

static Slice owner_of_row(void *context, Slice row) {
    const WindowJoin *join = context;
    return join_key_within(join->base.node, &join->plan->join, row);
}

static bool window_join_open(Operator *self, Error *error) {
    static const StateCodec codec = {sizeof(WindowRow), join_row_encode, join_row_decode};
    WindowJoin *join = (WindowJoin *)self;
    join->plan = self->node->plan;
    join->clock = window_clock_new(&(WindowSpec){0}, join->plan->windows.zone);
    join_pairs_open(&join->pairs, self, &join->plan->join, take_pairs);
    join->probes = (Probes){.rows = MEMORY_NEW(WindowRow *, join->pairs.capacity),
                            .buckets = MEMORY_NEW(const JoinBucket *, join->pairs.capacity),
                            .bytes = MEMORY_NEW(Slice, join->pairs.capacity)};
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        join->tables[side] =
            operator_open_table(self, side == SIDE_LEFT ? "left" : "right", &codec, NULL);
        state_table_allow_cold(
            join->tables[side],
            (ColdRules){.context = join, .adopt = adopt_rows, .owner_of = owner_of_row});
        lone_rows_open(&join->lone[side], self, &join->plan->join, side);
    }
    return true;
}

static bool window_join_start(Operator *self, Error *error) {
    WindowJoin *join = (WindowJoin *)self;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < state_table_scope_count(join->tables[side]); i++) {
            store_of(join, state_scope_id(state_table_scope_at(join->tables[side], i)).major);
        }
    }
    return true;
}

static void window_join_close(Operator *self) {
    WindowJoin *join = (WindowJoin *)self;
    for (size_t i = 0; i < join->windows.count; i++) {
        join_store_free(&join->windows.items[i].store);
    }
    free(join->windows.items);
    free(join->probes.rows);
    free(join->probes.buckets);
    free(join->probes.bytes);
    arena_free(&join->probes.arena);
    arena_free(&join->probes.held);
    join_pairs_close(&join->pairs);
    lone_rows_close(&join->lone[SIDE_LEFT]);
    lone_rows_close(&join->lone[SIDE_RIGHT]);
}

static void window_join_describe(const Node *node, Buffer *text) {
    join_describe(node, &((const WindowJoinPlan *)node->plan)->join, text);
}

static void window_join_describe_state(const Node *node, Buffer *text) {
    buffer_append_text(text, "the rows of both sides, until their window closes");
}

static const OperatorType window_join_type = {
    .name = "window join",
    .size = sizeof(WindowJoin),
    .describe = window_join_describe,
    .describe_state = window_join_describe_state,
    .describe_table = window_join_describe_table,
    .open = window_join_open,
    .start = window_join_start,
    .process = window_join_process,
    .end_step = window_join_end_step,
    .close = window_join_close,
};

Node *window_join_add(Graph *graph, Node *const inputs[SIDE_COUNT], const JoinSpec *spec,
                      const WindowJoinSpec *windows) {
    const WindowJoinPlan plan = {*spec, *windows};
    const Node node = {.type = &window_join_type,
                       .plan = arena_copy(graph->arena, &plan, sizeof(plan))};
    return join_add_node(graph, node, inputs, spec);
}
