/* The counted rows of one side of a regular join, and their *lone copies*: those that are in the
 * result without a partner.
 *
 * A row that can be in the result alone counts its matches. Its lone copies are added only at the
 * end of the step, so a row whose match arrives in the same step, or is merely updated, is never
 * padded. They are retracted before whatever replaces them is emitted.
 *
 * Within a step a retraction may overtake its row, so a count may be negative, which weighs like 0.
 * One that still is at the end of the step retracts a row that never came or has expired.
 *
 * Where the key is all of ON, a row of the other side changes the matches of all its key's rows
 * alike. If those are too many to fetch, the change goes into one *shift* for the key instead.
 *
 * A row's stored value is a JoinRow, and then, if it can be alone, its matches less its key's
 * shift. That and a shift's own value are signed varints. */
#pragma once
#include "operators/join/join_store.h"
#include "operators/join/lone_rows.h"

typedef struct CountedRow {
    JoinRow base;
    /* While a batch is reduced: one more than the first of its rows that equals this, or else 0. */
    uint32_t first_in_batch;
    bool is_unsettled;
    bool shown_mark;
    /* The rest is absent on a side that cannot be in the result alone. */
    int64_t matches;
    int64_t shown; /* The lone copies that are in the result. */
} CountedRow;

typedef struct Shift Shift;

/* It may not move once it is open. */
typedef struct RegularSide {
    Operator *owner;
    JoinStore *store;
    JoinType type;
    Side side;
    bool has_lone_rows;
    bool may_shift;
    StateCodec codec;
    StateTable *table;
    StateTable *shifts_table;
    StateScope *shifts;
    LoneRows lone;
    /* Those that the end of the step has to look at. */
    LIST(CountedRow *) unsettled;
    LIST(Shift *) unsettled_shifts;
} RegularSide;

static inline bool join_type_asks_only_for_existence(JoinType type) {
    return type == JOIN_TYPE_SEMI || type == JOIN_TYPE_ANTI || type == JOIN_TYPE_MARK;
}

/* How many matches a row is to the other side. Where only existence counts, a duplicate changes
 * nothing, and so it does not probe. */
static inline int64_t regular_side_weight(const RegularSide *self, int64_t count) {
    const bool is_capped =
        self->side == SIDE_RIGHT && join_type_asks_only_for_existence(self->type);
    return count <= 0 ? 0 : is_capped ? 1 : count;
}

/* Call each of these from the operator's callback of the same name. `spec` and `store` are
 * borrowed. The store is needed only once the operator has started. */
void regular_side_open(RegularSide *self, Operator *owner, const JoinSpec *spec, JoinStore *store,
                       Side side, bool join_has_ttl);
void regular_side_start(RegularSide *self);
/* Accepts all zeroes. */
void regular_side_close(RegularSide *self);

/* Adds `weights` to the rows' counts, and turns them into the changes of the rows' weights. */
MUST_CHECK bool regular_side_change(RegularSide *self, JoinPlaces places, int64_t *weights,
                                    size_t row_count, Error *error);

/* With lone rows: counts a chunk of pairs, whose stored rows are this side's. `weights` has an item
 * for each probing row. */
MUST_CHECK bool regular_side_count_matches(RegularSide *self, JoinPairs *pairs,
                                           const int64_t *weights, Error *error);
/* With `may_shift`: after a row with that key and weight has probed, and the key is left on disk.
 */
void regular_side_shift(RegularSide *self, const KeyBatch *keys, size_t row, int64_t weight);
/* After a row has probed a key whose rows are all in memory. */
void regular_side_forget_shift(RegularSide *self, const KeyBatch *keys, size_t row);

/* A step ends with these, in this order, each for both sides. */
MUST_CHECK bool regular_side_retract_lone_rows(RegularSide *self, Error *error);
MUST_CHECK bool regular_side_insert_lone_rows(RegularSide *self, Error *error);
void regular_side_remove_spent_rows(RegularSide *self, bool forgets_matched);
