#include "operators/join/regular_side.h"

#include "runtime/base/hash.h"

/* Its key is the join key. */
struct Shift {
    int64_t matches;
    int64_t settled_matches; /* As of the last step's end. */
    bool is_unsettled;       /* Padded rows on disk have then been retracted. */
};

static int64_t lone_copies(JoinType type, const CountedRow *row) {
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

static bool mark_of(JoinType type, const CountedRow *row) {
    return type == JOIN_TYPE_MARK && row->matches > 0;
}

static Slice bytes_of(const RegularSide *self, const CountedRow *row) {
    return join_store_bytes(self->store, self->side, &row->base);
}

static bool has_shifts(const RegularSide *self) {
    return state_scope_entries(self->shifts)->records.count > 0;
}

/* NULL if the row's key has none. */
static Shift *shift_of(const RegularSide *self, const CountedRow *row) {
    void *shift = NULL;
    if (UNLIKELY(has_shifts(self))) {
        const Slice key = join_store_key(self->store, self->side, &row->base);
        const uint64_t hash = hash_bytes(key);
        state_find(self->shifts, &(KeyBatch){1, &key, &hash}, &shift);
    }
    return shift;
}

static void encode_with_matches(void *context, const void *record, Buffer *value) {
    const CountedRow *row = record;
    const Shift *shift = shift_of(context, row);
    join_row_encode(context, record, value);
    wire_put_signed(value, row->matches - (shift == NULL ? 0 : shift->matches));
}

static void decode_with_matches(void *context, WireReader *value, void *record) {
    join_row_decode(context, value, record);
    ((CountedRow *)record)->matches = wire_get_signed(value);
}

static void encode_shift(void *context, const void *record, Buffer *value) {
    wire_put_signed(value, ((const Shift *)record)->matches);
}

static void decode_shift(void *context, WireReader *value, void *record) {
    Shift *shift = record;
    shift->matches = wire_get_signed(value);
    shift->settled_matches = shift->matches;
}

/* Works out where a row stands that has just been decoded. `shift` may be NULL. */
static void catch_up(const RegularSide *self, CountedRow *row, const Shift *shift) {
    static const Shift none = {0};
    shift = shift != NULL ? shift : &none;
    const int64_t stored_matches = row->matches;
    const bool is_retracted = shift->is_unsettled && join_type_has_pairs(self->type);
    row->matches = MAX(stored_matches + shift->settled_matches, 0);
    row->shown = is_retracted ? 0 : lone_copies(self->type, row);
    row->shown_mark = mark_of(self->type, row);
    row->matches = MAX(stored_matches + shift->matches, 0);
}

static void unsettle(RegularSide *self, CountedRow *row) {
    if (!row->is_unsettled) {
        row->is_unsettled = true;
        LIST_PUSH(&self->unsettled, row);
    }
}

static void adopt_rows(void *context, StateScope *scope, void *const *records, size_t count) {
    RegularSide *self = context;
    join_store_adopt(self->store, self->side, records, count);
    for (size_t i = 0; self->has_lone_rows && i < count; i++) {
        const Shift *shift = shift_of(self, records[i]);
        catch_up(self, records[i], shift);
        if (shift != NULL && shift->is_unsettled) {
            unsettle(self, records[i]);
        }
    }
}

static Slice owner_of_row(void *context, Slice row) {
    const RegularSide *self = context;
    return join_key_within(self->owner->node, self->lone.spec, row);
}

void regular_side_open(RegularSide *self, Operator *owner, const JoinSpec *spec, JoinStore *store,
                       Side side, bool join_has_ttl) {
    static const StateCodec shift_codec = {sizeof(Shift), encode_shift, decode_shift};
    const bool is_left = side == SIDE_LEFT;
    *self = (RegularSide){.owner = owner, .store = store, .type = spec->type, .side = side};
    self->has_lone_rows = join_type_keeps_unmatched(spec->type, side) ||
                          (is_left && !join_type_has_pairs(spec->type));
    /* With a TTL a match prolongs a row's life, and so has to be written to the row. */
    self->may_shift = self->has_lone_rows && spec->condition == NULL && !join_has_ttl;
    self->codec =
        self->has_lone_rows
            ? (StateCodec){sizeof(CountedRow), encode_with_matches, decode_with_matches}
            : (StateCodec){offsetof(CountedRow, matches), join_row_encode, join_row_decode};
    lone_rows_open(&self->lone, owner, spec, side);
    self->shifts_table =
        operator_open_table(owner, is_left ? "left shifts" : "right shifts", &shift_codec, NULL);
    self->table = operator_open_table(owner, is_left ? "left" : "right", &self->codec, self);
    state_table_allow_cold(
        self->table, (ColdRules){.context = self, .adopt = adopt_rows, .owner_of = owner_of_row});
}

void regular_side_start(RegularSide *self) {
    self->shifts = state_table_scope(self->shifts_table, (ScopeId){0});
}

void regular_side_close(RegularSide *self) {
    lone_rows_close(&self->lone);
    free(self->unsettled.items);
    free(self->unsettled_shifts.items);
}

/* Changes the number of the row's lone copies in the result. */
static bool show(RegularSide *self, CountedRow *row, int64_t copies, Error *error) {
    const int64_t change = copies - row->shown;
    row->shown = copies;
    return change == 0 ||
           lone_rows_add(&self->lone, bytes_of(self, row), change, row->shown_mark, error);
}

bool regular_side_change(RegularSide *self, JoinPlaces places, int64_t *weights, size_t row_count,
                         Error *error) {
    for (size_t i = 0; i < row_count; i++) {
        CountedRow *row = (CountedRow *)places.rows[i];
        const int64_t old_weight = regular_side_weight(self, row->base.count);
        row->first_in_batch = 0;
        row->base.count += weights[i];
        weights[i] = regular_side_weight(self, row->base.count) - old_weight;
        if (row->base.count > 0) {
            join_store_list(places.buckets[i], self->side, &row->base);
        } else {
            join_store_unlist(&row->base);
        }
        if (self->has_lone_rows || row->base.count <= 0) {
            unsettle(self, row);
        }
        if (self->has_lone_rows && weights[i] < 0) {
            TRY(show(self, row, MIN(row->shown, lone_copies(self->type, row)), error));
        }
    }
    return lone_rows_flush(&self->lone, error);
}

/* The records of which the pairs have copies. One that cannot be read is NULL. */
static void *const *fetch_originals(RegularSide *self, JoinPairs *pairs) {
    uint64_t *hashes = ARENA_ARRAY(&pairs->arena, uint64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        hashes[i] = record_hash(pairs->records[i]);
    }
    void **records = ARENA_ARRAY(&pairs->arena, void *, pairs->count);
    state_find(self->store->sides[self->side], &(KeyBatch){pairs->count, pairs->stored, hashes},
               records);
    return records;
}

/* The copies are all of one key. */
static bool retract_padded_copies(RegularSide *self, const JoinPairs *pairs, Error *error) {
    const Shift *shift = shift_of(self, pairs->records[0]);
    for (size_t i = 0; i < pairs->count; i++) {
        catch_up(self, pairs->records[i], shift);
        TRY(show(self, pairs->records[i], 0, error));
    }
    return lone_rows_flush(&self->lone, error);
}

bool regular_side_count_matches(RegularSide *self, JoinPairs *pairs, const int64_t *weights,
                                Error *error) {
    if (pairs->has_copies && self->may_shift) {
        return retract_padded_copies(self, pairs, error);
    }
    void *const *rows = pairs->has_copies ? fetch_originals(self, pairs) : pairs->records;
    const bool is_padded = join_type_has_pairs(self->type);
    for (size_t i = 0; i < pairs->count && rows[i] != NULL; i++) {
        CountedRow *row = rows[i];
        row->matches = MAX(row->matches + weights[pairs->probe_rows[i]], 0);
        state_touch(self->store->sides[self->side], row);
        unsettle(self, row);
        TRY(!is_padded || show(self, row, 0, error));
    }
    return lone_rows_flush(&self->lone, error);
}

void regular_side_shift(RegularSide *self, const KeyBatch *keys, size_t row, int64_t weight) {
    void *record = NULL;
    state_upsert(self->shifts, &(KeyBatch){1, keys->keys + row, keys->hashes + row}, &record);
    Shift *shift = record;
    shift->matches += weight;
    if (!shift->is_unsettled) {
        shift->is_unsettled = true;
        LIST_PUSH(&self->unsettled_shifts, shift);
    }
}

/* The probe has counted each of the key's rows as changed, so all are stored anew. */
void regular_side_forget_shift(RegularSide *self, const KeyBatch *keys, size_t row) {
    if (LIKELY(!has_shifts(self))) {
        return;
    }
    void *shift = NULL;
    state_find(self->shifts, &(KeyBatch){1, keys->keys + row, keys->hashes + row}, &shift);
    if (shift != NULL && !((const Shift *)shift)->is_unsettled) {
        state_remove(self->shifts, shift);
    }
}

static bool reject_ambiguous(RegularSide *self, const CountedRow *row, Error *error) {
    Operator *owner = self->owner;
    const Slice bytes = bytes_of(self, row);
    Batch batch;
    arena_reset(&owner->arena);
    return join_decode_rows(&owner->arena, owner->node, SIDE_LEFT, &bytes, 1, &batch, error) &&
           operator_reject(owner, &batch, 0, NULL,
                           "a sub-query that stands for a value gave more than one row", error);
}

static bool retract_lone(RegularSide *self, CountedRow *const *rows, size_t count, Error *error) {
    const JoinType type = self->type;
    for (size_t i = 0; i < count; i++) {
        CountedRow *row = rows[i];
        const bool keeps_mark = row->shown_mark == mark_of(type, row);
        TRY(show(self, row, keeps_mark ? MIN(row->shown, lone_copies(type, row)) : 0, error));
        if (type == JOIN_TYPE_AT_MOST_ONE && row->base.count > 0 && row->matches > 1) {
            TRY(reject_ambiguous(self, row, error));
        }
    }
    return lone_rows_flush(&self->lone, error);
}

static bool insert_lone(RegularSide *self, CountedRow *const *rows, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        rows[i]->shown_mark = mark_of(self->type, rows[i]);
        TRY(show(self, rows[i], lone_copies(self->type, rows[i]), error));
    }
    return lone_rows_flush(&self->lone, error);
}

static bool settle_copies(RegularSide *self, const Shift *shift, const HashTable *chunk,
                          Error *error) {
    CountedRow *const *rows = (CountedRow *const *)chunk->records.items;
    for (size_t i = 0; i < chunk->records.count; i++) {
        catch_up(self, rows[i], shift);
    }
    return retract_lone(self, rows, chunk->records.count, error) &&
           insert_lone(self, rows, chunk->records.count, error);
}

static bool settle_shift(RegularSide *self, Shift *shift, Error *error) {
    const Slice key = hash_table_key(state_scope_entries(self->shifts), shift);
    const uint64_t hash = hash_bytes(key);
    StateScan scan = {0};
    if (join_type_has_pairs(self->type) || shift->matches != shift->settled_matches) {
        scan = state_scan_owner(self->store->sides[self->side], &(KeyBatch){1, &key, &hash}, 0);
    }
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        succeeded = settle_copies(self, shift, chunk, error);
    }
    state_scan_close(&scan);
    shift->settled_matches = shift->matches;
    shift->is_unsettled = false;
    return succeeded;
}

bool regular_side_retract_lone_rows(RegularSide *self, Error *error) {
    return !self->has_lone_rows ||
           retract_lone(self, self->unsettled.items, self->unsettled.count, error);
}

bool regular_side_insert_lone_rows(RegularSide *self, Error *error) {
    while (self->unsettled_shifts.count > 0) {
        TRY(settle_shift(self, self->unsettled_shifts.items[--self->unsettled_shifts.count],
                         error));
    }
    return !self->has_lone_rows ||
           insert_lone(self, self->unsettled.items, self->unsettled.count, error);
}

void regular_side_remove_spent_rows(RegularSide *self, bool forgets_matched) {
    for (size_t i = 0; i < self->unsettled.count; i++) {
        CountedRow *row = self->unsettled.items[i];
        row->is_unsettled = false;
        if (row->base.count <= 0 || (forgets_matched && row->matches > 0)) {
            join_store_remove(self->store, self->side, &row->base);
        }
    }
    self->unsettled.count = 0;
}
