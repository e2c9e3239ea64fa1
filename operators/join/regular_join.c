/* A batch is first reduced to the net change of each distinct row. Those rows probe the other side,
 * and their pairs are emitted at once.
 *
 * A row that can be in the result alone also counts its matches. Its lone copies are added only at
 * the end of the step, so a row whose match arrives in the same step, or is merely updated, is
 * never padded. They are retracted before whatever replaces them is emitted.
 *
 * Within a step a retraction may overtake its row, so a count may be negative, which weighs like 0.
 * One that still is at the end of the step retracts a row that never came or has expired.
 *
 * A side whose rows are never retracted, padded or expired needs no record for each. Its rows are
 * *appended* to a list per key instead, for as long as they seldom repeat. */
#include "operators/join/regular_join.h"

#include "operators/join/join_store.h"
#include "operators/join/lone_rows.h"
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

typedef struct Row {
    JoinRow base;
    /* While a batch is reduced: one more than the first of its rows that equals this, or else 0. */
    uint32_t first_in_batch;
    bool is_unsettled;
    bool shown_mark;
    /* The rest is absent on a side that cannot be in the result alone. */
    int64_t matches;
    int64_t shown; /* The lone copies that are in the result. */
} Row;

typedef struct SideState {
    bool has_lone_rows;
    StateCodec codec;
    StateTable *table;
    LoneRows lone;
    bool may_append;
    size_t append_allowance; /* In rows. */
    StateTable *lists_table;
    StateScope *lists;
    LIST(Row *) unsettled; /* Those that the end of the step has to look at. */
} SideState;

typedef struct RegularJoin {
    Operator base;
    const JoinSpec *spec;
    SideState sides[SIDE_COUNT];
    JoinStore store;
    JoinPairs pairs;
    /* Of the batch at hand. Rows that repeat an earlier one have a weight of 0. */
    JoinPlaces places;
    int64_t *weights;
} RegularJoin;

bool regular_join_retracts(JoinType type) {
    return type != JOIN_TYPE_INNER && type != JOIN_TYPE_SEMI && type != JOIN_TYPE_INTERSECT_ALL;
}

static bool asks_only_for_existence(JoinType type) {
    return type == JOIN_TYPE_SEMI || type == JOIN_TYPE_ANTI || type == JOIN_TYPE_MARK;
}

/* How many matches a row is to the other side. Where only existence counts, a duplicate changes
 * nothing, and so it does not probe. */
static int64_t weight_of(JoinType type, Side side, int64_t count) {
    const bool is_capped = side == SIDE_RIGHT && asks_only_for_existence(type);
    return count <= 0 ? 0 : is_capped ? 1 : count;
}

static int64_t lone_copies(JoinType type, const Row *row) {
    const int64_t count = MAX(row->base.count, 0);
    switch (type) {
    case JOIN_TYPE_SEMI:
        return row->matches > 0 ? count : 0;
    case JOIN_TYPE_MARK:
        return count;
    case JOIN_TYPE_AT_MOST_ONE:
        return row->matches <= 1 ? count : 0;
    case JOIN_TYPE_INTERSECT_ALL:
        return MIN(count, row->matches);
    case JOIN_TYPE_EXCEPT_ALL:
        return MAX(count - row->matches, 0);
    default:
        return row->matches == 0 ? count : 0;
    }
}

static bool mark_of(JoinType type, const Row *row) {
    return type == JOIN_TYPE_MARK && row->matches > 0;
}

static void encode_with_matches(void *context, const void *record, Buffer *value) {
    join_row_encode(context, record, value);
    wire_put_signed(value, ((const Row *)record)->matches);
}

static void decode_with_matches(void *context, WireReader *value, void *record) {
    const RegularJoin *self = context;
    Row *row = record;
    join_row_decode(context, value, record);
    row->matches = wire_get_signed(value);
    row->shown = lone_copies(self->spec->type, row);
    row->shown_mark = mark_of(self->spec->type, row);
}

static void unsettle(RegularJoin *self, Side side, Row *row) {
    if (!row->is_unsettled) {
        row->is_unsettled = true;
        LIST_PUSH(&self->sides[side].unsettled, row);
    }
}

/* Changes the number of the row's lone copies in the result. */
static bool show(RegularJoin *self, Side side, Row *row, int64_t copies, Error *error) {
    const int64_t change = copies - row->shown;
    row->shown = copies;
    return change == 0 ||
           lone_rows_add(&self->sides[side].lone, join_store_bytes(&self->store, side, &row->base),
                         change, row->shown_mark, error);
}

/* An appended row has no record. */
static int64_t partner_count(const JoinPairs *pairs, size_t pair) {
    const JoinRow *partner = pairs->records[pair];
    return partner == NULL ? 1 : partner->count;
}

static void count_own_matches(RegularJoin *self, const JoinPairs *pairs) {
    for (size_t i = 0; i < pairs->count; i++) {
        Row *row = (Row *)self->places.rows[pairs->probe_rows[i]];
        row->matches +=
            weight_of(self->spec->type, side_other(pairs->side), partner_count(pairs, i));
    }
}

static bool count_partners_matches(RegularJoin *self, const JoinPairs *pairs, Error *error) {
    const Side side = side_other(pairs->side);
    const bool is_padded = join_type_has_pairs(self->spec->type);
    for (size_t i = 0; i < pairs->count; i++) {
        Row *partner = pairs->records[i];
        partner->matches = MAX(partner->matches + self->weights[pairs->probe_rows[i]], 0);
        state_touch(self->store.sides[side], partner);
        unsettle(self, side, partner);
        TRY(!is_padded || show(self, side, partner, 0, error));
    }
    return lone_rows_flush(&self->sides[side].lone, error);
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
    if (self->sides[side_other(pairs->side)].has_lone_rows) {
        TRY(count_partners_matches(self, pairs, error));
    }
    return !join_type_has_pairs(self->spec->type) || emit_pairs(self, pairs, error);
}

/* Sums the changes of equal rows at the first of them. */
static int64_t *net_changes(Arena *arena, const Batch *batch, JoinRow *const *rows) {
    int64_t *net = ARENA_NEW(arena, int64_t, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        Row *row = (Row *)rows[i];
        row->first_in_batch = row->first_in_batch != 0 ? row->first_in_batch : (uint32_t)i + 1;
        net[row->first_in_batch - 1] += change_adds(batch_change(batch, i)) ? 1 : -1;
    }
    return net;
}

/* Changes the counts, and turns `weights` from their changes into those of the rows' weights. */
static bool apply_changes(RegularJoin *self, Side side, size_t row_count, Error *error) {
    const JoinType type = self->spec->type;
    SideState *state = &self->sides[side];
    for (size_t i = 0; i < row_count; i++) {
        Row *row = (Row *)self->places.rows[i];
        const int64_t old_weight = weight_of(type, side, row->base.count);
        row->first_in_batch = 0;
        row->base.count += self->weights[i];
        self->weights[i] = weight_of(type, side, row->base.count) - old_weight;
        if (row->base.count > 0) {
            join_store_list(self->places.buckets[i], side, &row->base);
        } else {
            join_store_unlist(&row->base);
        }
        if (state->has_lone_rows || row->base.count <= 0) {
            unsettle(self, side, row);
        }
        if (state->has_lone_rows && self->weights[i] < 0) {
            TRY(show(self, side, row, MIN(row->shown, lone_copies(type, row)), error));
        }
    }
    return lone_rows_flush(&state->lone, error);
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

static bool offer_appended(RegularJoin *self, const RowList *list, size_t row, Error *error) {
    RowListReader reader = row_list_read(list);
    for (Slice partner; row_list_next(&reader, &partner);) {
        TRY(join_pairs_offer(&self->pairs, row, partner, NULL, error));
    }
    return true;
}

static bool probe(RegularJoin *self, Side side, const Batch *batch, const KeyBatch *keys,
                  Error *error) {
    const Side other = side_other(side);
    const RowList **lists = row_lists_find(self->sides[other].lists, &self->base.arena, keys);
    Batch probing = *batch;
    probing.changes = net_kinds(&self->base.arena, batch, self->weights);
    probing.watermarks = NULL;
    join_pairs_begin(&self->pairs, side, &probing);
    for (size_t row = 0; row < batch->row_count; row++) {
        if (!has_to_probe(self, side, row)) {
            continue;
        }
        if (self->sides[side].has_lone_rows) {
            ((Row *)self->places.rows[row])->matches = 0;
        }
        TRY(offer_counted(self, other, row, error));
        TRY(lists == NULL || lists[row] == NULL || offer_appended(self, lists[row], row, error));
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
    SideState *state = &self->sides[side];
    const size_t count = batch->row_count;
    state->append_allowance -= count;
    row_lists_add(state->lists, arena, keys,
                  rows_pack(arena, NULL, batch->columns, batch->column_count, count));
    self->places = (JoinPlaces){join_store_find(&self->store, arena, keys)};
    self->weights = integers_repeat(arena, 1, count);
}

static bool count_rows(RegularJoin *self, Side side, const Batch *batch, const KeyBatch *keys,
                       Error *error) {
    Arena *arena = &self->base.arena;
    SideState *state = &self->sides[side];
    const HashTable *entries = state_scope_entries(self->store.sides[side]);
    const size_t old_count = entries->records.count;
    self->places = join_store_upsert(&self->store, arena, side, batch, keys, self->spec->key_count);
    const size_t new_count = entries->records.count - old_count;
    if (state->may_append && new_count * 8 >= batch->row_count * 7) {
        state->append_allowance += new_count * APPENDED_PER_NEW_ROW;
    }
    self->weights = net_changes(arena, batch, self->places.rows);
    return apply_changes(self, side, batch->row_count, error);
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
    if (keyed.row_count <= self->sides[side].append_allowance) {
        append_rows(self, side, &keyed, &keys);
    } else {
        TRY(count_rows(self, side, &keyed, &keys, error));
    }
    return probe(self, side, &keyed, &keys, error);
}

static bool reject_ambiguous(RegularJoin *self, const Row *row, Error *error) {
    const Slice bytes = join_store_bytes(&self->store, SIDE_LEFT, &row->base);
    Batch batch;
    return join_decode_rows(&self->base.arena, self->base.node, SIDE_LEFT, &bytes, 1, &batch,
                            error) &&
           operator_reject(&self->base, &batch, 0, NULL,
                           "a sub-query that stands for a value gave more than one row", error);
}

static bool retract_lone_rows(RegularJoin *self, Side side, Error *error) {
    const JoinType type = self->spec->type;
    SideState *state = &self->sides[side];
    for (size_t i = 0; state->has_lone_rows && i < state->unsettled.count; i++) {
        Row *row = state->unsettled.items[i];
        const bool keeps_mark = row->shown_mark == mark_of(type, row);
        TRY(show(self, side, row, keeps_mark ? MIN(row->shown, lone_copies(type, row)) : 0, error));
        if (type == JOIN_TYPE_AT_MOST_ONE && row->base.count > 0 && row->matches > 1) {
            TRY(reject_ambiguous(self, row, error));
        }
    }
    return lone_rows_flush(&state->lone, error);
}

static bool insert_lone_rows(RegularJoin *self, Side side, Error *error) {
    const JoinType type = self->spec->type;
    SideState *state = &self->sides[side];
    for (size_t i = 0; state->has_lone_rows && i < state->unsettled.count; i++) {
        Row *row = state->unsettled.items[i];
        row->shown_mark = mark_of(type, row);
        TRY(show(self, side, row, lone_copies(type, row), error));
    }
    return lone_rows_flush(&state->lone, error);
}

/* If nothing is ever retracted, the first match decides about a left row for good. */
static bool forgets_matched_rows(const Node *node) {
    const RegularPlan *plan = node->plan;
    return asks_only_for_existence(plan->spec.type) &&
           !node->inputs.items[SIDE_LEFT]->is_updating &&
           !node->inputs.items[SIDE_RIGHT]->is_updating;
}

static void remove_spent_rows(RegularJoin *self, Side side) {
    SideState *state = &self->sides[side];
    const bool forgets_matched = side == SIDE_LEFT && forgets_matched_rows(self->base.node);
    for (size_t i = 0; i < state->unsettled.count; i++) {
        Row *row = state->unsettled.items[i];
        row->is_unsettled = false;
        if (row->base.count <= 0 || (forgets_matched && row->matches > 0)) {
            join_store_remove(&self->store, side, &row->base);
        }
    }
    state->unsettled.count = 0;
}

static bool regular_end_step(Operator *base, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    TRY(retract_lone_rows(self, SIDE_LEFT, error) && retract_lone_rows(self, SIDE_RIGHT, error));
    TRY(insert_lone_rows(self, SIDE_LEFT, error) && insert_lone_rows(self, SIDE_RIGHT, error));
    remove_spent_rows(self, SIDE_LEFT);
    remove_spent_rows(self, SIDE_RIGHT);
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
    const JoinType type = plan->spec.type;
    self->spec = &plan->spec;
    join_pairs_open(&self->pairs, base, self->spec, take_pairs);
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        SideState *state = &self->sides[side];
        state->has_lone_rows = join_type_keeps_unmatched(type, side) ||
                               (side == SIDE_LEFT && !join_type_has_pairs(type));
        state->codec = state->has_lone_rows
                           ? (StateCodec){sizeof(Row), encode_with_matches, decode_with_matches}
                           : (StateCodec){offsetof(Row, matches), join_row_encode, join_row_decode};
        state->table =
            operator_open_table(base, side == SIDE_LEFT ? "left" : "right", &state->codec, self);
        operator_expire_table(base, state->table, plan->ttls_ms[side], expire_row);
        lone_rows_open(&state->lone, base, self->spec, side);
        state->may_append = join_type_has_pairs(type) && !state->has_lone_rows &&
                            plan->ttls_ms[side] == 0 &&
                            !base->node->inputs.items[side]->is_updating;
        state->lists_table = operator_open_table(
            base, side == SIDE_LEFT ? "left lists" : "right lists", &row_lists_codec, NULL);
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
    SideState *state = &self->sides[side];
    const HashTable *lists = state_scope_entries(state->lists);
    for (size_t i = 0; i < lists->records.count; i++) {
        TRY(count_list(self, side, lists->records.items[i], error));
    }
    state_scope_drop(state->lists);
    state->lists = state_table_scope(state->lists_table, (ScopeId){0});
    return true;
}

static bool regular_start(Operator *base, Error *error) {
    RegularJoin *self = (RegularJoin *)base;
    self->store = join_store_new(state_table_scope(self->sides[SIDE_LEFT].table, (ScopeId){0}),
                                 state_table_scope(self->sides[SIDE_RIGHT].table, (ScopeId){0}));
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        self->sides[side].lists = state_table_scope(self->sides[side].lists_table, (ScopeId){0});
        TRY(self->sides[side].may_append || count_appended_rows(self, side, error));
    }
    return true;
}

static void regular_close(Operator *base) {
    RegularJoin *self = (RegularJoin *)base;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        lone_rows_close(&self->sides[side].lone);
        free(self->sides[side].unsettled.items);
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
