/* Each open window is a scope of both sides' tables, named by its end, and is freed whole. A row is
 * late once its window has closed. */
#include "operators/join/window_join.h"

#include "operators/aggregate/window_clock.h"
#include "operators/join/join_store.h"
#include "operators/join/lone_rows.h"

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

/* Left rows of the closing window that are about to probe. */
typedef struct Probes {
    WindowRow **rows;
    const JoinBucket **buckets;
    Slice *bytes;
    size_t count;
    Arena arena;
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

static bool take_pairs(Operator *self, JoinPairs *pairs, Error *error) {
    WindowJoin *join = (WindowJoin *)self;
    int64_t *copies = ARENA_ARRAY(&pairs->arena, int64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        WindowRow *left = join->probes.rows[pairs->probe_rows[i]];
        WindowRow *right = pairs->records[i];
        left->is_matched = true;
        right->is_matched = true;
        copies[i] = left->base.count * right->base.count;
    }
    if (!join_type_has_pairs(join->plan->join.type)) {
        return true;
    }
    Batch result;
    TRY(join_pairs_result(pairs, &result, error));
    return join_emit_copies(self, &result, copies, error);
}

static bool offer_partners(WindowJoin *join, const JoinStore *store, size_t probe, Error *error) {
    const JoinSpec *spec = &join->plan->join;
    const bool needs_all = join_type_has_pairs(spec->type) || spec->condition != NULL;
    JoinRow *row = join->probes.buckets[probe]->first[SIDE_RIGHT];
    for (; row != NULL; row = row->next) {
        const Slice bytes = join_store_bytes(store, SIDE_RIGHT, row);
        TRY(join_pairs_offer(&join->pairs, probe, bytes, row, error));
        if (!needs_all) {
            break;
        }
    }
    return true;
}

static bool flush_probes(WindowJoin *join, const JoinStore *store, Error *error) {
    Probes *probes = &join->probes;
    Batch left;
    arena_reset(&probes->arena);
    TRY(join_decode_rows(&probes->arena, join->base.node, SIDE_LEFT, probes->bytes, probes->count,
                         &left, error));
    const uint8_t *null_keys = join_null_keys(&probes->arena, &join->plan->join, &left);
    join_pairs_begin(&join->pairs, SIDE_LEFT, &left);
    for (size_t i = 0; i < probes->count; i++) {
        TRY((null_keys != NULL && null_keys[i]) || offer_partners(join, store, i, error));
    }
    probes->count = 0;
    return join_pairs_flush(&join->pairs, error);
}

static bool match_rows(WindowJoin *join, const JoinStore *store, Error *error) {
    Probes *probes = &join->probes;
    for (size_t i = 0; i < store->buckets.records.count; i++) {
        const JoinBucket *bucket = store->buckets.records.items[i];
        JoinRow *row = bucket->first[SIDE_RIGHT] == NULL ? NULL : bucket->first[SIDE_LEFT];
        for (; row != NULL; row = row->next) {
            probes->rows[probes->count] = (WindowRow *)row;
            probes->buckets[probes->count] = bucket;
            probes->bytes[probes->count++] = join_store_bytes(store, SIDE_LEFT, row);
            TRY(probes->count < join->pairs.capacity || flush_probes(join, store, error));
        }
    }
    return flush_probes(join, store, error);
}

static bool emit_lone_rows(WindowJoin *join, const JoinStore *store, Side side, Error *error) {
    const JoinType type = join->plan->join.type;
    const bool takes_matched =
        side == SIDE_LEFT && (type == JOIN_TYPE_SEMI || type == JOIN_TYPE_MARK);
    const bool takes_unmatched = join_type_keeps_unmatched(type, side);
    const HashTable *entries = state_scope_entries(store->sides[side]);
    for (size_t i = 0; (takes_matched || takes_unmatched) && i < entries->records.count; i++) {
        const WindowRow *row = entries->records.items[i];
        if (row->is_matched ? takes_matched : takes_unmatched) {
            TRY(lone_rows_add(&join->lone[side], join_store_bytes(store, side, &row->base),
                              row->base.count, row->is_matched, error));
        }
    }
    return lone_rows_flush(&join->lone[side], error);
}

static bool close_window(WindowJoin *join, JoinStore *store, Error *error) {
    TRY(match_rows(join, store, error));
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        TRY(emit_lone_rows(join, store, side, error));
        state_scope_drop(store->sides[side]);
    }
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
