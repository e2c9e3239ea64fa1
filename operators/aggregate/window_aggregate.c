/* The last node of a TUMBLE, HOP or CUMULATE aggregate. Each slice is a scope {first end, last end}
 * with a record per key. A window's result is the merge of the slices that reach over it. Cold
 * slices are read a share of the key groups at a time, and only small ones stay in memory. */
#include "operators/aggregate/groups.h"
#include "operators/aggregate/held_calls.h"
#include "operators/aggregate/keyed_rows.h"
#include "operators/aggregate/stored_tables.h"
#include "operators/aggregate/window_clock.h"
#include "operators/aggregate/window_grid.h"

/* The workers merge about one part in so many of the memory limit at a time. */
#define MERGE_SHARE_OF_LIMIT 32
#define MERGE_BYTES_IN_TESTS 16384
/* What is compressed on disk is taken to need so many times as much in memory. */
#define COLD_EXPANSION 16
#define MOST_SHARE_GROWTH 8

typedef struct WindowAggregate {
    Operator base;
    const AggregatePlan *plan;
    StateCodec codec;
    StateTable *slices;
    HeldCalls held;
    WindowClock clock;
    /* The windows that end here or before have been fired. */
    int64_t fired_until;
    /* In processing time no stored watermark says that. So this table does, for each key group that
     * has had a result, since key groups may be dealt out anew. */
    StateTable *progress;
    LIST(StateScope *) reaching; /* The slices of the window that is being fired. */
    size_t cold_bytes_taken;     /* In this step, into memory for good. */
    HashTable merged;
    Arena chunk_arena;
} WindowAggregate;

static bool window_open(Operator *base, Error *error) {
    WindowAggregate *self = (WindowAggregate *)base;
    self->plan = base->node->plan;
    const Aggregator *aggregator = &self->plan->aggregator;
    self->codec = (StateCodec){aggregator->record_size, aggregator_encode, aggregator_decode,
                               aggregator->owns_memory ? aggregator_release : NULL};
    self->slices = operator_open_table(base, "slices", &self->codec, (void *)aggregator);
    state_table_allow_cold(self->slices, (ColdRules){0});
    if (self->plan->spec.window.is_processing_time) {
        self->progress = operator_open_table(base, "progress", &count_codec, NULL);
    }
    held_calls_open(&self->held, base, self->plan);
    self->clock = window_clock_new(&self->plan->spec.window, self->plan->zone);
    self->merged = hash_table_new(aggregator->record_size);
    return true;
}

static bool window_start_up(Operator *base, Error *error) {
    WindowAggregate *self = (WindowAggregate *)base;
    held_calls_start(&self->held);
    if (self->progress == NULL) {
        self->fired_until = window_clock_horizon(&self->clock, base->watermark);
        return true;
    }
    self->fired_until = INT64_MIN;
    const HashTable *marks = state_scope_entries(state_table_scope(self->progress, (ScopeId){0}));
    for (size_t i = 0; i < marks->records.count; i++) {
        self->fired_until = MAX(self->fired_until, *(const int64_t *)marks->records.items[i]);
    }
    return true;
}

static bool window_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    WindowAggregate *self = (WindowAggregate *)base;
    const KeyBatch keys = keyed_batch_keys(batch);
    void **records = keyed_rows_look_up(self->slices, state_upsert, &base->arena, &keys,
                                        batch->columns[KEYED_FIRST_END].ints,
                                        batch->columns[KEYED_LAST_END].ints);
    groups_accumulate(base, input, batch, records);
    if (input == 0) {
        held_calls_update(&self->held, &base->arena, batch);
    }
    return true;
}

static size_t bytes_per_merge(const WindowAggregate *self) {
    const Settings *settings = self->base.settings;
    return settings->evicts_always ? MERGE_BYTES_IN_TESTS
                                   : (size_t)settings->memory_limit_bytes / MERGE_SHARE_OF_LIMIT /
                                         (size_t)settings->worker_count;
}

/* `cold_bytes` are those of all workers. */
static bool fits_one_merge(const WindowAggregate *self, size_t cold_bytes) {
    return cold_bytes * COLD_EXPANSION / (size_t)self->base.settings->worker_count <=
           bytes_per_merge(self);
}

/* Merges records of any slices into those of `scope`, or if that is NULL into `merged`. */
static void merge_records(WindowAggregate *self, void *const *records, size_t record_count,
                          StateScope *scope) {
    Arena *arena = &self->chunk_arena;
    for (size_t done = 0; done < record_count; done += GROUPS_PER_CHUNK) {
        const size_t count = MIN(GROUPS_PER_CHUNK, record_count - done);
        void *const *from = records + done;
        arena_reset(arena);
        /* Its records have the same layout as every slice's. */
        const KeyBatch keys = keys_of_records(arena, &self->merged, from, count);
        void **into = ARENA_ARRAY(arena, void *, count);
        if (scope != NULL) {
            state_upsert(scope, &keys, into);
        } else {
            hash_table_upsert(&self->merged, &keys, into);
        }
        aggregator_merge(&self->plan->aggregator, into, from, count);
    }
}

/* The same for all that a scan gives. Closes the scan. */
static void merge_scan(WindowAggregate *self, StateScan scan, StateScope *scope) {
    for (const HashTable *chunk; (chunk = state_scan_next(&scan)) != NULL;) {
        merge_records(self, chunk->records.items, chunk->records.count, scope);
    }
    state_scan_close(&scan);
}

static size_t slice_bytes(const StateScope *slice) {
    const HashTable *entries = state_scope_entries(slice);
    return entries->records.count * entries->record_size + state_scope_cold_bytes(slice);
}

/* By last end, and then the largest first. */
static int compare_slices(const void *a, const void *b) {
    const StateScope *a_slice = *(StateScope *const *)a;
    const StateScope *b_slice = *(StateScope *const *)b;
    const int64_t a_last = state_scope_id(a_slice).minor;
    const int64_t b_last = state_scope_id(b_slice).minor;
    return a_last != b_last ? ORDER_OF(a_last, b_last)
                            : ORDER_OF(slice_bytes(b_slice), slice_bytes(a_slice));
}

/* Whether the step can afford to keep so many more bytes from disk, which then count as taken. */
static bool take_cold_bytes(WindowAggregate *self, size_t cold_bytes) {
    TRY(fits_one_merge(self, self->cold_bytes_taken + cold_bytes));
    self->cold_bytes_taken += cold_bytes;
    return true;
}

/* Makes one slice of two. False if that would bring too much from disk into memory. */
static bool join_slice(WindowAggregate *self, StateScope *slice, StateScope *kept) {
    TRY(take_cold_bytes(self, state_scope_cold_bytes(slice)));
    merge_scan(self, state_scan(slice), kept);
    state_scope_drop(slice);
    return true;
}

/* Slices that have begun and share their last end lie in the same windows from now on, so they are
 * made one. For CUMULATE that leaves a single slice, but for large cold ones. */
static void find_reaching(WindowAggregate *self, int64_t end) {
    self->reaching.count = 0;
    for (size_t i = 0; i < state_table_scope_count(self->slices); i++) {
        StateScope *slice = state_table_scope_at(self->slices, i);
        if (state_scope_id(slice).major > end) {
            break;
        }
        LIST_PUSH(&self->reaching, slice);
    }
    StateScope **slices = self->reaching.items;
    LIST_SORT(&self->reaching, compare_slices);
    size_t kept_count = 0;
    StateScope *largest = NULL; /* Of those with the same last end. */
    for (size_t i = 0; i < self->reaching.count; i++) {
        if (largest == NULL || state_scope_id(largest).minor != state_scope_id(slices[i]).minor) {
            largest = slices[i];
        }
        if (slices[i] == largest || !join_slice(self, slices[i], largest)) {
            slices[kept_count++] = slices[i];
        }
    }
    self->reaching.count = kept_count;
}

static void note_progress(WindowAggregate *self, const KeyBatch *keys, int64_t end) {
    Arena *arena = &self->chunk_arena;
    Slice *names = ARENA_ARRAY(arena, Slice, keys->count);
    for (size_t i = 0; i < keys->count; i++) {
        names[i] = (Slice){(const char *)&keys->groups[i], sizeof(uint16_t)};
    }
    KeyBatch marks = keys_of_slices(arena, names, keys->count);
    marks.groups = keys->groups;
    void **records = ARENA_ARRAY(arena, void *, keys->count);
    state_upsert(state_table_scope(self->progress, (ScopeId){0}), &marks, records);
    for (size_t i = 0; i < keys->count; i++) {
        *(int64_t *)records[i] = end;
    }
}

static bool emit_groups(WindowAggregate *self, const HashTable *groups, int64_t end, Error *error) {
    Arena *arena = &self->chunk_arena;
    const int64_t start = window_start(&self->plan->spec.window, end);
    for (size_t done = 0; done < groups->records.count; done += GROUPS_PER_CHUNK) {
        const size_t count = MIN(GROUPS_PER_CHUNK, groups->records.count - done);
        void *const *records = groups->records.items + done;
        arena_reset(arena);
        const KeyBatch keys = keys_of_records(arena, groups, records, count);
        held_calls_fire(&self->held, arena, groups, records, count, end);
        if (self->progress != NULL) {
            note_progress(self, &keys, end);
        }
        const ClosedGroups closed = {count, keys.keys, records,
                                     integers_repeat(arena, start, count),
                                     integers_repeat(arena, end, count)};
        TRY(groups_emit_closed(&self->base, arena, &closed, error));
    }
    return true;
}

static void clear_merged(WindowAggregate *self) {
    aggregator_release_all(&self->plan->aggregator, self->merged.records.items,
                           self->merged.records.count);
    hash_table_clear(&self->merged);
}

static bool emit_slice(WindowAggregate *self, StateScope *slice, int64_t end, Error *error) {
    StateScan scan = state_scan(slice);
    bool succeeded = true;
    for (const HashTable *chunk; succeeded && (chunk = state_scan_next(&scan)) != NULL;) {
        succeeded = emit_groups(self, chunk, end, error);
    }
    state_scan_close(&scan);
    TRY(succeeded);
    held_calls_drop_window(&self->held, end);
    return true;
}

static bool emit_merged(WindowAggregate *self, int64_t end, Error *error) {
    TRY(emit_groups(self, &self->merged, end, error));
    clear_merged(self);
    return true;
}

/* The records that the reaching slices have in memory, in order of their key groups. */
typedef struct RecordsByGroup {
    void **records;
    size_t starts[KEY_GROUP_COUNT + 1]; /* Per group, and then the number of all. */
} RecordsByGroup;

static void sort_by_group(const WindowAggregate *self, RecordsByGroup *sorted) {
    for (size_t slice = 0; slice < self->reaching.count; slice++) {
        const HashTable *entries = state_scope_entries(self->reaching.items[slice]);
        for (size_t i = 0; i < entries->records.count; i++) {
            sorted->starts[record_head(entries->records.items[i])->key_group]++;
        }
    }
    /* Each is first its group's end, and moves to its start as the records are placed. */
    for (size_t group = 1; group <= KEY_GROUP_COUNT; group++) {
        sorted->starts[group] += sorted->starts[group - 1];
    }
    sorted->records = MEMORY_NEW(void *, sorted->starts[KEY_GROUP_COUNT] + 1);
    for (size_t slice = 0; slice < self->reaching.count; slice++) {
        const HashTable *entries = state_scope_entries(self->reaching.items[slice]);
        for (size_t i = 0; i < entries->records.count; i++) {
            void *record = entries->records.items[i];
            sorted->records[--sorted->starts[record_head(record)->key_group]] = record;
        }
    }
}

/* How many key groups to merge next, after so many have filled `merged`. */
static size_t next_share_width(const WindowAggregate *self, size_t width) {
    size_t bytes = 0;
    for (size_t i = 0; i < self->merged.records.count; i++) {
        bytes += sizeof(EntryHead) + self->merged.record_size +
                 record_head(self->merged.records.items[i])->key_length;
    }
    const size_t fitting = width * bytes_per_merge(self) / (bytes + 1);
    return MAX(MIN(fitting, width * MOST_SHARE_GROWTH), 1);
}

static bool emit_in_shares(WindowAggregate *self, int64_t end, Error *error) {
    RecordsByGroup in_memory = {0};
    sort_by_group(self, &in_memory);
    bool succeeded = true;
    for (size_t end_group = 0, width = 1; succeeded && end_group < KEY_GROUP_COUNT;) {
        const size_t first_group = end_group;
        if (!operator_owns_key_group(&self->base, (uint16_t)first_group)) {
            end_group++;
            continue;
        }
        end_group = MIN(first_group + width, KEY_GROUP_COUNT);
        const size_t first = in_memory.starts[first_group];
        merge_records(self, in_memory.records + first, in_memory.starts[end_group] - first, NULL);
        for (size_t i = 0; i < self->reaching.count; i++) {
            StateScope *slice = self->reaching.items[i];
            merge_scan(self, state_scan_groups(slice, first_group, end_group - 1), NULL);
        }
        width = next_share_width(self, width);
        succeeded = emit_merged(self, end, error);
    }
    free(in_memory.records);
    return succeeded;
}

/* Fetches the small slices that later windows read again. Returns what is left on disk. */
static size_t fetch_small_slices(WindowAggregate *self, int64_t end) {
    size_t bytes_left = 0;
    for (size_t i = 0; i < self->reaching.count; i++) {
        StateScope *slice = self->reaching.items[i];
        const size_t cold_bytes = state_scope_cold_bytes(slice);
        if (state_scope_id(slice).minor > end && take_cold_bytes(self, cold_bytes)) {
            state_fetch_all(slice);
        } else {
            bytes_left += cold_bytes;
        }
    }
    return bytes_left;
}

static bool emit_window(WindowAggregate *self, int64_t end, Error *error) {
    if (self->reaching.count == 1) {
        return emit_slice(self, self->reaching.items[0], end, error);
    }
    if (!fits_one_merge(self, fetch_small_slices(self, end))) {
        return emit_in_shares(self, end, error);
    }
    for (size_t i = 0; i < self->reaching.count; i++) {
        merge_scan(self, state_scan(self->reaching.items[i]), NULL);
    }
    return emit_merged(self, end, error);
}

static bool fire(WindowAggregate *self, int64_t end, Error *error) {
    find_reaching(self, end);
    TRY(emit_window(self, end, error));
    StateScope **slices = self->reaching.items;
    for (size_t i = 0; i < self->reaching.count && state_scope_id(slices[i]).minor <= end; i++) {
        state_scope_drop(slices[i]);
    }
    return true;
}

/* The end of the first window that has rows and has not been fired. */
static int64_t next_end(const WindowAggregate *self) {
    const ScopeId oldest = state_scope_id(state_table_scope_at(self->slices, 0));
    if (oldest.major > self->fired_until) {
        return oldest.major;
    }
    /* A slice lies wholly behind only if the machine's clock was put back between two runs. */
    return oldest.minor <= self->fired_until
               ? oldest.minor
               : window_end_after(&self->plan->spec.window, self->fired_until);
}

static bool window_end_step(Operator *base, Error *error) {
    WindowAggregate *self = (WindowAggregate *)base;
    const int64_t horizon = window_clock_step_horizon(&self->clock, base);
    self->cold_bytes_taken = 0;
    while (state_table_scope_count(self->slices) > 0) {
        const int64_t end = next_end(self);
        if (end > horizon) {
            window_clock_wake_for(&self->clock, base, end);
            break;
        }
        TRY(fire(self, end, error));
        self->fired_until = MAX(self->fired_until, end);
    }
    return true;
}

static void window_close(Operator *base) {
    WindowAggregate *self = (WindowAggregate *)base;
    if (self->plan != NULL) {
        clear_merged(self);
    }
    hash_table_free(&self->merged);
    held_calls_close(&self->held);
    free(self->reaching.items);
    arena_free(&self->chunk_arena);
}

static void window_describe_state(const Node *node, Buffer *text) {
    const AggregatePlan *plan = node->plan;
    buffer_printf(text, "a record per group and slice%s, until its windows have closed",
                  plan->aggregator.has_held_calls ? ", and an entry per value of some calls" : "");
}

const OperatorType window_aggregate_type = {
    .name = "window aggregate",
    .size = sizeof(WindowAggregate),
    .describe = aggregate_describe,
    .describe_state = window_describe_state,
    .describe_table = aggregate_describe_table,
    .open = window_open,
    .start = window_start_up,
    .process = window_process,
    .end_step = window_end_step,
    .close = window_close,
};
