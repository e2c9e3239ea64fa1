#include "operators/ordered/waiting_rows.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

#define IS_STORED SIZE_MAX

/* The rows' bytes follow the rows. */
struct WaitingRun {
    size_t count;
    size_t taken_count;
    size_t unstored_place; /* In `unstored`, or IS_STORED. */
    WaitingRow rows[];
};

typedef struct StoredRow {
    const WaitingRow *row;
    WaitingRun *loaded; /* Owned from its decoding until it is adopted. */
} StoredRow;

/* The rows of one run that have come due. */
typedef struct DueRows {
    WaitingRow *rows;
    size_t count;
} DueRows;

typedef LIST(DueRows) DueRowsList;

static void sort_by_time(Arena *arena, TimedItem *items, size_t count) {
    timed_items_sort(items, ARENA_ARRAY(arena, TimedItem, count), count);
}

static Slice copy_slice(char **to, Slice slice) {
    const Slice copy = {*to, slice.length};
    *to = bytes_copy(*to, slice.data, slice.length);
    return copy;
}

static WaitingRun *run_new(const TimedItem *places, size_t count) {
    size_t byte_count = 0;
    for (size_t i = 0; i < count; i++) {
        const WaitingRow *row = places[i].item;
        byte_count += row->key.length + row->encoded.length;
    }
    WaitingRun *run = memory_alloc(sizeof(WaitingRun) + count * sizeof(WaitingRow) + byte_count);
    *run = (WaitingRun){.count = count, .unstored_place = IS_STORED};
    char *bytes = (char *)(run->rows + count);
    for (size_t i = 0; i < count; i++) {
        WaitingRow *row = &run->rows[i];
        *row = *(const WaitingRow *)places[i].item;
        row->key = copy_slice(&bytes, row->key);
        row->encoded = copy_slice(&bytes, row->encoded);
    }
    return run;
}

static void push_run(WaitingRows *held, WaitingRun *run) {
    const RunPlace place = {run->rows[0].due, run};
    LIST_PUSH(&held->heap, place);
    RunPlace *heap = held->heap.items;
    size_t hole = held->heap.count - 1;
    for (; hole > 0 && place.due < heap[(hole - 1) / 2].due; hole = (hole - 1) / 2) {
        heap[hole] = heap[(hole - 1) / 2];
    }
    heap[hole] = place;
}

static void replace_first_run(WaitingRows *held, RunPlace place) {
    RunPlace *heap = held->heap.items;
    const size_t count = held->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = child * 2 + 1) {
        child += child + 1 < count && heap[child + 1].due < heap[child].due;
        if (place.due <= heap[child].due) {
            break;
        }
        heap[hole] = heap[child];
    }
    heap[hole] = place;
}

static void encode_row(void *context, const void *record, Buffer *value) {
    const WaitingRow *row = ((const StoredRow *)record)->row;
    wire_put_signed(value, row->time);
    wire_put_signed(value, row->due - row->time);
    wire_put_varint(value, row->checkpoint);
    wire_put_varint(value, row->sequence);
    wire_put_slice(value, row->key);
    wire_put_slice(value, row->encoded);
}

static void decode_row(void *context, WireReader *value, void *record) {
    WaitingRow row = {.record = record};
    row.time = wire_get_signed(value);
    row.due = row.time + wire_get_signed(value);
    row.checkpoint = wire_get_varint(value);
    row.sequence = wire_get_varint(value);
    row.key = wire_get_slice(value);
    row.encoded = wire_get_slice(value);
    row.key_hash = hash_bytes(row.key);
    WaitingRun *run = run_new(&(TimedItem){.item = &row}, 1);
    *(StoredRow *)record = (StoredRow){run->rows, run};
}

static void release_row(void *context, void *record) {
    free(((StoredRow *)record)->loaded);
}

static void adopt_rows(void *held, StateScope *scope, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        StoredRow *stored = records[i];
        push_run(held, stored->loaded);
        stored->loaded = NULL;
    }
}

/* The clock has to pass a row's time, while a watermark need only reach it. */
static int64_t release_time(const WaitingRows *held, int64_t due) {
    return clock_after(due, held->is_processing_time);
}

static int64_t row_due_time(void *held, const void *record) {
    return release_time(held, ((const StoredRow *)record)->row->due);
}

void waiting_rows_open(WaitingRows *held, Operator *owner, bool is_processing_time) {
    static const StateCodec codec = {sizeof(StoredRow), encode_row, decode_row, release_row};
    *held = (WaitingRows){.table = operator_open_table(owner, "held rows", &codec, NULL),
                          .step = owner->step,
                          .is_processing_time = is_processing_time};
    state_table_allow_cold(held->table, (ColdRules){.context = held,
                                                    .adopt = adopt_rows,
                                                    .due_time = row_due_time,
                                                    .is_due_by_clock = is_processing_time});
}

void waiting_rows_start(WaitingRows *held) {
    held->scope = state_table_scope(held->table, (ScopeId){0});
}

void waiting_rows_free(WaitingRows *held) {
    waiting_rows_drop_taken(held);
    for (size_t i = 0; i < held->heap.count; i++) {
        free(held->heap.items[i].run);
    }
    free(held->heap.items);
    free(held->unstored.items);
    free(held->spent.items);
    free(held->taken.items);
}

void waiting_rows_add(WaitingRows *held, Arena *arena, WaitingRow *rows, size_t row_count) {
    if (row_count == 0) {
        return;
    }
    TimedItem *places = ARENA_ARRAY(arena, TimedItem, row_count);
    for (size_t i = 0; i < row_count; i++) {
        rows[i].checkpoint = held->step->checkpoint;
        rows[i].sequence = held->next_sequence++;
        places[i] = (TimedItem){rows[i].due, &rows[i]};
    }
    sort_by_time(arena, places, row_count);
    WaitingRun *run = run_new(places, row_count);
    run->unstored_place = held->unstored.count;
    LIST_PUSH(&held->unstored, run);
    push_run(held, run);
}

int64_t waiting_rows_first_due(const WaitingRows *held) {
    return held->heap.count == 0 ? TIME_NEVER : held->heap.items[0].due;
}

static void retire_first_run(WaitingRows *held) {
    WaitingRun *run = held->heap.items[0].run;
    replace_first_run(held, held->heap.items[--held->heap.count]);
    if (run->unstored_place != IS_STORED) {
        WaitingRun *last = held->unstored.items[--held->unstored.count];
        last->unstored_place = run->unstored_place;
        held->unstored.items[run->unstored_place] = last;
    }
    LIST_PUSH(&held->spent, run);
}

static DueRowsList take_from_runs(WaitingRows *held, Arena *arena, int64_t bound) {
    DueRowsList parts = {0};
    while (held->heap.count > 0 && held->heap.items[0].due <= bound) {
        WaitingRun *run = held->heap.items[0].run;
        const size_t first = run->taken_count;
        if (run->rows[run->count - 1].due <= bound) {
            run->taken_count = run->count;
            retire_first_run(held);
        } else {
            while (run->rows[run->taken_count].due <= bound) {
                run->taken_count++;
            }
            replace_first_run(held, (RunPlace){run->rows[run->taken_count].due, run});
        }
        ARENA_PUSH(arena, &parts, (DueRows){run->rows + first, run->taken_count - first});
    }
    return parts;
}

static int order_of_arrival(const WaitingRow *a, const WaitingRow *b) {
    return a->checkpoint != b->checkpoint ? ORDER_OF(a->checkpoint, b->checkpoint)
                                          : ORDER_OF(a->sequence, b->sequence);
}

static int compare_arrivals(const void *a, const void *b) {
    return order_of_arrival(((const DueRows *)a)->rows, ((const DueRows *)b)->rows);
}

/* Only rows of one run that were due at different times can have to change places. */
static void order_ties_by_arrival(TimedItem *places, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const TimedItem moved = places[i];
        size_t at = i;
        for (; at > 0 && places[at - 1].time == moved.time &&
               order_of_arrival(places[at - 1].item, moved.item) > 0;
             at--) {
            places[at] = places[at - 1];
        }
        places[at] = moved;
    }
}

void waiting_rows_take(WaitingRows *held, Arena *arena, int64_t bound) {
    state_table_wake(held->table, release_time(held, bound));
    DueRowsList parts = take_from_runs(held, arena, bound);
    LIST_SORT(&parts, compare_arrivals);
    bool has_stragglers = false;
    for (size_t part = 0; part < parts.count; part++) {
        for (size_t i = 0; i < parts.items[part].count; i++) {
            WaitingRow *row = &parts.items[part].rows[i];
            LIST_PUSH(&held->taken, (TimedItem){row->time, row});
            has_stragglers |= row->due != row->time;
            if (row->record != NULL) {
                state_remove(held->scope, row->record);
            }
        }
    }
    sort_by_time(arena, held->taken.items, held->taken.count);
    if (has_stragglers) {
        order_ties_by_arrival(held->taken.items, held->taken.count);
    }
}

void waiting_rows_drop_taken(WaitingRows *held) {
    for (size_t i = 0; i < held->spent.count; i++) {
        free(held->spent.items[i]);
    }
    held->spent.count = 0;
    held->taken.count = 0;
}

static void store_rows(WaitingRows *held, Arena *arena, WaitingRow *rows, size_t count) {
    Slice *slices = ARENA_ARRAY(arena, Slice, count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, count);
    for (size_t i = 0; i < count; i++) {
        const size_t hash_length = sizeof(rows[i].key_hash);
        char *start = arena_bytes(arena, hash_length + 2 * (size_t)VARINT_MAX_BYTES);
        char *end =
            varint_write(mempcpy(start, &rows[i].key_hash, hash_length), rows[i].checkpoint);
        slices[i] = (Slice){start, (size_t)(varint_write(end, rows[i].sequence) - start)};
        groups[i] = key_group_of_hash(rows[i].key_hash);
    }
    KeyBatch keys = keys_of_slices(arena, slices, count);
    keys.groups = groups;
    void **records = ARENA_ARRAY(arena, void *, count);
    state_upsert_fresh(held->scope, &keys, records);
    for (size_t i = 0; i < count; i++) {
        ((StoredRow *)records[i])->row = &rows[i];
        rows[i].record = records[i];
    }
}

void waiting_rows_store(WaitingRows *held, Arena *arena) {
    for (size_t i = 0; i < held->unstored.count; i++) {
        WaitingRun *run = held->unstored.items[i];
        arena_reset(arena);
        store_rows(held, arena, run->rows + run->taken_count, run->count - run->taken_count);
        run->unstored_place = IS_STORED;
    }
    held->unstored.count = 0;
}
