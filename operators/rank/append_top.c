/* Top-N of an append-only input, and with N = 1 the last row of each key. What a partition showed
 * is not stored, but noted just before it changes. */
#include "operators/rank/kinds.h"
#include "operators/rank/top_list.h"

typedef struct AppendTop {
    Operator base;
    StateTable *table;
    StateScope *partitions;
    TopLists lists;
    StandingsLog log;
    RowOutput output;
} AppendTop;

static bool append_open(Operator *base, Error *error) {
    AppendTop *self = (AppendTop *)base;
    self->lists.spec = rank_spec(base);
    self->output.owner = base;
    self->table = operator_open_table(base, "best rows", &top_list_codec, &self->lists);
    state_table_allow_cold(self->table, (ColdRules){0});
    operator_expire_table(base, self->table, rank_spec(base)->ttl_ms, rank_forget);
    return true;
}

static bool append_start(Operator *base, Error *error) {
    AppendTop *self = (AppendTop *)base;
    self->partitions = state_table_scope(self->table, (ScopeId){0});
    return true;
}

static void note_change(AppendTop *self, TopList *list) {
    if (!list->is_changed) {
        const size_t first_standing = self->log.before.count;
        list->is_changed = true;
        top_list_stand(&self->lists, list, &self->log.before);
        standings_log_add(&self->log, list, first_standing);
    }
    state_touch(self->partitions, list);
}

static bool publish(AppendTop *self, Error *error) {
    for (size_t i = 0; i < self->log.changed.count; i++) {
        const size_t last = self->log.changed.count - 1;
        __builtin_prefetch(self->log.changed.items[MIN(i + 16, last)].partition);
        top_list_prefetch(self->log.changed.items[MIN(i + 8, last)].partition);
        top_list_prefetch_rows(self->log.changed.items[MIN(i + 3, last)].partition);
        TopList *list = self->log.changed.items[i].partition;
        list->is_changed = false;
        top_list_stand(&self->lists, list, &self->log.after);
        TRY(standings_emit_changes(&self->log, &self->log.changed.items[i], &self->output, error));
    }
    standings_log_clear(&self->log);
    return true;
}

static bool flush(AppendTop *self, Error *error) {
    TRY(row_output_flush(&self->output, error));
    top_lists_release(&self->lists);
    return true;
}

static bool append_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    AppendTop *self = (AppendTop *)base;
    const bool emits_every_change = rank_spec(base)->emits_every_change;
    const KeyBatch keys = rank_partitions(base, batch);
    void **records = ARENA_ARRAY(&base->arena, void *, batch->row_count);
    state_find_or_insert(self->partitions, &keys, records);
    const Candidates candidates = top_lists_select(&self->lists, &base->arena, batch, records);
    self->output.has_watermarks = emits_every_change && batch->watermarks != NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        TopList *list = records[candidates.places[i]];
        if (top_list_admits(&self->lists, list, candidates.orders[i])) {
            note_change(self, list);
            top_list_add(&self->lists, list, candidates.orders[i], candidates.rows[i]);
            self->output.watermark = operator_row_watermark(base, batch, candidates.places[i]);
            TRY(!emits_every_change || publish(self, error));
        }
    }
    return !emits_every_change || flush(self, error);
}

static bool append_end_step(Operator *base, Error *error) {
    AppendTop *self = (AppendTop *)base;
    return rank_waits_for_checkpoint(base) || (publish(self, error) && flush(self, error));
}

static void append_close(Operator *base) {
    AppendTop *self = (AppendTop *)base;
    top_lists_free(&self->lists);
    standings_log_free(&self->log);
    row_output_free(&self->output);
}

static void append_describe_state(const Node *node, Buffer *text) {
    rank_describe_state(node, "the best rows of each partition", text);
}

const OperatorType append_top_type = {
    .name = "top",
    .size = sizeof(AppendTop),
    .describe = rank_describe,
    .describe_state = append_describe_state,
    .describe_table = rank_describe_table,
    .has_unbounded_state = rank_has_unbounded_state,
    .open = append_open,
    .start = append_start,
    .process = append_process,
    .end_step = append_end_step,
    .close = append_close,
};
