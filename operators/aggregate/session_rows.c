#include "operators/aggregate/session_rows.h"

#include "operators/aggregate/call_values.h"
#include "operators/aggregate/session_values.h"
#include "operators/aggregate/window_clock.h"
#include "runtime/data/row_codec.h"

/* Borrows from the entry. */
static TakenRow read_entry(const SessionRows *rows, const int64_t *entry) {
    WireReader key = {slice_skip(ordered_map_key(&rows->maps, entry), sizeof(int64_t))};
    const uint64_t arrival = wire_get_varint(&key);
    return (TakenRow){.arrival = arrival, .change = (Change)*entry, .row = key.rest};
}

static void adopt_rows(void *context, StateScope *scope, void *const *records, size_t count) {
    SessionRows *rows = context;
    for (size_t i = 0; i < count; i++) {
        const uint64_t arrival = read_entry(rows, records[i]).arrival;
        rows->last_arrival = MAX(rows->last_arrival, arrival);
    }
}

void session_rows_open(SessionRows *rows, Operator *owner) {
    ordered_maps_init(&rows->maps, count_codec, session_order_anchored, NULL);
    rows->maps.table = operator_open_table(owner, "rows", &rows->maps.codec, NULL);
    ordered_maps_allow_cold(&rows->maps, (ColdRules){rows, adopt_rows});
}

void session_rows_close(SessionRows *rows) {
    ordered_maps_free(&rows->maps);
    free(rows->taken.items);
    buffer_free(&rows->key);
}

void session_rows_add(SessionRows *rows, OrderedMap *map, int64_t anchor, Change change,
                      Slice row) {
    rows->key.length = 0;
    wire_put_u64(&rows->key, (uint64_t)anchor);
    wire_put_varint(&rows->key, ++rows->last_arrival);
    buffer_append_slice(&rows->key, row);
    *(int64_t *)ordered_map_upsert(&rows->maps, map, buffer_slice(&rows->key)) = change;
}

void session_rows_take(SessionRows *rows, Arena *arena, Slice key, int64_t start, int64_t end,
                       size_t session) {
    const KeyBatch owner = keys_of_slices(arena, &key, 1);
    const OrderedMap *map = ordered_maps_open(&rows->maps, arena, &owner)[0];
    for (int64_t *entry = NULL;
         (entry = session_first_anchored(&rows->maps, map, start, end)) != NULL;) {
        TakenRow taken = read_entry(rows, entry);
        taken.session = session;
        taken.row = arena_slice(arena, taken.row);
        LIST_PUSH(&rows->taken, taken);
        ordered_map_remove(&rows->maps, entry);
    }
}

static int compare_taken(const void *a, const void *b) {
    const TakenRow *a_row = a;
    const TakenRow *b_row = b;
    return a_row->session != b_row->session ? ORDER_OF(a_row->session, b_row->session)
                                            : ORDER_OF(a_row->arrival, b_row->arrival);
}

bool session_rows_emit(SessionRows *rows, Operator *owner, Arena *arena, const ClosedGroups *closed,
                       Error *error) {
    const AggregatePlan *plan = owner->node->plan;
    const size_t count = rows->taken.count;
    LIST_SORT(&rows->taken, compare_taken);
    rows->taken.count = 0;

    Slice *encoded = ARENA_ARRAY(arena, Slice, count);
    uint8_t *changes = ARENA_ARRAY(arena, uint8_t, count);
    int64_t *starts = ARENA_ARRAY(arena, int64_t, count);
    int64_t *ends = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        const TakenRow *taken = &rows->taken.items[i];
        encoded[i] = taken->row;
        changes[i] = taken->change;
        starts[i] = closed->starts[taken->session];
        ends[i] = closed->ends[taken->session];
    }
    const Type *row = owner->node->row;
    const Batch batch = {.row_count = count,
                         .column_count = row->field_count,
                         .columns = ARENA_NEW(arena, Vector, row->field_count),
                         .changes = plan->has_retractions ? changes : NULL};
    TRY(rows_decode(arena, row->fields, plan->input_row->field_count, encoded, count, batch.columns,
                    error));
    window_fill_bounds(arena, plan->zone, row, starts, ends, count, batch.columns);
    return operator_emit(owner, &batch, error);
}
