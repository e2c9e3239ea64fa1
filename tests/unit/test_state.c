/* State tables, through checkpoints and RocksDB and back, against a plain array. */
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/checkpoint/archive.h"
#include "runtime/checkpoint/entry_sort.h"
#include "runtime/state/row_lists.h"
#include "tests/unit/testing.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SCOPES = 5,
    KEYS = 200,
    MOST_WORKERS = 4
};

static void encode_number(void *context, const void *record, Buffer *value) {
    wire_put_signed(value, *(const int64_t *)record);
}

static void decode_number(void *context, WireReader *value, void *record) {
    *(int64_t *)record = wire_get_signed(value);
}

static const StateCodec codec = {sizeof(int64_t), encode_number, decode_number};

typedef struct Rig {
    uint64_t seed;
    Store *store;
    Settings settings;
    Archive *archive;
    size_t worker_count;
    StateSet sets[MOST_WORKERS];
    StateTable *tables[MOST_WORKERS];
    StateTable *lists[MOST_WORKERS];
    uint64_t next_checkpoint;
    int64_t expected[SCOPES][KEYS]; /* 0 for an absent key. */
    uint64_t list_sums[KEYS];       /* Of the hashes of each list's rows. */
} Rig;

static void fail_test(void *context, const Error *error) {
    fprintf(stderr, "%s\n", error->message);
    abort();
}

static StateScope *scope_of(Rig *rig, size_t worker, size_t scope) {
    return state_table_scope(rig->tables[worker], (ScopeId){(int64_t)scope - 2, -(int64_t)scope});
}

static size_t owner_of(const Rig *rig, size_t key) {
    const uint64_t hash = hash_bytes((Slice){(const char *)&key, sizeof(key)});
    return key_group_owner(key_group_of_hash(hash), rig->worker_count);
}

static int64_t *look_up(Rig *rig, size_t scope, size_t key, bool inserts) {
    const Slice bytes = {(const char *)&key, sizeof(key)};
    const KeyBatch keys = {1, &bytes, (uint64_t[]){hash_bytes(bytes)}};
    StateScope *found = scope_of(rig, owner_of(rig, key), scope);
    void *record = NULL;
    if (inserts) {
        state_upsert(found, &keys, &record);
    } else {
        state_find(found, &keys, &record);
    }
    return record;
}

static void change_something(Rig *rig) {
    const size_t scope = random_below(&rig->seed, SCOPES);
    const size_t key = random_below(&rig->seed, KEYS);
    const size_t owner = owner_of(rig, key);
    const size_t action = random_below(&rig->seed, 200);
    if (action == 0) {
        state_scope_drop(scope_of(rig, owner, scope));
        for (size_t other = 0; other < KEYS; other++) {
            rig->expected[scope][other] *= owner_of(rig, other) != owner;
        }
    } else if (action < 60) {
        state_remove(scope_of(rig, owner, scope), look_up(rig, scope, key, true));
        rig->expected[scope][key] = 0;
    } else {
        rig->expected[scope][key] = (int64_t)random_below(&rig->seed, 1000000) + 1;
        *look_up(rig, scope, key, true) = rig->expected[scope][key];
    }
}

static StateScope *lists_of(Rig *rig, size_t key) {
    return state_table_scope(rig->lists[owner_of(rig, key)], (ScopeId){0});
}

/* A few of the rows are longer than a part, and than a section. */
static void append_something(Rig *rig) {
    enum {
        ROWS = 3
    };
    Arena arena = {0};
    const size_t key = random_below(&rig->seed, KEYS / 10);
    Slice keys[ROWS];
    Slice rows[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        const size_t length = random_below(&rig->seed, random_below(&rig->seed, 50) ? 200 : 100000);
        keys[i] = (Slice){(const char *)&key, sizeof(key)};
        rows[i] = (Slice){memset(arena_bytes(&arena, length), (int)key, length), length};
        rig->list_sums[key] += hash_bytes(rows[i]);
    }
    const KeyBatch batch = keys_of_slices(&arena, keys, ROWS);
    row_lists_add(lists_of(rig, key), &arena, &batch, rows);
    arena_free(&arena);
}

static uint64_t list_sum(Rig *rig, size_t key) {
    Arena arena = {0};
    const Slice bytes = {(const char *)&key, sizeof(key)};
    const KeyBatch keys = keys_of_slices(&arena, &bytes, 1);
    const RowList **found = row_lists_find(lists_of(rig, key), &arena, &keys);
    uint64_t sum = 0;
    if (found != NULL && *found != NULL) {
        RowListReader reader = row_list_read(*found);
        for (Slice row; row_list_next(&reader, &row);) {
            sum += hash_bytes(row);
        }
    }
    arena_free(&arena);
    return sum;
}

static void take_checkpoint(Rig *rig) {
    Error error = {0};
    Delta changes = {0};
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        state_set_write_delta(&rig->sets[worker], rig->next_checkpoint, &changes);
    }
    Checkpoint checkpoint = {.id = rig->next_checkpoint++};
    for (size_t i = 0; i < changes.sections.count; i++) {
        LIST_PUSH(&checkpoint.changes, changes.sections.items[i]);
    }
    size_t size = 0;
    ASSERT_OK(store_write_pending(rig->store, &checkpoint, &size, &error));
    ASSERT_OK(store_promote(rig->store, &checkpoint, &error));
    archive_add(rig->archive, checkpoint.id, size);
    checkpoint_free(&checkpoint);
    delta_free(&changes);
}

static void start(Rig *rig) {
    Error error = {0};
    StateSet *sets[MOST_WORKERS];
    rig->worker_count = random_below(&rig->seed, MOST_WORKERS) + 1;
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        rig->sets[worker] = state_set_new(worker, rig->worker_count);
        sets[worker] = &rig->sets[worker];
        rig->tables[worker] = state_set_open(sets[worker], "test", "numbers", 0, &codec, NULL);
        rig->lists[worker] =
            state_set_open(sets[worker], "test", "lists", 0, &row_lists_codec, NULL);
    }
    rig->archive = archive_create(rig->store, &rig->settings, fail_test, NULL);
    if (rig->next_checkpoint > 0) {
        ASSERT_OK(
            archive_load(rig->archive, rig->next_checkpoint - 1, sets, rig->worker_count, &error));
    }
}

static void stop(Rig *rig) {
    archive_destroy(rig->archive);
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        state_set_free(&rig->sets[worker]);
    }
}

static void state_comes_back_whole_with_any_worker_count(void **folder) {
    Error error = {0};
    Rig *rig = MEMORY_NEW(Rig, 1);
    rig->settings = (Settings){.apply_threshold_bytes = 6000,
                               .apply_interval_ms = TIME_NEVER,
                               .memory_limit_bytes = 64 * MIB};
    ASSERT_OK(store_open(*folder, &rig->store, &error));
    for (int run = 0; run < 25; run++) {
        start(rig);
        for (size_t place = 0; place < (size_t)SCOPES * KEYS; place++) {
            const int64_t *record = look_up(rig, place / KEYS, place % KEYS, false);
            assert_int_equal(record ? *record : 0, rig->expected[place / KEYS][place % KEYS]);
        }
        for (size_t key = 0; key < KEYS; key++) {
            assert_int_equal(list_sum(rig, key), rig->list_sums[key]);
        }
        for (size_t left = random_below(&rig->seed, 4) + 1; left > 0; left--) {
            for (int change = 0; change < 300; change++) {
                change_something(rig);
            }
            for (int change = 0; change < 30; change++) {
                append_something(rig);
            }
            take_checkpoint(rig);
        }
        stop(rig);
    }
    assert_true(file_exists(store_database_path(rig->store)));
    store_close(rig->store);
    free(rig);
}

static void state_that_came_and_went_is_never_written(void **folder) {
    Rig *rig = MEMORY_NEW(Rig, 1);
    start(rig);
    state_remove(scope_of(rig, owner_of(rig, 7), 0), look_up(rig, 0, 7, true));
    *look_up(rig, 1, 8, true) = 5;
    state_scope_drop(scope_of(rig, owner_of(rig, 8), 1));
    Delta changes = {0};
    for (size_t worker = 0; worker < rig->worker_count; worker++) {
        state_set_write_delta(&rig->sets[worker], 0, &changes);
    }
    assert_int_equal(changes.sections.count, 0);
    stop(rig);
    free(rig);
}

static void expect_damage(const char *path, Slice contents) {
    Error error = {0};
    int descriptor = -1;
    ASSERT_OK(file_open(path, O_WRONLY | O_TRUNC, &descriptor, &error));
    ASSERT_OK(file_write(descriptor, path, contents, &error));
    close(descriptor);
    Checkpoint read;
    assert_false(checkpoint_read(path, &read, &error));
    assert_int_equal(error.code, ERROR_STATE);
    assert_non_null(strstr(error.message, path));
    checkpoint_free(&read);
}

static void every_flipped_or_missing_byte_is_noticed(void **folder) {
    Error error = {0};
    char *path = memory_printf("%s/checkpoint", (char *)*folder);
    Checkpoint written = {.id = 3, .has_marker = true, .manifest = SLICE("manifest")};
    LIST_PUSH(&written.outbox, (OutboxEntry){9, SLICE("rows")});
    LIST_PUSH(&written.changes, SLICE("some "));
    LIST_PUSH(&written.changes, SLICE("changes"));
    size_t size = 0;
    Checkpoint read;
    ASSERT_OK(checkpoint_write(&written, path, &size, &error));
    ASSERT_OK(checkpoint_read(path, &read, &error));
    assert_true(read.id == 3 && read.has_marker && !read.is_finished && read.outbox.count == 1);
    assert_int_equal(read.changes.count, 2);
    assert_true(slice_equal(read.changes.items[0], SLICE("some ")));
    assert_true(slice_equal(read.changes.items[1], SLICE("changes")));
    checkpoint_free(&read);
    checkpoint_free(&written);

    Buffer contents = {0};
    ASSERT_OK(file_read_all(path, &contents, &error));
    assert_int_equal(contents.length, size);
    for (size_t at = 0; at < contents.length; at++) {
        expect_damage(path, (Slice){contents.data, at});
        contents.data[at] ^= 0x10;
        expect_damage(path, buffer_slice(&contents));
        contents.data[at] ^= 0x10;
    }
    buffer_free(&contents);
    free(path);
}

/* The sizes put the end of the file on both sides of a block's, and on it. */
static void a_checkpoint_of_several_blocks_comes_back(void **folder) {
    Error error = {0};
    char *path = memory_printf("%s/large", (char *)*folder);
    uint64_t seed = 1;
    uint64_t *words = MEMORY_NEW(uint64_t, 4 * MIB / sizeof(uint64_t));
    for (size_t i = 0; i < 4 * MIB / sizeof(uint64_t); i++) {
        words[i] = random_next(&seed);
    }
    Checkpoint written = {0};
    LIST_PUSH(&written.changes, SLICE(""));
    size_t frame_bytes = 0;
    ASSERT_OK(checkpoint_write(&written, path, &frame_bytes, &error));
    for (size_t wanted = 4 * MIB - 4; wanted <= 4 * MIB + 4; wanted += 4) {
        written.changes.items[0] = (Slice){(const char *)words, wanted - frame_bytes};
        size_t size = 0;
        Checkpoint read;
        ASSERT_OK(checkpoint_write(&written, path, &size, &error));
        ASSERT_OK(checkpoint_read(path, &read, &error));
        assert_true(size == wanted && read.size == wanted);
        assert_true(slice_equal(read.changes.items[0], written.changes.items[0]));
        checkpoint_free(&read);
    }
    checkpoint_free(&written);
    free(words);
    free(path);
}

static void entries_are_sorted_by_key_and_then_by_age(void **folder) {
    static const char letters[] = {0, 1, 'a', -1};
    for (uint64_t round = 0; round < 100; round++) {
        Arena arena = {0};
        uint64_t seed = round;
        const size_t count = random_below(&seed, 1000);
        DeltaEntry *entries = ARENA_NEW(&arena, DeltaEntry, count);
        const DeltaEntry **sorted = ARENA_NEW(&arena, const DeltaEntry *, 2 * count);
        for (size_t i = 0; i < count; i++) {
            const size_t length = round % 20 + random_below(&seed, 6);
            char *key = arena_zeroed(&arena, length);
            for (size_t at = round % 20; at < length; at++) {
                key[at] = letters[random_below(&seed, sizeof(letters))];
            }
            entries[i].key = (Slice){key, length};
            sorted[i] = &entries[i];
        }
        entries_sort(sorted, sorted + count, count);
        for (size_t i = 1; i < count; i++) {
            const int order = slice_compare(sorted[i - 1]->key, sorted[i]->key);
            assert_true(order < 0 || (order == 0 && sorted[i - 1] < sorted[i]));
        }
        arena_free(&arena);
    }
}

static int make_folder(void **folder) {
    *folder = mkdtemp(memory_strdup(P_tmpdir "/weir-test-XXXXXX"));
    return *folder == NULL;
}

static int remove_folder(void **folder) {
    Error error = {0};
    const bool is_removed = file_remove(*folder, &error);
    free(*folder);
    return !is_removed;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_comes_back_whole_with_any_worker_count),
        cmocka_unit_test(state_that_came_and_went_is_never_written),
        cmocka_unit_test(every_flipped_or_missing_byte_is_noticed),
        cmocka_unit_test(a_checkpoint_of_several_blocks_comes_back),
        cmocka_unit_test(entries_are_sorted_by_key_and_then_by_age),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
