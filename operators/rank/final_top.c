/* Top-N of an append-only input that is emitted once: when a window closes, or when the input ends.
 * The state has a scope for each end of a window. */
#include "operators/aggregate/window_clock.h"
#include "operators/rank/kinds.h"
#include "operators/rank/top_list.h"

/* The horizon reaches it at the end of the input, and not before. */
#define END_OF_INPUT INT64_MAX

typedef struct FinalTop {
    Operator base;
    StateTable *table;
    WindowClock clock;
    TopLists lists;
    Standings standings;
    RowOutput output;
} FinalTop;

static bool final_open(Operator *base, Error *error) {
    FinalTop *self = (FinalTop *)base;
    const RankSpec *spec = rank_spec(base);
    const WindowSpec window = {.is_processing_time = spec->is_processing_time};
    self->clock = window_clock_new(&window, spec->window_zone);
    self->lists.spec = spec;
    self->output.owner = base;
    self->table = operator_open_table(base, "best rows", &top_list_codec, &self->lists);
    state_table_allow_cold(self->table, (ColdRules){0});
    return true;
}

static Batch without_late_rows(FinalTop *self, const Batch *batch) {
    Operator *base = &self->base;
    const int64_t *ends = batch->columns[rank_spec(base)->window_end_column].ints;
    uint8_t *is_late = ARENA_ARRAY(&base->arena, uint8_t, batch->row_count);
    bool has_late = false;
    for (size_t row = 0; row < batch->row_count; row++) {
        is_late[row] = ends[row] <= window_clock_row_horizon(&self->clock, base, batch, row);
        if (UNLIKELY(is_late[row])) {
            has_late = true;
            operator_reject_late(base, batch, row);
        }
    }
    return has_late ? batch_without(&base->arena, batch, is_late) : *batch;
}

/* Gives each row's list and its scope. Neighbours tend to share their window. */
static void find_lists(FinalTop *self, const Batch *batch, void **records, StateScope **scopes) {
    const RankSpec *spec = rank_spec(&self->base);
    const int64_t *ends = spec->timing == RANK_PER_WINDOW
                              ? batch->columns[spec->window_end_column].ints
                              : integers_repeat(&self->base.arena, END_OF_INPUT, batch->row_count);
    const KeyBatch keys = rank_partitions(&self->base, batch);
    for (size_t first = 0, end = 0; first < batch->row_count; first = end) {
        StateScope *scope = state_table_scope(self->table, (ScopeId){ends[first]});
        while (end < batch->row_count && ends[end] == ends[first]) {
            scopes[end++] = scope;
        }
        const KeyBatch run = {end - first, keys.keys + first, keys.hashes + first};
        state_find_or_insert(scope, &run, records + first);
    }
}

static bool final_process(Operator *base, size_t input, const Batch *given, Error *error) {
    FinalTop *self = (FinalTop *)base;
    const RankSpec *spec = rank_spec(base);
    const bool can_be_late = spec->timing == RANK_PER_WINDOW && !spec->is_processing_time;
    const Batch batch = can_be_late ? without_late_rows(self, given) : *given;
    void **records = ARENA_ARRAY(&base->arena, void *, batch.row_count);
    StateScope **scopes = ARENA_ARRAY(&base->arena, StateScope *, batch.row_count);
    find_lists(self, &batch, records, scopes);
    const Candidates candidates = top_lists_select(&self->lists, &base->arena, &batch, records);
    for (size_t i = 0; i < candidates.count; i++) {
        const size_t row = candidates.places[i];
        if (top_list_admits(&self->lists, records[row], candidates.orders[i])) {
            state_touch(scopes[row], records[row]);
            top_list_add(&self->lists, records[row], candidates.orders[i], candidates.rows[i]);
        }
    }
    return true;
}

static bool emit_lists(FinalTop *self, const HashTable *entries, Error *error) {
    for (size_t i = 0; i < entries->records.count; i++) {
        self->standings.count = 0;
        top_list_stand(&self->lists, entries->records.items[i], &self->standings);
        for (size_t place = 0; place < self->standings.count; place++) {
            const Standing standing = self->standings.items[place];
            TRY(row_output_add(&self->output, CHANGE_INSERT, standing.row, standing.rank, error));
        }
    }
    return row_output_flush(&self->output, error);
}

static bool fire(FinalTop *self, StateScope *scope, Error *error) {
    StateScan scan = state_scan(scope);
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        succeeded = emit_lists(self, chunk, error);
    }
    state_scan_close(&scan);
    state_scope_drop(scope);
    return succeeded;
}

static bool final_end_step(Operator *base, Error *error) {
    FinalTop *self = (FinalTop *)base;
    const int64_t horizon = window_clock_step_horizon(&self->clock, base);
    while (state_table_scope_count(self->table) > 0) {
        StateScope *scope = state_table_scope_at(self->table, 0);
        if (state_scope_id(scope).major > horizon) {
            window_clock_wake_for(&self->clock, base, state_scope_id(scope).major);
            break;
        }
        TRY(fire(self, scope, error));
    }
    return true;
}

static void final_close(Operator *base) {
    FinalTop *self = (FinalTop *)base;
    top_lists_free(&self->lists);
    free(self->standings.items);
    row_output_free(&self->output);
}

static void final_describe_state(const Node *node, Buffer *text) {
    rank_describe_state(node, "the best rows of each partition", text);
}

const OperatorType final_top_type = {
    .name = "final top",
    .size = sizeof(FinalTop),
    .describe = rank_describe,
    .describe_state = final_describe_state,
    .describe_table = rank_describe_table,
    .open = final_open,
    .process = final_process,
    .end_step = final_end_step,
    .close = final_close,
};
