/* Tables that are evicted, restarted and warmed up at random, against a plain array. */
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/checkpoint/scratch_database.h"
#include "runtime/state/row_lists.h"
#include "runtime/state/state_set.h"
#include "tests/unit/testing.h"

enum {
    SCOPES = 3,
    OWNERS = 24,
    MEMBERS = 8,
    MOST_WORKERS = 3,
    STEPS = 150,
    TTL_MS = 12
};

/* A key is two bytes: its owner and its member. */
typedef struct Record {
    int64_t due;
    bool is_adopted;
} Record;

typedef struct Expected {
    int64_t due; /* 0 for an absent key. */
    int64_t written_ms;
} Expected;

typedef struct Rig {
    uint64_t seed;
    ColdRules rules;
    Settings settings;
    ScratchDatabase scratch;
    uint64_t next_checkpoint;
    int64_t now; /* The watermark and the clock. */
    size_t worker_count;
    StateSet sets[MOST_WORKERS];
    StateTable *tables[MOST_WORKERS];
    StateTable *lists[MOST_WORKERS];
    Arena arena;
    Expected expected[SCOPES][OWNERS][MEMBERS];
    uint64_t list_sums[OWNERS];
    size_t fetched_count;
    size_t long_list_count;
} Rig;

static void encode_record(void *context, const void *record, Buffer *value) {
    wire_put_signed(value, ((const Record *)record)->due);
}

static void decode_record(void *context, WireReader *value, void *record) {
    ((Record *)record)->due = wire_get_signed(value);
}

static void adopt(void *context, StateScope *scope, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_false(((Record *)records[i])->is_adopted);
        ((Record *)records[i])->is_adopted = true;
    }
    ((Rig *)context)->fetched_count += count;
}

static Slice owner_of(void *context, Slice key) {
    return (Slice){key.data, 1};
}

static int64_t due_time(void *context, const void *record) {
    return ((const Record *)record)->due;
}

/* With a member of -1, that of the owner. */
static KeyBatch key_of(Rig *rig, size_t owner, int member) {
    const char *bytes = arena_copy(&rig->arena, (char[]){(char)owner, (char)member}, 2);
    const uint16_t group = key_group_of_hash(hash_bytes((Slice){bytes, 1}));
    const Slice key = {bytes, member < 0 ? 1 : 2};
    KeyBatch keys = keys_of_slices(&rig->arena, arena_copy(&rig->arena, &key, sizeof(key)), 1);
    keys.groups = arena_copy(&rig->arena, &group, sizeof(group));
    return keys;
}

static size_t worker_of(Rig *rig, size_t owner) {
    return key_group_owner(key_of(rig, owner, -1).groups[0], rig->worker_count);
}

static StateScope *scope_of(Rig *rig, size_t worker, size_t scope) {
    return state_table_scope(rig->tables[worker], (ScopeId){(int64_t)scope - 1});
}

static Expected *expected_of(Rig *rig, size_t scope, const HashTable *entries, const void *record) {
    const Slice key = hash_table_key(entries, record);
    return &rig->expected[scope][(uint8_t)key.data[0]][(uint8_t)key.data[1]];
}

static void open_tables(Rig *rig, size_t worker) {
    static const StateCodec codec = {sizeof(Record), encode_record, decode_record};
    StateSet *set = &rig->sets[worker];
    rig->tables[worker] = state_set_open(set, "test", "records", 0, &codec, NULL);
    state_table_set_ttl(rig->tables[worker], TTL_MS, &rig->now);
    state_table_allow_cold(rig->tables[worker], rig->rules);
    rig->lists[worker] = state_set_open(set, "test", "lists", 0, &row_lists_codec, NULL);
    state_table_allow_cold(rig->lists[worker], (ColdRules){0});
}

static void attach_tables(Rig *rig, size_t worker) {
    const Disk *disk = database_disk(rig->scratch.database);
    state_table_attach(rig->tables[worker], disk, rig->next_checkpoint);
    state_table_attach(rig->lists[worker], disk, rig->next_checkpoint);
}

static void start(Rig *rig) {
    rig->worker_count = random_below(&rig->seed, MOST_WORKERS) + 1;
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        rig->sets[worker] = state_set_new(worker, rig->worker_count);
        rig->sets[worker].sizes = (ColdSizes){random_below(&rig->seed, 200), 40, 3, 1};
        open_tables(rig, worker);
        if (rig->next_checkpoint > 0) {
            attach_tables(rig, worker);
        }
    }
}

static void stop(Rig *rig) {
    Error error = {0};
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        ASSERT_OK(disk_reader_check(&rig->sets[worker].reader, &error));
        state_set_free(&rig->sets[worker]);
    }
}

static void take_checkpoint(Rig *rig) {
    Error error = {0};
    Delta delta = {0};
    Checkpoint checkpoint = {.id = rig->next_checkpoint++};
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        state_set_write_delta(&rig->sets[worker], checkpoint.id, &delta);
    }
    for (size_t i = 0; i < delta.sections.count; i++) {
        LIST_PUSH(&checkpoint.changes, delta.sections.items[i]);
    }
    ASSERT_OK(scratch_database_apply(&rig->scratch, &rig->settings, &checkpoint, &error));
    checkpoint_free(&checkpoint);
    delta_free(&delta);
}

static void use_key(Rig *rig, size_t scope, size_t owner, int member) {
    StateScope *used = scope_of(rig, worker_of(rig, owner), scope);
    const KeyBatch key = key_of(rig, owner, member);
    Expected *expected = &rig->expected[scope][owner][member];
    const size_t action = random_below(&rig->seed, 5);
    void *found = NULL;
    (action < 2 ? state_find : state_upsert)(used, &key, &found);
    Record *record = found;
    assert_int_equal(record == NULL ? 0 : record->due, expected->due);
    assert_true(expected->due == 0 || record->is_adopted);
    if (action == 2) {
        state_remove(used, record);
        *expected = (Expected){0};
    } else if (action > 2) {
        *record = (Record){rig->now + (int64_t)random_below(&rig->seed, (size_t)2 * TTL_MS), true};
        *expected = (Expected){record->due, rig->now};
    }
}

/* Returns how many there are. With an owner of -1, those of all. */
static size_t check_records(Rig *rig, size_t scope, const HashTable *entries, int owner) {
    size_t count = 0;
    for (size_t i = 0; i < entries->records.count; i++) {
        const Record *record = entries->records.items[i];
        assert_int_equal(record->due, expected_of(rig, scope, entries, record)->due);
        count += owner < 0 || hash_table_key(entries, record).data[0] == owner;
    }
    return count;
}

static size_t check_scan(Rig *rig, size_t scope, StateScan scan) {
    size_t count = 0;
    for (const HashTable *chunk; (chunk = state_scan_next(&scan)) != NULL;) {
        count += check_records(rig, scope, chunk, -1);
    }
    state_scan_close(&scan);
    return count;
}

static size_t expected_count(const Rig *rig, size_t scope, size_t owner) {
    size_t count = 0;
    for (size_t member = 0; member < MEMBERS; member++) {
        count += rig->expected[scope][owner][member].due != 0;
    }
    return count;
}

static void check_scope(Rig *rig, size_t scope) {
    size_t count = 0;
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        count += check_scan(rig, scope, state_scan(scope_of(rig, worker, scope)));
    }
    for (size_t owner = 0; owner < OWNERS; owner++) {
        count -= expected_count(rig, scope, owner);
    }
    assert_int_equal(count, 0);
}

static void check_owner(Rig *rig, size_t scope, size_t owner) {
    StateScope *used = scope_of(rig, worker_of(rig, owner), scope);
    const KeyBatch key = key_of(rig, owner, -1);
    size_t count = 0;
    if (rig->rules.keeps_owners_whole) {
        state_fetch_owners(used, &key);
    } else if (state_fetch_small_owners(used, &rig->arena, &key) != NULL) {
        count = check_scan(rig, scope, state_scan_owner(used, &key, 0));
    }
    count += check_records(rig, scope, state_scope_entries(used), (int)owner);
    assert_int_equal(count, expected_count(rig, scope, owner));
}

static uint64_t sum_of(const RowList *list) {
    uint64_t sum = 0;
    RowListReader reader = row_list_read(list);
    for (Slice row; row_list_next(&reader, &row);) {
        sum += load_u64(row.data);
    }
    return sum;
}

static void use_list(Rig *rig, size_t owner) {
    StateScope *scope = state_table_scope(rig->lists[worker_of(rig, owner)], (ScopeId){0});
    const KeyBatch key = key_of(rig, owner, -1);
    if (random_below(&rig->seed, 3) == 0) {
        const uint64_t number = random_next(&rig->seed);
        row_lists_add(scope, &rig->arena, &key, &(Slice){(const char *)&number, sizeof(number)});
        rig->list_sums[owner] += number;
        return;
    }
    const RowList **found = row_lists_find(scope, &rig->arena, &key);
    const RowList *list = found == NULL ? NULL : *found;
    uint64_t sum = list == NULL ? 0 : sum_of(list);
    if (list != NULL && list->has_rest_on_disk) {
        StateScan scan = state_scan_owner(scope, &key, 0);
        for (const HashTable *chunk; (chunk = state_scan_next(&scan)) != NULL;) {
            sum += sum_of(chunk->records.items[0]);
        }
        state_scan_close(&scan);
        rig->long_list_count++;
    }
    assert_int_equal(sum, rig->list_sums[owner]);
}

static void do_something(Rig *rig) {
    const size_t scope = random_below(&rig->seed, SCOPES);
    const size_t owner = random_below(&rig->seed, OWNERS);
    const size_t action = random_below(&rig->seed, 400);
    if (action == 0) {
        for (size_t worker = 0; worker < rig->worker_count; worker++) {
            state_scope_drop(scope_of(rig, worker, scope));
        }
        memset(rig->expected[scope], 0, sizeof(rig->expected[scope]));
    } else if (action < 10) {
        check_scope(rig, scope);
    } else if (action < 40 && rig->rules.owner_of != NULL) {
        check_owner(rig, scope, owner);
    } else if (action < 80) {
        use_list(rig, owner);
    } else {
        use_key(rig, scope, owner, (int)random_below(&rig->seed, MEMBERS));
    }
}

static void expire(Rig *rig, size_t worker) {
    state_table_wake_by_clock(rig->tables[worker], rig->now, rig->now);
    for (size_t scope = 0; scope < SCOPES; scope++) {
        StateScope *used = scope_of(rig, worker, scope);
        for (void *record; state_scope_next_expiry(used, &record) <= rig->now;) {
            Expected *expected = expected_of(rig, scope, state_scope_entries(used), record);
            assert_int_equal(expected->written_ms + TTL_MS, rig->now);
            *expected = (Expected){0};
            state_remove(used, record);
        }
    }
}

static void remove_due(Rig *rig, size_t worker) {
    state_table_wake_by_watermark(rig->tables[worker], rig->now);
    for (size_t scope = 0; scope < SCOPES; scope++) {
        StateScope *used = scope_of(rig, worker, scope);
        const HashTable *entries = state_scope_entries(used);
        for (size_t i = 0; i < entries->records.count;) {
            Record *record = entries->records.items[i];
            if (record->due > rig->now) {
                i++;
                continue;
            }
            *expected_of(rig, scope, entries, record) = (Expected){0};
            state_remove(used, record);
            i = 0;
        }
    }
    disk_reader_rest(&rig->sets[worker].reader);
}

static void run_step(Rig *rig) {
    rig->now++;
    arena_reset(&rig->arena);
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        /* A deadline that has passed allows one piece of work. */
        state_set_survey(&rig->sets[worker], random_below(&rig->seed, 8) == 0 ? SIZE_MAX : 0,
                         random_below(&rig->seed, 8) == 0 ? TIME_NEVER : 0);
        assert_true(state_table_wake_horizon(rig->tables[worker]).watermark >= rig->now);
        expire(rig, worker);
    }
    for (int i = 0; i < 60; i++) {
        do_something(rig);
    }
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        remove_due(rig, worker);
    }
    const Expected *all = &rig->expected[0][0][0];
    for (size_t i = 0; i < (size_t)SCOPES * OWNERS * MEMBERS; i++) {
        assert_true(all[i].due == 0 ||
                    (all[i].due > rig->now && all[i].written_ms + TTL_MS > rig->now));
    }
}

static Rig *rig_create(ColdRules rules) {
    Rig *rig = MEMORY_NEW(Rig, 1);
    rig->rules = rules;
    rig->rules.context = rig;
    rig->settings = (Settings){.memory_limit_bytes = 64 * MIB, .apply_interval_ms = TIME_NEVER};
    start(rig);
    return rig;
}

static void rig_destroy(Rig *rig) {
    stop(rig);
    scratch_database_close(&rig->scratch);
    arena_free(&rig->arena);
    free(rig);
}

static void run_model(ColdRules rules) {
    Rig *rig = rig_create(rules);
    for (int step = 0; step < STEPS; step++) {
        run_step(rig);
        const size_t action = random_below(&rig->seed, 16);
        if (action < 7) {
            take_checkpoint(rig);
        }
        for (size_t worker = 0; action < 3 && worker < rig->worker_count; worker++) {
            state_set_evict(&rig->sets[worker], &rig->sets[worker].tables);
            open_tables(rig, worker);
            attach_tables(rig, worker);
        }
        if (action == 3) {
            stop(rig);
            start(rig);
        }
    }
    assert_true(rig->fetched_count > 1000 && rig->long_list_count > 10);
    rig_destroy(rig);
}

static void records_are_fetched_by_key(void **state) {
    run_model((ColdRules){.adopt = adopt, .due_time = due_time});
}

static void records_are_fetched_by_key_or_owner(void **state) {
    run_model((ColdRules){.adopt = adopt, .due_time = due_time, .owner_of = owner_of});
}

static void owners_are_fetched_whole(void **state) {
    run_model((ColdRules){
        .adopt = adopt, .due_time = due_time, .owner_of = owner_of, .keeps_owners_whole = true});
}

/* One owner's records, and so one key group's, are on disk. Returns the worker that has them. */
static size_t restart_with_one_owner(Rig *rig, int member_count) {
    rig->now = 1;
    for (int member = 0; member < member_count; member++) {
        const KeyBatch key = key_of(rig, 0, member);
        void *record = NULL;
        state_upsert(scope_of(rig, worker_of(rig, 0), 0), &key, &record);
        ((Record *)record)->due = 100;
    }
    take_checkpoint(rig);
    stop(rig);
    start(rig);
    return worker_of(rig, 0);
}

static size_t count_pieces_of_work(StateSet *set, size_t warm_below_bytes) {
    size_t count = 0;
    while (state_set_survey(set, warm_below_bytes, 0)) {
        count++;
    }
    return count;
}

static void a_huge_key_group_is_surveyed_and_warmed_up_in_pieces(void **state) {
    Rig *rig = rig_create((ColdRules){.adopt = adopt, .owner_of = owner_of});
    StateSet *set = &rig->sets[restart_with_one_owner(rig, 120)];
    assert_in_range(count_pieces_of_work(set, 0), 40, 42);
    assert_int_equal(rig->fetched_count, 0);
    assert_int_equal(count_pieces_of_work(set, SIZE_MAX), 10);
    assert_int_equal(rig->fetched_count, 120);
    rig_destroy(rig);
}

static void a_table_that_has_warmed_up_holds_no_watermark_back(void **state) {
    Rig *rig = rig_create((ColdRules){.due_time = due_time});
    const size_t worker = restart_with_one_owner(rig, 1);
    rig->sets[worker].sizes.wake_pages = 0;
    assert_int_equal(state_table_wake_horizon(rig->tables[worker]).watermark, 100);
    count_pieces_of_work(&rig->sets[worker], SIZE_MAX);
    assert_int_equal(state_table_wake_horizon(rig->tables[worker]).watermark, TIME_NEVER);
    rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_fetched_by_key),
        cmocka_unit_test(records_are_fetched_by_key_or_owner),
        cmocka_unit_test(owners_are_fetched_whole),
        cmocka_unit_test(a_huge_key_group_is_surveyed_and_warmed_up_in_pieces),
        cmocka_unit_test(a_table_that_has_warmed_up_holds_no_watermark_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
