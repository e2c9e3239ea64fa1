/* The lookup cache against a model, on random batches of keys from a store that keeps changing. */
#include "operators/lookup/lookup_cache.h"
#include "runtime/data/row_codec.h"
#include "tests/unit/testing.h"

#define KEY_COUNT 300
#define MOST_BATCH_KEYS 40
#define MOST_ROWS_PER_KEY 3
#define BATCH_COUNT 600

/* What the model knows of one key. */
typedef struct Known {
    bool is_kept;
    uint64_t version; /* Decides the rows that the store gave last. */
    int64_t written_ms;
    int64_t used_ms;
    uint64_t use;
} Known;

typedef struct Trial {
    uint64_t seed;
    LookupPolicy policy;
    LookupCache cache;
    Known known[KEY_COUNT];
    uint64_t use_count;
    int64_t now_ms;
    Arena arena;
    size_t hit_count;
    size_t most_store_rows;
} Trial;

static const Field element = {"element", &type_string};
static const Type text_array = {.kind = TYPE_ARRAY, .field_count = 1, .fields = &element};
static const Field inner_fields[] = {{"number", &type_bigint}, {"tags", &text_array}};
static const Type inner_row = {.kind = TYPE_ROW, .field_count = 2, .fields = inner_fields};
static const Field fields[] = {{"text", &type_string}, {"inner", &inner_row}};
static const Type row_type = {.kind = TYPE_ROW, .field_count = 2, .fields = fields};

static size_t rows_of_version(uint64_t version) {
    return version % (MOST_ROWS_PER_KEY + 1);
}

static bool is_bad_version(uint64_t version) {
    return rows_of_version(version) == 0 && version % 5 == 0;
}

/* A row in the form of row_codec.h, with NULLs at each level. */
static Slice stored_row(Arena *arena, uint64_t version, size_t index) {
    static const Slice inners[] = {
        {"\0", 1},
        {"\1\0\0", 3},
        {"\1\1number_a\1", 11},
        {"\1\1number_b\3\2x\0", 14},
        {"\1\0\4\3yy\1\4zzz", 11},
    };
    uint64_t seed = version + index;
    const char *text = arena_printf(arena, "%llu", (unsigned long long)random_next(&seed));
    const Slice inner = inners[random_below(&seed, COUNT_OF(inners))];
    const size_t length = random_below(&seed, strlen(text));
    char *bytes = arena_bytes(arena, 1 + length + inner.length);
    bytes[0] = (char)(length == 0 ? 0 : length + 1);
    memcpy(mempcpy(bytes + 1, text, length), inner.data, inner.length);
    return (Slice){bytes, 1 + length + inner.length};
}

static bool is_fresh(const Trial *trial, const Known *known) {
    const int64_t write_ms = trial->policy.expire_after_write_ms;
    const int64_t access_ms = trial->policy.expire_after_access_ms;
    return known->is_kept && (write_ms == 0 || trial->now_ms - known->written_ms < write_ms) &&
           (access_ms == 0 || trial->now_ms - known->used_ms < access_ms);
}

static bool has_expiry(const LookupPolicy *policy) {
    return policy->expire_after_write_ms != 0 || policy->expire_after_access_ms != 0;
}

/* Whether a cache that evicts the least recently used key must still hold this one. */
static bool is_recent(const Trial *trial, const Known *known) {
    int64_t later_count = 0;
    for (size_t key = 0; key < KEY_COUNT; key++) {
        later_count += trial->known[key].use > known->use;
    }
    return later_count < trial->policy.cache_max_rows;
}

static void check_misses(Trial *trial, const size_t *keys, size_t count, const CacheProbe *probe) {
    bool is_seen[KEY_COUNT] = {0};
    /* Only then does nothing but eviction make room, so that a miss can be foretold too. */
    const bool is_exact = !has_expiry(&trial->policy) && trial->policy.caches_missing_keys;
    size_t next = 0;
    for (size_t row = 0; row < count; row++) {
        const Known *known = &trial->known[keys[row]];
        const bool is_miss = next < probe->missing_count && probe->missing[next] == row;
        next += is_miss;
        if (is_seen[keys[row]]) {
            assert_false(is_miss);
        } else if (!is_fresh(trial, known)) {
            assert_true(is_miss);
        } else if (is_recent(trial, known)) {
            assert_false(is_miss);
            trial->hit_count++;
        } else if (is_exact) {
            assert_true(is_miss);
        }
        is_seen[keys[row]] = true;
    }
    assert_int_equal(next, probe->missing_count);
}

static uint64_t next_version(Trial *trial) {
    const bool may_be_bad = has_expiry(&trial->policy) || !trial->policy.caches_missing_keys;
    uint64_t version = random_next(&trial->seed);
    while (!may_be_bad && is_bad_version(version)) {
        version = random_next(&trial->seed);
    }
    return version;
}

/* Answers with the keys' rows interleaved, as a database may. */
static void fill(Trial *trial, const size_t *keys, const CacheProbe *probe) {
    Arena *arena = &trial->arena;
    Decoded found = {0};
    for (size_t i = 0; i < probe->missing_count; i++) {
        const uint64_t version = next_version(trial);
        const bool is_kept = !is_bad_version(version) &&
                             (rows_of_version(version) > 0 || trial->policy.caches_missing_keys);
        trial->known[keys[probe->missing[i]]] = (Known){is_kept, version, trial->now_ms};
        if (is_bad_version(version)) {
            ARENA_PUSH(arena, &found.bad, (BadRecord){.record = i, .reason = "bad"});
        }
    }
    Slice rows[MOST_BATCH_KEYS * MOST_ROWS_PER_KEY];
    uint32_t records[MOST_BATCH_KEYS * MOST_ROWS_PER_KEY];
    size_t count = 0;
    for (size_t index = 0; index < MOST_ROWS_PER_KEY; index++) {
        for (size_t i = probe->missing_count; i-- > 0;) {
            const uint64_t version = trial->known[keys[probe->missing[i]]].version;
            if (index < rows_of_version(version)) {
                rows[count] = stored_row(arena, version, index);
                records[count++] = (uint32_t)i;
            }
        }
    }
    Error error;
    Vector columns[COUNT_OF(fields)];
    ASSERT_OK(rows_decode(arena, fields, COUNT_OF(fields), rows, count, columns, &error));
    found.batch = (Batch){count, COUNT_OF(fields), columns, .origin.record_of_row = records};
    lookup_cache_fill(&trial->cache, arena, probe, &found);
}

static Slice cached_row(Trial *trial, uint32_t row) {
    Vector columns[COUNT_OF(fields)];
    row_store_gather(&trial->cache.store, &trial->arena, &row, 1, columns);
    return rows_encode(&trial->arena, columns, COUNT_OF(fields), 1)[0];
}

static void check_rows(Trial *trial, const CacheEntry *entry, uint64_t version) {
    assert_int_equal(entry->row_count, rows_of_version(version));
    if (entry->row_count == 0) {
        assert_true(slice_equal(cached_row(trial, entry->first_row), SLICE("\0\0")));
    }
    for (uint32_t i = 0; i < entry->row_count; i++) {
        assert_true(slice_equal(cached_row(trial, entry->first_row + i),
                                stored_row(&trial->arena, version, i)));
    }
}

static void run_batch(Trial *trial) {
    arena_reset(&trial->arena);
    trial->now_ms += (int64_t)random_below(&trial->seed, 4);
    const size_t count = 1 + random_below(&trial->seed, MOST_BATCH_KEYS);
    size_t keys[MOST_BATCH_KEYS];
    Slice texts[MOST_BATCH_KEYS];
    for (size_t row = 0; row < count; row++) {
        keys[row] = random_below(&trial->seed, 1 + random_below(&trial->seed, KEY_COUNT));
        texts[row] = slice_of(arena_printf(&trial->arena, "%*zu", (int)keys[row] % 30, keys[row]));
    }
    const KeyBatch batch = keys_of_slices(&trial->arena, texts, count);
    const CacheProbe probe =
        lookup_cache_probe(&trial->cache, &trial->arena, &batch, trial->now_ms);
    check_misses(trial, keys, count, &probe);
    fill(trial, keys, &probe);
    for (size_t row = 0; row < count; row++) {
        Known *known = &trial->known[keys[row]];
        known->used_ms = trial->now_ms;
        known->use = ++trial->use_count;
        check_rows(trial, probe.entries[row], known->version);
    }
    lookup_cache_trim(&trial->cache, &trial->arena, trial->now_ms);
    assert_true(trial->cache.entries.records.count <= (size_t)trial->policy.cache_max_rows);
    trial->most_store_rows = MAX(trial->most_store_rows, trial->cache.store.row_count);
}

static void run_trial(LookupPolicy policy, uint64_t seed) {
    Trial trial = {
        .seed = seed, .policy = policy, .cache = lookup_cache_new(policy, SIZE_MAX, &row_type)};
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        run_batch(&trial);
    }
    assert_int_equal(trial.hit_count > 0, policy.cache_max_rows > 0);
    /* Without sweeps, a small cache's store would end with over 15,000 rows. */
    assert_in_range(trial.most_store_rows, 1, 4000);
    lookup_cache_free(&trial.cache);
    arena_free(&trial.arena);
}

static void test_every_policy_agrees_with_the_model(void **state) {
    static const int64_t sizes[] = {0, 1, 25, 150, INT64_MAX};
    static const int64_t lifetimes[][2] = {{0, 0}, {40, 0}, {0, 9}, {40, 9}, {INT64_MAX, 0}};
    uint64_t seed = 1;
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        for (size_t i = 0; i < 2 * COUNT_OF(lifetimes); i++) {
            run_trial((LookupPolicy){.cache_max_rows = sizes[size],
                                     .expire_after_write_ms = lifetimes[i / 2][0],
                                     .expire_after_access_ms = lifetimes[i / 2][1],
                                     .caches_missing_keys = i % 2 == 0},
                      seed++);
        }
    }
}

static void test_keys_that_are_never_used_again_are_freed(void **state) {
    const LookupPolicy policy = {
        .cache_max_rows = INT64_MAX, .expire_after_write_ms = 10, .caches_missing_keys = true};
    LookupCache cache = lookup_cache_new(policy, SIZE_MAX, &row_type);
    Arena arena = {0};
    for (int64_t now_ms = 0; now_ms < 50000; now_ms++) {
        arena_reset(&arena);
        const KeyBatch keys = keys_of_slices(&arena, &(Slice){(char *)&now_ms, sizeof(now_ms)}, 1);
        const CacheProbe probe = lookup_cache_probe(&cache, &arena, &keys, now_ms);
        lookup_cache_fill(&cache, &arena, &probe, &(Decoded){0});
        lookup_cache_trim(&cache, &arena, now_ms);
        assert_in_range(cache.entries.records.count, 1, 2000);
    }
    lookup_cache_free(&cache);
    arena_free(&arena);
}

static void test_a_full_cache_keeps_the_keys_that_are_in_use(void **state) {
    const LookupPolicy policy = {.cache_max_rows = INT64_MAX, .caches_missing_keys = true};
    LookupCache cache = lookup_cache_new(policy, MIB, &row_type);
    Arena arena = {0};
    int64_t long_key[KIB / sizeof(int64_t)] = {0};
    for (long_key[0] = 0; long_key[0] < 5000; long_key[0]++) {
        arena_reset(&arena);
        const Slice texts[] = {SLICE("in use"), {(char *)long_key, sizeof(long_key)}};
        const KeyBatch keys = keys_of_slices(&arena, texts, COUNT_OF(texts));
        const CacheProbe probe = lookup_cache_probe(&cache, &arena, &keys, 0);
        assert_int_equal(probe.missing_count, long_key[0] == 0 ? 2 : 1);
        lookup_cache_fill(&cache, &arena, &probe, &(Decoded){0});
        lookup_cache_trim(&cache, &arena, 0);
        assert_in_range(cache.entries.records.count, MIN(long_key[0], 400), MIB / KIB);
    }
    assert_true(cache.was_short_of_memory);
    lookup_cache_free(&cache);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_policy_agrees_with_the_model),
        cmocka_unit_test(test_keys_that_are_never_used_again_are_freed),
        cmocka_unit_test(test_a_full_cache_keeps_the_keys_that_are_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
