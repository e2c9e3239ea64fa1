/* A batch is first reduced to the net change of each distinct row. Those rows probe the other side,
 * and their pairs are emitted at once.
 *
 * A side whose rows are never retracted, padded or expired needs no record for each. Its rows are
 * *appended* to a list per key instead, for as long as they seldom repeat.
 *
 * In cold state a batch first fetches the other side's rows of its keys. Those of a key that has
 * many stay on disk, and are streamed past each row that probes them. */
#include "operators/join/regular_join.h"

#include "operators/join/regular_side.h"
#include "operators/join/stored_tables.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"
#include "runtime/state/row_lists.h"

/* A row that repeats takes room each time that it is appended. So some batches are counted all the
 * same, and each new row among them earns the right to append this many. State then stays within a
 * constant factor of the distinct rows. */
#define APPENDED_PER_NEW_ROW 64

typedef struct RegularPlan {
    JoinSpec spec;
    int64_t ttls_ms[SIDE_COUNT];
} RegularPlan;

typedef struct AppendedRows {
    bool are_allowed;
    size_t allowance; /* In rows. */
    StateTable *table;
    StateScope *lists;
} AppendedRows;

/* What a batch's keys have on the other side, besides their buckets. Either may be NULL. */
typedef struct Partners {
    const bool *is_on_disk;
    const RowList **lists;
} Partners;

typedef struct RegularJoin {
    Operator base;
    const JoinSpec *spec;
    RegularSide sides[SIDE_COUNT];
    AppendedRows appended[SIDE_COUNT];
    JoinStore store;
    JoinPairs pairs;
    /* Of the batch at hand. Rows that repeat an earlier one have a weight of 0. */
    JoinPlaces places;
    int64_t *weights;
} RegularJoin;

bool regular_join_retracts(JoinType type) {
    return type != JOIN_TYPE_INNER && type != JOIN_TYPE_SEMI && type != JOIN_TYPE_INTERSECT_ALL;
}

/* An appended row has no record. */
static int64_t partner_count(const JoinPairs *pairs, size_t pair) {
    const JoinRow *partner = pairs->records[pair];
    return partner == NULL ? 1 : partner->count;
}

static void count_own_matches(RegularJoin *self, const JoinPairs *pairs) {
    const RegularSide *other = &self->sides[side_other(pairs->side)];
    for (size_t i = 0; i < pairs->count; i++) {
        CountedRow *row = (CountedRow *)self->places.rows[pairs->probe_rows[i]];
        row->matches += regular_side_weight(other, partner_count(pairs, i));
    }
}

static bool emit_pairs(RegularJoin *self, JoinPairs *pairs, Error *error) {
    int64_t *copies = ARENA_ARRAY(&pairs->arena, int64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        copies[i] = llabs(self->weights[pairs->probe_rows[i]]) * partner_count(pairs, i);
    }
    Batch result;
    return join_pairs_result(pairs, &result, error) &&
           join_emit_copies(&self->base, &result, copies, error);
}

static bool take_pairs(Operator *base, JoinPairs *pairs, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    if (self->sides[pairs->side].has_lone_rows) {
        count_own_matches(self, pairs);
    }
    RegularSide *other = &self->sides[side_other(pairs->side)];
    TRY(!other->has_lone_rows || regular_side_count_matches(other, pairs, self->weights, error));
    return !join_type_has_pairs(self->spec->type) || emit_pairs(self, pairs, error);
}

/* Sums the changes of equal rows at the first of them, in `weights`. Returns how many are new. */
static size_t sum_changes(RegularJoin *self, const Batch *batch) {
    size_t new_count = 0;
    self->weights = ARENA_NEW(&self->base.arena, int64_t, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        CountedRow *row = (CountedRow *)self->places.rows[i];
        new_count += (row->first_in_batch == 0) & (row->base.count == 0);
        row->first_in_batch = row->first_in_batch != 0 ? row->first_in_batch : (uint32_t)i + 1;
        self->weights[row->first_in_batch - 1] += change_adds(batch_change(batch, i)) ? 1 : -1;
    }
    return new_count;
}

/* A row's own kind of change, unless the net change goes the other way. */
static const uint8_t *net_kinds(Arena *arena, const Batch *batch, const int64_t *weights) {
    if (batch->changes == NULL) {
        return NULL;
    }
    uint8_t *changes = arena_copy(arena, batch->changes, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        if (change_adds(changes[i]) != (weights[i] > 0)) {
            changes[i] = weights[i] > 0 ? CHANGE_INSERT : CHANGE_DELETE;
        }
    }
    return changes;
}

/* Without pairs to emit, a left row probes only to learn its matches when it appears. */
static bool has_to_probe(const RegularJoin *self, Side side, size_t row) {
    const int64_t weight = self->weights[row];
    return weight != 0 && (side == SIDE_RIGHT || join_type_has_pairs(self->spec->type) ||
                           weight == self->places.rows[row]->count);
}

static bool offer_counted(RegularJoin *self, Side side, size_t row, Error *error) {
    const HashTable *partners = state_scope_entries(self->store.sides[side]);
    const JoinBucket *bucket = self->places.buckets[row];
    JoinRow *partner = bucket == NULL ? NULL : bucket->first[side];
    for (; partner != NULL; partner = partner->next) {
        TRY(join_pairs_offer(&self->pairs, row, hash_table_key(partners, partner), partner, error));
    }
    return true;
}

static bool offer_counted_copy(void *pairs, size_t row, Slice key, void *record, Error *error) {
    return join_pairs_offer(pairs, row, key, record, error);
}

/* For a key whose rows are left on disk. */
static bool offer_many_counted(RegularJoin *self, Side side, const KeyBatch *keys, size_t row,
                               Error *error) {
    RegularSide *partners = &self->sides[side];
    /* The rows before this one may have fetched some partners, and so made their bucket. */
    const KeyBatch key = {1, keys->keys + row, keys->hashes + row};
    self->places.buckets[row] = join_store_find(&self->store, &self->base.arena, &key)[0];
    TRY(offer_counted(self, side, row, error));
    if (!partners->may_shift || join_type_has_pairs(self->spec->type)) {
        TRY(join_pairs_offer_scan(&self->pairs, row,
                                  state_scan_owner(self->store.sides[side], keys, row),
                                  offer_counted_copy, &self->pairs, error));
    }
    if (partners->may_shift) {
        regular_side_shift(partners, keys, row, self->weights[row]);
    }
    return true;
}

/* Also an OfferCopy. */
static bool offer_list(void *pairs, size_t row, Slice key, void *list, Error *error) {
    RowListReader reader = row_list_read(list);
    for (Slice partner; row_list_next(&reader, &partner);) {
        TRY(join_pairs_offer(pairs, row, partner, NULL, error));
    }
    return true;
}

static bool offer_appended(RegularJoin *self, Side side, const RowList *list, const KeyBatch *keys,
                           size_t row, Error *error) {
    TRY(offer_list(&self->pairs, row, keys->keys[row], (RowList *)list, error));
    return !list->has_rest_on_disk ||
           join_pairs_offer_scan(&self->pairs, row,
                                 state_scan_owner(self->appended[side].lists, keys, row),
                                 offer_list, &self->pairs, error);
}

static bool probe(RegularJoin *self, Side side, const Batch *batch, const KeyBatch *keys,
                  Partners partners, Error *error) {
    const Side other = side_other(side);
    Batch probing = *batch;
    probing.changes = net_kinds(&self->base.arena, batch, self->weights);
    probing.watermarks = NULL;
    join_pairs_begin(&self->pairs, side, &probing);
    for (size_t row = 0; row < batch->row_count; row++) {
        if (!has_to_probe(self, side, row)) {
            continue;
        }
        if (self->sides[side].has_lone_rows) {
            ((CountedRow *)self->places.rows[row])->matches = 0;
        }
        if (partners.is_on_disk != NULL && partners.is_on_disk[row]) {
            TRY(offer_many_counted(self, other, keys, row, error));
        } else {
            TRY(offer_counted(self, other, row, error));
            if (self->sides[other].may_shift) {
                regular_side_forget_shift(&self->sides[other], keys, row);
            }
        }
        if (partners.lists != NULL && partners.lists[row] != NULL) {
            TRY(offer_appended(self, other, partners.lists[row], keys, row, error));
        }
    }
    return join_pairs_flush(&self->pairs, error);
}

/* A row with a NULL key never finds a match, so it need not be kept. */
static bool pass_null_keys(RegularJoin *self, Side side, Batch *batch, Error *error) {
    Arena *arena = &self->base.arena;
    const uint8_t *has_null = join_null_keys(arena, self->spec, batch);
    if (has_null == NULL) {
        return true;
    }
    if (join_type_keeps_unmatched(self->spec->type, side)) {
        uint8_t *has_key = arena_alloc(arena, batch->row_count);
        for (size_t row = 0; row < batch->row_count; row++) {
            has_key[row] = !has_null[row];
        }
        Batch unmatched = batch_without(arena, batch, has_key);
        unmatched.watermarks = NULL;
        unmatched = join_pad_rows(arena, self->base.node, self->spec, side, &unmatched, NULL);
        TRY(operator_emit(&self->base, &unmatched, error));
    }
    *batch = batch_without(arena, batch, has_null);
    return true;
}

static void append_rows(RegularJoin *self, Side side, const Batch *batch, const KeyBatch *keys) {
    Arena *arena = &self->base.arena;
    AppendedRows *appended = &self->appended[side];
    const size_t count = batch->row_count;
    appended->allowance -= count;
    row_lists_add(appended->lists, arena, keys,
                  rows_pack(arena, NULL, batch->columns, batch->column_count, count));
    self->places = (JoinPlaces){join_store_find(&self->store, arena, keys)};
    self->weights = integers_repeat(arena, 1, count);
}

static bool count_rows(RegularJoin *self, Side side, const Batch *batch, const KeyBatch *keys,
                       Error *error) {
    Arena *arena = &self->base.arena;
    self->places = join_store_upsert(&self->store, arena, side, batch, keys, self->spec->key_count);
    const size_t new_count = sum_changes(self, batch);
    if (self->appended[side].are_allowed && new_count * 8 >= batch->row_count * 7) {
        self->appended[side].allowance += new_count * APPENDED_PER_NEW_ROW;
    }
    return regular_side_change(&self->sides[side], self->places, self->weights, batch->row_count,
                               error);
}

static bool regular_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    const Side side = (Side)input;
    Batch keyed = *batch;
    TRY(pass_null_keys(self, side, &keyed, error));
    if (keyed.row_count == 0) {
        return true;
    }
    const KeyBatch keys = join_keys(&base->arena, self->spec, &keyed);
    const Side other = side_other(side);
    /* Rows that are fetched may make buckets, so this comes before those are looked for. */
    Partners partners = {state_fetch_small_owners(self->store.sides[other], &base->arena, &keys)};
    if (keyed.row_count <= self->appended[side].allowance) {
        append_rows(self, side, &keyed, &keys);
    } else {
        TRY(count_rows(self, side, &keyed, &keys, error));
    }
    partners.lists = row_lists_find(self->appended[other].lists, &base->arena, &keys);
    return probe(self, side, &keyed, &keys, partners, error);
}

/* If nothing is ever retracted, the first match decides about a left row for good. */
static bool forgets_matched_rows(const Node *node) {
    const RegularPlan *plan = node->plan;
    return join_type_asks_only_for_existence(plan->spec.type) &&
           !node->inputs.items[SIDE_LEFT]->is_updating &&
           !node->inputs.items[SIDE_RIGHT]->is_updating;
}

static bool regular_end_step(Operator *base, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    RegularSide *left = &self->sides[SIDE_LEFT];
    RegularSide *right = &self->sides[SIDE_RIGHT];
    TRY(regular_side_retract_lone_rows(left, error) &&
        regular_side_retract_lone_rows(right, error));
    TRY(regular_side_insert_lone_rows(left, error) && regular_side_insert_lone_rows(right, error));
    regular_side_remove_spent_rows(left, forgets_matched_rows(base->node));
    regular_side_remove_spent_rows(right, false);
    join_store_sweep(&self->store);
    return true;
}

static void expire_row(Operator *base, StateScope *scope, void *record) {
    JoinStore *store = &((RegularJoin *)base)->store;
    join_store_remove(store, scope == store->sides[SIDE_LEFT] ? SIDE_LEFT : SIDE_RIGHT, record);
}

static bool regular_open(Operator *base, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    const RegularPlan *plan = base->node->plan;
    const bool has_ttl = plan->ttls_ms[SIDE_LEFT] != 0 || plan->ttls_ms[SIDE_RIGHT] != 0;
    self->spec = &plan->spec;
    join_pairs_open(&self->pairs, base, self->spec, take_pairs);
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        RegularSide *counted = &self->sides[side];
        regular_side_open(counted, base, self->spec, &self->store, side, has_ttl);
        operator_expire_table(base, counted->table, plan->ttls_ms[side], expire_row);
        AppendedRows *appended = &self->appended[side];
        appended->are_allowed = join_type_has_pairs(self->spec->type) && !counted->has_lone_rows &&
                                plan->ttls_ms[side] == 0 &&
                                !base->node->inputs.items[side]->is_updating;
        appended->table = operator_open_table(
            base, side == SIDE_LEFT ? "left lists" : "right lists", &row_lists_codec, NULL);
        state_table_allow_cold(appended->table, (ColdRules){0});
    }
    return true;
}

static bool count_list(RegularJoin *self, Side side, const RowList *list, Error *error) {
    Arena *arena = &self->base.arena;
    RowListReader reader = row_list_read(list);
    for (Slice row; row_list_next(&reader, &row);) {
        arena_reset(arena);
        Batch batch;
        TRY(join_decode_rows(arena, self->base.node, side, &row, 1, &batch, error));
        const KeyBatch keys = join_keys(arena, self->spec, &batch);
        TRY(count_rows(self, side, &batch, &keys, error));
    }
    return true;
}

/* For a job that has gained a TTL since it appended rows. */
static bool count_appended_rows(RegularJoin *self, Side side, Error *error) {
    AppendedRows *appended = &self->appended[side];
    StateScan scan = state_scan(appended->lists);
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        for (size_t i = 0; succeeded && i < chunk->records.count; i++) {
            succeeded = count_list(self, side, chunk->records.items[i], error);
        }
    }
    state_scan_close(&scan);
    state_scope_drop(appended->lists);
    appended->lists = state_table_scope(appended->table, (ScopeId){0});
    return succeeded;
}

static bool regular_start(Operator *base, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    self->store = join_store_new(state_table_scope(self->sides[SIDE_LEFT].table, (ScopeId){0}),
                                 state_table_scope(self->sides[SIDE_RIGHT].table, (ScopeId){0}));
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        regular_side_start(&self->sides[side]);
        self->appended[side].lists = state_table_scope(self->appended[side].table, (ScopeId){0});
        TRY(self->appended[side].are_allowed || count_appended_rows(self, side, error));
    }
    return true;
}

static void regular_close(Operator *base) {
    RegularJoin *self = (RegularJoin *)base;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        regular_side_close(&self->sides[side]);
    }
    join_pairs_close(&self->pairs);
    join_store_free(&self->store);
}

static void regular_describe(const Node *node, Buffer *text) {
    const RegularPlan *plan = node->plan;
    join_describe(node, &plan->spec, text);
}

static void regular_describe_state(const Node *node, Buffer *text) {
    const RegularPlan *plan = node->plan;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        const bool is_left = side == SIDE_LEFT;
        buffer_printf(text, "%s row%s, ", is_left ? "each distinct left" : "; each distinct right",
                      is_left && forgets_matched_rows(node) ? " without a match" : "");
        if (plan->ttls_ms[side] == 0 && node->inputs.items[side]->is_updating) {
            buffer_append_text(text, "until it is retracted");
        } else {
            expiry_describe(plan->ttls_ms[side], text);
        }
    }
}

static bool regular_has_unbounded_state(const Node *node) {
    const RegularPlan *plan = node->plan;
    return plan->ttls_ms[SIDE_LEFT] == 0 || plan->ttls_ms[SIDE_RIGHT] == 0;
}

static const OperatorType regular_join_type = {
    .name = "join",
    .size = sizeof(RegularJoin),
    .describe = regular_describe,
    .describe_state = regular_describe_state,
    .describe_table = regular_join_describe_table,
    .has_unbounded_state = regular_has_unbounded_state,
    .open = regular_open,
    .start = regular_start,
    .process = regular_process,
    .end_step = regular_end_step,
    .close = regular_close,
};

Node *regular_join_add(Graph *graph, Node *const inputs[SIDE_COUNT], const JoinSpec *spec,
                       const int64_t ttls_ms[SIDE_COUNT]) {
    const RegularPlan plan = {*spec, {ttls_ms[SIDE_LEFT], ttls_ms[SIDE_RIGHT]}};
    const Node node = {.type = &regular_join_type,
                       .plan = arena_copy(graph->arena, &plan, sizeof(plan)),
                       .is_updating = regular_join_retracts(spec->type) ||
                                      inputs[SIDE_LEFT]->is_updating ||
                                      inputs[SIDE_RIGHT]->is_updating};
    return join_add_node(graph, node, inputs, spec);
}
