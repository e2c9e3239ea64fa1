/* One row of a join can change any number of the partitions that lie before a keyed sink. Once
 * memory is short, the rest of such a flood waits in a file. It is worked off before the next
 * checkpoint, a share of the key groups at a time, and each share's partitions are then shed. */
#include "operators/rank/updating_top.h"
#include "runtime/data/row_codec.h"
#include "runtime/state/shedding.h"

/* While memory is short, a step may still add one part in so many of the limit on all workers. An
 * ordinary one ends before that. */
#define EXCESS_SHARE 32
/* About what a row takes besides its bytes. */
#define ROW_OVERHEAD_BYTES 256

/* Other consumers might not wait a step for the rows, and would have to hold them themselves. */
static bool feeds_no_state(const Node *node) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        const Node *consumer = node->outputs.items[i].consumer;
        TRY(consumer->state_name == NULL && feeds_no_state(consumer));
    }
    return true;
}

void top_backlog_open(UpdatingTop *self) {
    self->backlog.is_allowed =
        rank_spec(&self->base)->timing == RANK_CONTINUOUS && feeds_no_state(self->base.node);
}

bool top_backlog_takes(UpdatingTop *self, const Slice *encoded, size_t count) {
    Backlog *backlog = &self->backlog;
    const Settings *settings = self->base.settings;
    const int64_t most_bytes = settings->memory_limit_bytes / EXCESS_SHARE / settings->worker_count;
    if (backlog->spilled.shares != NULL ||
        backlog->excess_bytes > (settings->evicts_always ? 0 : (size_t)most_bytes)) {
        return true;
    }
    if (backlog->is_allowed && operator_is_short_of_memory(&self->base)) {
        for (size_t row = 0; row < count; row++) {
            backlog->excess_bytes += encoded[row].length + ROW_OVERHEAD_BYTES;
        }
    }
    return false;
}

static size_t share_of_group(uint16_t group) {
    return group % SPILLED_SHARE_COUNT;
}

bool top_backlog_add(UpdatingTop *self, const Batch *batch, const KeyBatch *partitions,
                     const Slice *encoded, Error *error) {
    operator_demand_eviction(&self->base);
    for (size_t row = 0; row < batch->row_count; row++) {
        const SpilledChange change = {SLICE(""), encoded[row],
                                      change_adds(batch_change(batch, row)) ? 1 : -1};
        TRY(spilled_changes_add(&self->backlog.spilled, share_of_group(keys_group(partitions, row)),
                                change, error));
    }
    return true;
}

static void take_back(Operator *base, SpilledChange change) {
    Backlog *backlog = &((UpdatingTop *)base)->backlog;
    LIST_PUSH(&backlog->rows, arena_slice(&backlog->arena, change.row));
    LIST_PUSH(&backlog->changes, change.balance > 0 ? CHANGE_INSERT : CHANGE_DELETE);
}

static bool apply_rows(UpdatingTop *self, size_t first, size_t count, Error *error) {
    Arena *arena = &self->base.arena;
    const Type *type = self->base.node->inputs.items[0]->row;
    const Slice *encoded = self->backlog.rows.items + first;
    arena_reset(arena);
    const Batch batch = {count, type->field_count, ARENA_ARRAY(arena, Vector, type->field_count),
                         self->backlog.changes.items + first};
    Slice *unread = arena_copy(arena, encoded, count * sizeof(Slice));
    TRY(rows_decode(arena, type->fields, type->field_count, unread, count, batch.columns, error));
    const KeyBatch partitions = rank_partitions(&self->base, &batch);
    updating_top_apply(self, &batch, &partitions, encoded);
    return true;
}

static bool apply_share(UpdatingTop *self, size_t share, Error *error) {
    Backlog *backlog = &self->backlog;
    backlog->rows.count = 0;
    backlog->changes.count = 0;
    arena_reset(&backlog->arena);
    TRY(spilled_changes_read(&backlog->spilled, share, &self->base, take_back, error));
    const size_t batch_rows = operator_batch_rows(&self->base);
    for (size_t first = 0; first < backlog->rows.count; first += batch_rows) {
        TRY(apply_rows(self, first, MIN(batch_rows, backlog->rows.count - first), error));
    }
    return true;
}

static size_t share_of_changed(const ChangedPartition *changed) {
    return share_of_group(record_head(changed->partition)->key_group);
}

static int compare_changed(const void *a, const void *b) {
    return ORDER_OF(share_of_changed(b), share_of_changed(a));
}

static size_t share_of_spent(IndexedRow *const *row) {
    return share_of_group((*row)->key_group);
}

static int compare_spent(const void *a, const void *b) {
    return ORDER_OF(share_of_spent(b), share_of_spent(a));
}

static void shed_partition(UpdatingTop *self, OrderedMap *map, StateScope *lifetimes) {
    const Slice key = ordered_map_owner(&self->maps, map);
    const uint64_t hash = record_hash(map);
    const KeyBatch keys = {1, &key, &hash};
    void *record = NULL;
    hash_table_find(&self->changed, &keys, &record);
    hash_table_remove(&self->changed, record);
    hash_table_find(state_scope_entries(lifetimes), &keys, &record);
    if (record != NULL) {
        state_remove(lifetimes, record);
    }
    for (Entry *entry = ordered_map_first(&self->maps, map); entry != NULL;
         entry = ordered_map_next(&self->maps, entry)) {
        hash_table_remove(&self->index, entry->row);
    }
    ordered_map_clear(&self->maps, map);
}

/* The share's partitions and rows that changed before the backlog began are last in their lists. */
static bool work_off_share(UpdatingTop *self, size_t share, Error *error) {
    StandingsLog *log = &self->log;
    size_t first_changed = log->changed.count;
    while (first_changed > 0 && share_of_changed(&log->changed.items[first_changed - 1]) == share) {
        first_changed--;
    }
    size_t first_spent = self->spent.count;
    while (first_spent > 0 && share_of_spent(&self->spent.items[first_spent - 1]) == share) {
        first_spent--;
    }
    const size_t standing_count = log->before.count;
    Shedding rows = state_shedding_begin(self->maps.scope);
    Shedding lifetimes = state_shedding_begin(state_table_scope(self->lifetimes, (ScopeId){0}));
    TRY(apply_share(self, share, error));
    TRY(updating_top_publish(self, first_changed, first_spent, error));
    TRY(state_shedding_write(&rows, error) && state_shedding_write(&lifetimes, error));
    for (size_t i = first_changed; i < log->changed.count; i++) {
        shed_partition(self, log->changed.items[i].partition, lifetimes.scope);
    }
    state_shedding_end(&rows);
    state_shedding_end(&lifetimes);
    log->changed.count = first_changed;
    log->before.count = standing_count;
    return true;
}

bool top_backlog_work_off(UpdatingTop *self, Error *error) {
    LIST_SORT(&self->log.changed, compare_changed);
    LIST_SORT(&self->spent, compare_spent);
    for (size_t share = 0; share < SPILLED_SHARE_COUNT; share++) {
        const size_t first_listed = self->maps.maybe_empty.count;
        TRY(work_off_share(self, share, error));
        ordered_maps_sweep_from(&self->maps, first_listed);
    }
    ordered_maps_sweep(&self->maps);
    standings_log_clear(&self->log);
    top_backlog_free(&self->backlog);
    top_backlog_open(self);
    return true;
}

void top_backlog_free(Backlog *backlog) {
    spilled_changes_free(&backlog->spilled);
    free(backlog->rows.items);
    free(backlog->changes.items);
    arena_free(&backlog->arena);
    *backlog = (Backlog){0};
}
