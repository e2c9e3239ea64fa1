/* The last node of a GROUP BY without a window. It emits the net change of each group. The result
 * that it emitted last is not stored, but worked out from the record just before that changes. */
#include "operators/aggregate/groups.h"
#include "operators/aggregate/held_calls.h"
#include "operators/aggregate/keyed_rows.h"
#include "operators/aggregate/stored_tables.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"

/* Follows the accumulators in each record, and is not stored. */
typedef struct GroupMarks {
    bool is_changed;
    bool is_published; /* It has been through publish(), in this run or an earlier one. */
} GroupMarks;

typedef struct ChangedGroup {
    void *record;
    bool had_row;
    Slice old_calls; /* The columns after the keys, encoded. */
} ChangedGroup;

typedef struct GroupAggregate {
    Operator base;
    const AggregatePlan *plan;
    StateCodec codec;
    StateTable *table;
    StateScope *groups;
    HeldCalls held;
    LIST(ChangedGroup) changed;
    Arena old_calls_arena;
    Arena chunk_arena;
} GroupAggregate;

static GroupMarks *marks_of(const Aggregator *aggregator, void *record) {
    return (GroupMarks *)((char *)record + aggregator->record_size);
}

static void decode_group(void *aggregator, WireReader *value, void *record) {
    aggregator_decode(aggregator, value, record);
    marks_of(aggregator, record)->is_published = true;
}

static void remove_group(GroupAggregate *self, Arena *arena, void *record) {
    held_calls_forget(&self->held, arena, state_scope_entries(self->groups), &record, 1);
    state_remove(self->groups, record);
}

/* A group whose change has yet to be emitted lives on. */
static void expire_group(Operator *base, StateScope *scope, void *record) {
    GroupAggregate *self = (GroupAggregate *)base;
    if (marks_of(&self->plan->aggregator, record)->is_changed) {
        state_touch(scope, record);
    } else {
        remove_group(self, &base->arena, record);
    }
}

static bool group_open(Operator *base, Error *error) {
    GroupAggregate *self = (GroupAggregate *)base;
    self->plan = base->node->plan;
    const Aggregator *aggregator = &self->plan->aggregator;
    self->codec = (StateCodec){aggregator->record_size + sizeof(GroupMarks), aggregator_encode,
                               decode_group, aggregator->owns_memory ? aggregator_release : NULL};
    self->table = operator_open_table(base, "groups", &self->codec, (void *)aggregator);
    if (self->plan->spec.key_count > 0) {
        state_table_allow_cold(self->table, (ColdRules){0});
    }
    operator_expire_table(base, self->table, self->plan->spec.state_ttl_ms, expire_group);
    held_calls_open(&self->held, base, self->plan);
    return true;
}

static bool group_start(Operator *base, Error *error) {
    GroupAggregate *self = (GroupAggregate *)base;
    self->groups = state_table_scope(self->table, (ScopeId){0});
    held_calls_start(&self->held);
    return true;
}

/* Without keys there is a result even when there are no rows. */
static bool has_result(const GroupAggregate *self, const void *record) {
    return aggregator_row_count(record) > 0 ||
           (self->plan->spec.key_count == 0 && aggregator_row_count(record) == 0);
}

/* Adds the records that are about to change for the first time to `changed`. */
static void note_changes(GroupAggregate *self, void *const *records, size_t row_count) {
    const Aggregator *aggregator = &self->plan->aggregator;
    Arena *arena = &self->base.arena;
    void **shown = ARENA_ARRAY(arena, void *, row_count);
    size_t shown_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        GroupMarks *marks = marks_of(aggregator, records[row]);
        if (marks->is_changed) {
            continue;
        }
        marks->is_changed = true;
        record_prefetch(records[row], aggregator->record_size);
        if (marks->is_published && has_result(self, records[row])) {
            shown[shown_count++] = records[row];
        } else {
            LIST_PUSH(&self->changed, (ChangedGroup){.record = records[row]});
        }
    }
    if (shown_count == 0) {
        return;
    }
    const size_t call_count = self->plan->spec.call_count;
    Vector *calls = ARENA_ARRAY(arena, Vector, call_count);
    const uint32_t *failed_calls =
        aggregator_finish(aggregator, arena, shown, shown_count, calls).calls;
    const Slice *old_calls = rows_encode(arena, calls, call_count, shown_count);
    for (size_t i = 0; i < shown_count; i++) {
        LIST_PUSH(&self->changed,
                  (ChangedGroup){shown[i], failed_calls[i] == 0,
                                 arena_slice(&self->old_calls_arena, old_calls[i])});
    }
}

/* Leaves out the retractions from groups that have no rows at that point, and their records. */
static Batch without_expired_rows(Arena *arena, const Batch *batch, void **records) {
    uint8_t *dropped = ARENA_ARRAY(arena, uint8_t, batch->row_count);
    int8_t *weights = ARENA_ARRAY(arena, int8_t, batch->row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        const int8_t weight = change_adds(batch_change(batch, row)) ? 1 : -1;
        dropped[row] = weight < 0 && aggregator_row_count(records[row]) <= 0;
        if (!dropped[row]) {
            aggregator_count_rows(records[row], weight);
            weights[kept_count] = weight;
            records[kept_count++] = records[row];
        }
    }
    /* The counts only looked ahead. The rows are accumulated later. */
    for (size_t i = 0; i < kept_count; i++) {
        aggregator_count_rows(records[i], -weights[i]);
    }
    return batch_without(arena, batch, dropped);
}

static bool group_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    GroupAggregate *self = (GroupAggregate *)base;
    const KeyBatch keys = keyed_batch_keys(batch);
    void **records = ARENA_ARRAY(&base->arena, void *, batch->row_count);
    state_upsert(self->groups, &keys, records);
    note_changes(self, records, batch->row_count);
    const Batch rows = input == 0 && aggregate_forgets_rows(self->plan)
                           ? without_expired_rows(&base->arena, batch, records)
                           : *batch;
    groups_accumulate(base, input, &rows, records);
    if (input == 0) {
        held_calls_update(&self->held, &base->arena, &rows);
    }
    return true;
}

/* The rows to emit for a chunk of groups. */
typedef struct Changelog {
    uint32_t *groups;
    Slice *calls;
    uint8_t *changes;
    size_t count;
} Changelog;

static void log_change(Changelog *log, size_t group, Slice calls, Change change) {
    log->groups[log->count] = (uint32_t)group;
    log->calls[log->count] = calls;
    log->changes[log->count++] = change;
}

static void log_difference(Changelog *log, size_t group, const ChangedGroup *old, bool has_row,
                           Slice calls) {
    if (old->had_row && has_row && slice_equal(old->old_calls, calls)) {
        return;
    }
    if (old->had_row) {
        log_change(log, group, old->old_calls, has_row ? CHANGE_UPDATE_BEFORE : CHANGE_DELETE);
    }
    if (has_row) {
        log_change(log, group, calls, old->had_row ? CHANGE_UPDATE_AFTER : CHANGE_INSERT);
    }
}

static bool emit_changelog(GroupAggregate *self, const Batch *results, const Changelog *log,
                           Error *error) {
    Arena *arena = &self->chunk_arena;
    const AggregateSpec *spec = &self->plan->spec;
    const Batch batch = {.row_count = log->count,
                         .column_count = results->column_count,
                         .columns = ARENA_ARRAY(arena, Vector, results->column_count),
                         .changes = log->changes};
    for (size_t i = 0; i < spec->key_count; i++) {
        batch.columns[i] = vector_gather(arena, &results->columns[i], log->groups, log->count);
    }
    TRY(rows_decode(arena, spec->row->fields + spec->key_count, spec->call_count, log->calls,
                    log->count, batch.columns + spec->key_count, error));
    return operator_emit(&self->base, &batch, error);
}

static bool publish(GroupAggregate *self, const ChangedGroup *changed, size_t count, Error *error) {
    Arena *arena = &self->chunk_arena;
    const AggregateSpec *spec = &self->plan->spec;
    const HashTable *entries = state_scope_entries(self->groups);
    void **records = ARENA_ARRAY(arena, void *, count);
    Slice *keys = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        records[i] = changed[i].record;
        record_prefetch(changed[MIN(i + PREFETCH_DISTANCE, count - 1)].record,
                        entries->record_size);
        keys[i] = hash_table_key(entries, records[i]);
    }
    held_calls_summarize(&self->held, arena, entries, records, count);
    GroupResults results;
    TRY(groups_finish(&self->base, arena, keys, records, count, &results, error));
    const Slice *calls =
        rows_encode(arena, results.batch.columns + spec->key_count, spec->call_count, count);

    Changelog log = {ARENA_ARRAY(arena, uint32_t, count * 2), ARENA_ARRAY(arena, Slice, count * 2),
                     ARENA_ARRAY(arena, uint8_t, count * 2)};
    for (size_t i = 0; i < count; i++) {
        const bool is_due = has_result(self, records[i]);
        const bool has_failed = is_due && results.failures.calls[i] != 0;
        TRY(!has_failed || groups_reject(&self->base, &results, i, error));
        log_difference(&log, i, &changed[i], is_due && !has_failed, calls[i]);
    }
    return emit_changelog(self, &results.batch, &log, error);
}

static void settle_records(GroupAggregate *self, const ChangedGroup *changed, size_t count) {
    const Aggregator *aggregator = &self->plan->aggregator;
    for (size_t i = 0; i < count; i++) {
        void *record = changed[i].record;
        *marks_of(aggregator, record) = (GroupMarks){.is_published = true};
        if (has_result(self, record)) {
            continue;
        }
        if (aggregate_forgets_rows(self->plan)) {
            remove_group(self, &self->chunk_arena, record);
        } else if (aggregator_is_empty(aggregator, record)) {
            state_remove(self->groups, record);
        }
    }
}

/* Without keys, input that ends without a row has a result too. */
static void add_sole_group(GroupAggregate *self) {
    const Slice key = SLICE("");
    const KeyBatch keys = keys_of_slices(&self->base.arena, &key, 1);
    if (state_scope_entries(self->groups)->records.count == 0 &&
        operator_owns_key_group(&self->base, keys_group(&keys, 0))) {
        void *record = NULL;
        state_upsert(self->groups, &keys, &record);
        note_changes(self, &record, 1);
    }
}

static bool group_end_step(Operator *base, Error *error) {
    GroupAggregate *self = (GroupAggregate *)base;
    const bool has_ended = base->watermark == WATERMARK_END;
    if (self->plan->spec.may_emit_per_checkpoint && !base->step->checkpoint_follows && !has_ended) {
        return true;
    }
    if (has_ended && self->plan->spec.key_count == 0) {
        add_sole_group(self);
    }
    for (size_t done = 0; done < self->changed.count; done += GROUPS_PER_CHUNK) {
        const size_t count = MIN(GROUPS_PER_CHUNK, self->changed.count - done);
        arena_reset(&self->chunk_arena);
        TRY(publish(self, self->changed.items + done, count, error));
        settle_records(self, self->changed.items + done, count);
    }
    self->changed.count = 0;
    arena_reset(&self->old_calls_arena);
    return true;
}

static bool emit_groups(GroupAggregate *self, const HashTable *groups, size_t first, Error *error) {
    Arena *arena = &self->chunk_arena;
    arena_reset(arena);
    const size_t count = MIN(GROUPS_PER_CHUNK, groups->records.count - first);
    void *const *records = groups->records.items + first;
    Slice *keys = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = hash_table_key(groups, records[i]);
    }
    GroupResults results;
    TRY(groups_finish(&self->base, arena, keys, records, count, &results, error));
    uint8_t *is_absent = ARENA_ARRAY(arena, uint8_t, count);
    for (size_t i = 0; i < count; i++) {
        is_absent[i] = !has_result(self, records[i]) || results.failures.calls[i] != 0;
    }
    Batch rows = batch_without(arena, &results.batch, is_absent);
    rows.changes = memset(arena_bytes(arena, count), CHANGE_INSERT, count);
    return operator_emit(&self->base, &rows, error);
}

static bool group_emit_result(Operator *base, Error *error) {
    GroupAggregate *self = (GroupAggregate *)base;
    bool succeeded = true;
    StateScan scan = state_scan(self->groups);
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        for (size_t done = 0; succeeded && done < chunk->records.count; done += GROUPS_PER_CHUNK) {
            succeeded = emit_groups(self, chunk, done, error);
        }
    }
    state_scan_close(&scan);
    return succeeded;
}

static void group_close(Operator *base) {
    GroupAggregate *self = (GroupAggregate *)base;
    held_calls_close(&self->held);
    free(self->changed.items);
    arena_free(&self->old_calls_arena);
    arena_free(&self->chunk_arena);
}

static void group_describe_state(const Node *node, Buffer *text) {
    const AggregatePlan *plan = node->plan;
    buffer_printf(text, "a record per group%s, ",
                  plan->aggregator.has_held_calls ? ", and an entry per value of some calls" : "");
    aggregate_describe_lifetime(plan, text);
}

static bool group_has_unbounded_state(const Node *node) {
    const AggregatePlan *plan = node->plan;
    return plan->spec.state_ttl_ms == 0 &&
           (plan->spec.key_count > 0 || plan->aggregator.has_held_calls || node->inputs.count > 1);
}

const OperatorType group_aggregate_type = {
    .name = "aggregate",
    .size = sizeof(GroupAggregate),
    .describe = aggregate_describe,
    .describe_state = group_describe_state,
    .describe_table = aggregate_describe_table,
    .has_unbounded_state = group_has_unbounded_state,
    .open = group_open,
    .start = group_start,
    .process = group_process,
    .end_step = group_end_step,
    .emit_result = group_emit_result,
    .close = group_close,
};
