#include "operators/pattern/partitions.h"

#include "operators/aggregate/keyed_rows.h"
#include "runtime/base/clock.h"
#include "runtime/base/hash.h"

/* Rows that are about to enter the state table together. */
typedef struct NewRows {
    LIST(KeptRow *) rows;
    LIST(Slice) keys;
    LIST(uint16_t) groups;
} NewRows;

typedef LIST(void *) Records;

void tally_release(Tally *tally) {
    aggregator_release((void *)tally->aggregator, tally->accumulators);
    free(tally->failure);
}

static void free_tallies(KeptRow *row) {
    while (row->tallies != NULL) {
        Tally *tally = row->tallies;
        row->tallies = tally->next;
        tally_release(tally);
        free(tally);
    }
}

static void free_all_tallies(Partition *partition) {
    for (size_t i = 0; i < partition->rows.count; i++) {
        free_tallies(&partition->rows.items[i]);
    }
}

void partition_drop_latest(Partition *partition) {
    free_all_tallies(partition);
    partition->rows.count--;
}

static void encode_attempt(const Automaton *automaton, const Attempt *attempt, uint32_t missed_rows,
                           Buffer *value) {
    wire_put_varint(value, attempt->first_row);
    wire_put_signed(value, attempt->first_time);
    wire_put_varint(value, attempt->is_complete);
    for (size_t variable = 0; variable < automaton->spec->variable_count; variable++) {
        wire_put_varint(value, attempt->counts[variable] +
                                   (variable == attempt->variable ? missed_rows : 0));
    }
}

static void encode_partition(void *context, const void *record, Buffer *value) {
    const Automaton *automaton = context;
    const Partition *partition = record;
    wire_put_varint(value, partition->oldest_row);
    wire_put_varint(value, partition_end(partition) - partition->oldest_row);
    wire_put_varint(value, partition->attempts.count + partition->waiting.count);
    for (size_t i = 0; i < partition->attempts.count; i++) {
        encode_attempt(automaton, attempt_at(automaton, &partition->attempts, i),
                       attempts_missed_rows(automaton, &partition->attempts, i), value);
    }
    for (size_t i = 0; i < partition->waiting.count; i++) {
        encode_attempt(automaton, partition->waiting.items[i], 0, value);
    }
}

static void decode_partition(void *context, WireReader *value, void *record) {
    const Automaton *automaton = context;
    Partition *partition = record;
    partition->base_row = partition->oldest_row = wire_get_varint(value);
    partition->rows.count = partition->rows.capacity = wire_get_varint(value);
    partition->rows.items = MEMORY_NEW(KeptRow, partition->rows.count);
    for (uint64_t left = wire_get_varint(value); left > 0 && !value->failed; left--) {
        Attempt *attempt = attempts_begin(automaton, &partition->attempts, 0, 0);
        attempt->first_row = wire_get_varint(value);
        attempt->first_time = wire_get_signed(value);
        attempt->is_complete = wire_get_varint(value) != 0;
        for (uint32_t variable = 0; variable < automaton->spec->variable_count; variable++) {
            attempt->counts[variable] = (uint32_t)wire_get_varint(value);
            attempt->row_count += attempt->counts[variable];
            attempt->variable = attempt->counts[variable] > 0 ? variable : attempt->variable;
        }
    }
    waiting_matches_take_from(&partition->waiting, automaton, &partition->attempts);
}

static void release_partition(void *context, void *record) {
    Partition *partition = record;
    free_all_tallies(partition);
    free(partition->rows.items);
    buffer_free(&partition->attempts.bytes);
    waiting_matches_free(&partition->waiting);
}

static void encode_nothing(void *context, const void *record, Buffer *value) {
}

static void decode_nothing(void *context, WireReader *value, void *record) {
}

static uint64_t most_steps_back(const PatternValueList *values) {
    uint64_t most = 0;
    for (size_t i = 0; i < values->count; i++) {
        most = MAX(most, values->items[i].choice.steps_back);
    }
    return most;
}

uint64_t pattern_look_back(const PatternSpec *spec) {
    uint64_t most = most_steps_back(&spec->measured);
    for (size_t i = 0; i < spec->variable_count; i++) {
        const uint64_t steps = most_steps_back(&spec->variables[i].values);
        most = MAX(most, steps);
    }
    return most;
}

/* When its first attempt runs out of time. */
static int64_t deadline_of(const Partitions *partitions, const Partition *partition) {
    const int64_t within_ms = partitions->automaton->spec->within_ms;
    if (within_ms == 0 || partition->attempts.count == 0) {
        return TIME_NEVER;
    }
    const Attempt *first = attempt_at(partitions->automaton, &partition->attempts, 0);
    return clock_after(first->first_time, within_ms);
}

static void set_timer(Partitions *partitions, Partition *partition) {
    const int64_t due = deadline_of(partitions, partition);
    if (due == TIME_NEVER) {
        timer_cancel(&partition->timer);
        return;
    }
    if (!timer_is_set(&partition->timer) || partition->timer_due != due) {
        partition->timer_due = due;
        timer_queue_set(&partitions->timers, &partition->timer, due);
    }
}

static bool place_stored_row(Partitions *partitions, void *record) {
    WireReader entry = {hash_table_key(state_scope_entries(partitions->row_scope), record)};
    const Slice key = wire_get_slice(&entry);
    const uint64_t number = wire_get_varint(&entry);
    const uint64_t hash = hash_bytes(key);
    void *found = NULL;
    state_find(partitions->scope, &(KeyBatch){1, &key, &hash}, &found);
    Partition *partition = found;
    TRY(partition != NULL && number >= partition->base_row && number < partition_end(partition));
    *partition_row(partition, number) = (KeptRow){.encoded = entry.rest, .record = record};
    return true;
}

static void adopt_rows(void *context, StateScope *scope, void *const *records, size_t count) {
    Partitions *partitions = context;
    for (size_t i = 0; i < count; i++) {
        partitions->is_damaged |= !place_stored_row(partitions, records[i]);
    }
}

static Slice partition_of_row(void *context, Slice key) {
    return wire_get_slice(&(WireReader){key});
}

static void adopt_partitions(void *context, StateScope *scope, void *const *records, size_t count) {
    Partitions *partitions = context;
    for (size_t i = 0; i < count; i++) {
        set_timer(partitions, records[i]);
    }
    if (state_scope_is_cold(partitions->row_scope)) {
        Arena arena = {0};
        const KeyBatch owners = keys_of_records(&arena, state_scope_entries(scope), records, count);
        state_fetch_owners(partitions->row_scope, &owners);
        arena_free(&arena);
    }
}

/* The clock has to pass a deadline, while a watermark need only reach it. */
static int64_t partition_due_time(void *context, const void *record) {
    const Partitions *partitions = context;
    return clock_after(deadline_of(partitions, record),
                       partitions->automaton->spec->order.is_processing_time);
}

void partitions_open(Partitions *partitions, Operator *owner, const Automaton *automaton) {
    static const StateCodec codec = {sizeof(Partition), encode_partition, decode_partition,
                                     release_partition};
    static const StateCodec row_codec = {0, encode_nothing, decode_nothing};
    const PatternSpec *spec = automaton->spec;
    *partitions = (Partitions){
        .automaton = automaton, .look_back = pattern_look_back(spec), .timers = timer_queue_new()};
    partitions->table = operator_open_table(owner, "attempts", &codec, (void *)automaton);
    state_table_allow_cold(partitions->table,
                           (ColdRules){.context = partitions,
                                       .adopt = adopt_partitions,
                                       .due_time = spec->within_ms > 0 ? partition_due_time : NULL,
                                       .is_due_by_clock = spec->order.is_processing_time});
    partitions->row_table = operator_open_table(owner, "rows", &row_codec, NULL);
    state_table_allow_cold(partitions->row_table, (ColdRules){.context = partitions,
                                                              .adopt = adopt_rows,
                                                              .owner_of = partition_of_row,
                                                              .keeps_owners_whole = true});
}

void partitions_start(Partitions *partitions) {
    partitions->scope = state_table_scope(partitions->table, (ScopeId){0});
    partitions->row_scope = state_table_scope(partitions->row_table, (ScopeId){0});
}

bool partitions_verify(const Partitions *partitions, Error *error) {
    return !partitions->is_damaged ||
           error_set(error, ERROR_STATE, "a stored row belongs to no partial match");
}

void partitions_free(Partitions *partitions) {
    timer_queue_free(&partitions->timers);
}

static void free_old_rows(const Partitions *partitions, Arena *arena, Partition *partition,
                          Records *old_rows) {
    const uint64_t end = partition_end(partition);
    const uint64_t first_used =
        partition->attempts.count == 0
            ? end
            : attempt_at(partitions->automaton, &partition->attempts, 0)->first_row;
    for (; partition->oldest_row + partitions->look_back < first_used; partition->oldest_row++) {
        KeptRow *row = partition_row(partition, partition->oldest_row);
        free_tallies(row);
        if (row->record != NULL) {
            ARENA_PUSH(arena, old_rows, row->record);
        }
    }
    const size_t kept_count = end - partition->oldest_row;
    if (kept_count * 2 < partition->rows.count) {
        memmove(partition->rows.items, partition_row(partition, partition->oldest_row),
                kept_count * sizeof(KeptRow));
        partition->rows.count = kept_count;
        partition->base_row = partition->oldest_row;
    }
}

static void list_new_rows(const Partitions *partitions, Arena *arena, const Partition *partition,
                          NewRows *added) {
    const Slice key = partition_key(partitions, partition);
    for (uint64_t number = partition_end(partition);
         number-- > partition->oldest_row && partition_row(partition, number)->record == NULL;) {
        KeptRow *row = partition_row(partition, number);
        char *start =
            arena_bytes(arena, key.length + row->encoded.length + 2 * (size_t)VARINT_MAX_BYTES);
        char *end = bytes_copy(varint_write(start, key.length), key.data, key.length);
        end = bytes_copy(varint_write(end, number), row->encoded.data, row->encoded.length);
        ARENA_PUSH(arena, &added->rows, row);
        ARENA_PUSH(arena, &added->keys, (Slice){start, (size_t)(end - start)});
        ARENA_PUSH(arena, &added->groups, record_head(partition)->key_group);
    }
}

static void store_new_rows(Partitions *partitions, Arena *arena, const NewRows *added) {
    KeyBatch keys = keys_of_slices(arena, added->keys.items, added->keys.count);
    keys.groups = added->groups.items;
    void **records = ARENA_ARRAY(arena, void *, keys.count);
    state_upsert_fresh(partitions->row_scope, &keys, records);
    for (size_t i = 0; i < added->rows.count; i++) {
        KeptRow *row = added->rows.items[i];
        const Slice entry = hash_table_key(state_scope_entries(partitions->row_scope), records[i]);
        row->encoded = slice_skip(entry, entry.length - row->encoded.length);
        row->record = records[i];
    }
}

void partitions_settle(Partitions *partitions, Arena *arena, Partition *const *changed,
                       size_t count) {
    NewRows added = {0};
    Records old_rows = {0};
    Records emptied = {0};
    for (size_t i = 0; i < count; i++) {
        Partition *partition = changed[i];
        free_old_rows(partitions, arena, partition, &old_rows);
        set_timer(partitions, partition);
        if (partition->rows.count == 0) {
            ARENA_PUSH(arena, &emptied, partition);
        } else {
            state_touch(partitions->scope, partition);
            list_new_rows(partitions, arena, partition, &added);
        }
    }
    state_remove_all(partitions->row_scope, old_rows.items, old_rows.count);
    state_remove_all(partitions->scope, emptied.items, emptied.count);
    store_new_rows(partitions, arena, &added);
}
