#include "runtime/data/hash_table.h"
#include "runtime/data/row_codec.h"
#include "tests/unit/testing.h"

static const Type *random_type(Arena *arena, uint64_t *seed, int depth) {
    const Type *scalars[] = {&type_boolean, &type_bigint, &type_double, &type_string,
                             type_new(arena, TYPE_DECIMAL, 38, 2)};
    const size_t choice = random_below(seed, COUNT_OF(scalars) + (depth > 0 ? 3 : 0));
    if (choice < COUNT_OF(scalars)) {
        return scalars[choice];
    }
    const Type *first = random_type(arena, seed, depth - 1);
    const Type *second = random_type(arena, seed, depth - 1);
    const Type *nested[] = {type_array(arena, first), type_map(arena, first, second),
                            type_row(arena, (Field[]){{"a", first}, {"b", second}}, 2)};
    return nested[choice - COUNT_OF(scalars)];
}

static void fill_row(Arena *arena, uint64_t *seed, Vector *vector, size_t row, size_t row_count);

static Vector random_vector(Arena *arena, uint64_t *seed, const Type *type, size_t row_count) {
    Vector vector = vector_all_null(arena, type, row_count);
    for (size_t row = 0; row < row_count; row++) {
        fill_row(arena, seed, &vector, row, row_count);
    }
    return vector;
}

static void fill_row(Arena *arena, uint64_t *seed, Vector *vector, size_t row, size_t row_count) {
    static const char letters[300] = "some text that is followed by NUL bytes";
    const size_t element_count = 6;
    if (random_below(seed, 4) == 0) {
        return;
    }
    vector->nulls[row] = 0;
    switch (type_layout(vector->type)) {
    case LAYOUT_BOOL:
        vector->bools[row] = random_below(seed, 2);
        break;
    case LAYOUT_INT64:
        vector->ints[row] = (int64_t)random_next(seed);
        vector->ints[row] >>= random_below(seed, 64);
        break;
    case LAYOUT_DOUBLE:
        vector->ints[row] = (int64_t)random_next(seed);
        break;
    case LAYOUT_INT128:
        vector->wides[row] = (Int128)(int64_t)random_next(seed) * 1000003;
        break;
    case LAYOUT_STRING:
        vector->strings[row] = (Slice){letters + random_below(seed, 9), random_below(seed, 200)};
        break;
    case LAYOUT_LIST:
        vector->lists[row] = (ListRange){random_below(seed, 3), random_below(seed, 4)};
        for (size_t i = 0; i < vector->type->field_count; i++) {
            vector->children[i] =
                random_vector(arena, seed, vector->type->fields[i].type, element_count);
        }
        break;
    case LAYOUT_ROW:
        for (size_t i = 0; i < vector->type->field_count; i++) {
            fill_row(arena, seed, &vector->children[i], row, row_count);
        }
    }
}

static void rows_survive_every_reshaping(void **state) {
    enum {
        ROWS = 9
    };
    for (uint64_t round = 0; round < 500; round++) {
        Arena arena = {0};
        Error error = {0};
        uint64_t seed = round;
        const Field field = {"x", random_type(&arena, &seed, 3)};
        const Vector source = random_vector(&arena, &seed, field.type, ROWS);
        uint32_t rows[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            rows[i] = random_below(&seed, ROWS);
        }
        const Vector parts[] = {vector_gather(&arena, &source, rows, ROWS),
                                vector_copy(&arena, &source, rows, ROWS)};
        const Vector joined = vector_concat(&arena, parts, (size_t[]){ROWS, ROWS}, 2);
        const Vector tail = vector_skip(&arena, &joined, ROWS);
        Slice *encoded = rows_encode(&arena, &tail, 1, ROWS);
        Vector decoded;
        ASSERT_OK(rows_decode(&arena, &field, 1, encoded, ROWS, &decoded, &error));
        for (size_t i = 0; i < ROWS; i++) {
            assert_int_equal(vector_compare(&source, rows[i], &joined, i), 0);
            assert_int_equal(vector_compare(&source, rows[i], &decoded, i), 0);
            assert_int_equal(encoded[i].length, 0);
        }
        Slice *cut = rows_encode(&arena, &source, 1, 1);
        cut->length--;
        assert_false(rows_decode(&arena, &field, 1, cut, 1, &decoded, &error));
        arena_free(&arena);
    }
}

static void packed_rows_decode_to_the_same(void **state) {
    enum {
        ROWS = 20,
        COLUMNS = 4
    };
    for (uint64_t round = 0; round < 500; round++) {
        Arena arena = {0};
        Error error = {0};
        uint64_t seed = round;
        Field fields[COLUMNS];
        Vector columns[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++) {
            const bool is_number = random_below(&seed, 2);
            fields[i] = (Field){"x", is_number ? &type_bigint : random_type(&arena, &seed, 1)};
            columns[i] = random_vector(&arena, &seed, fields[i].type, ROWS);
        }
        Slice *packed = rows_pack(&arena, NULL, columns, COLUMNS, ROWS);
        Slice cut = {packed->data, packed->length - 1};
        Vector decoded[COLUMNS];
        assert_false(rows_decode(&arena, fields, COLUMNS, &cut, 1, decoded, &error));
        ASSERT_OK(rows_decode(&arena, fields, COLUMNS, packed, ROWS, decoded, &error));
        const Slice *expected = rows_encode(&arena, columns, COLUMNS, ROWS);
        const Slice *found = rows_encode(&arena, decoded, COLUMNS, ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            assert_true(slice_equal(found[row], expected[row]));
            assert_int_equal(packed[row].length, 0);
        }
        arena_free(&arena);
    }
}

static void slices_compare_as_their_bytes(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char a[40] = {0};
        char b[40] = {0};
        a[random_below(&seed, sizeof(a))] = (char)random_next(&seed);
        b[random_below(&seed, sizeof(b))] = (char)random_next(&seed);
        const size_t a_length = random_below(&seed, sizeof(a));
        const size_t b_length = random_below(&seed, sizeof(b));
        const int shared = memcmp(a, b, MIN(a_length, b_length));
        const int order = slice_compare((Slice){a, a_length}, (Slice){b, b_length});
        assert_int_equal(ORDER_OF(order, 0),
                         shared != 0 ? ORDER_OF(shared, 0) : ORDER_OF(a_length, b_length));
    }
}

static void hash_table_agrees_with_an_array(void **state) {
    enum {
        KEYS = 20000,
        BATCH = 100
    };
    Arena arena = {0};
    HashTable table = hash_table_new(sizeof(int64_t));
    int64_t *expected = MEMORY_NEW(int64_t, KEYS);
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        arena_reset(&arena);
        size_t numbers[BATCH];
        Slice slices[BATCH];
        void *records[BATCH];
        for (size_t i = 0; i < BATCH; i++) {
            numbers[i] = random_below(&seed, KEYS);
            slices[i] = slice_of(arena_printf(&arena, "%*zu", (int)(numbers[i] % 700), numbers[i]));
        }
        const KeyBatch keys = keys_of_slices(&arena, slices, BATCH);
        hash_table_find(&table, &keys, records);
        for (size_t i = 0; i < BATCH; i++) {
            assert_int_equal(records[i] ? *(int64_t *)records[i] : 0, expected[numbers[i]]);
        }
        hash_table_upsert(&table, &keys, records);
        for (size_t i = 0; i < BATCH; i++) {
            assert_int_equal(++*(int64_t *)records[i], ++expected[numbers[i]]);
        }
        for (size_t i = 0; i < BATCH / 3; i++) {
            if (expected[numbers[i]] != 0) {
                hash_table_remove(&table, records[i]);
                expected[numbers[i]] = 0;
            }
        }
    }
    free(expected);
    hash_table_free(&table);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_survive_every_reshaping),
        cmocka_unit_test(packed_rows_decode_to_the_same),
        cmocka_unit_test(slices_compare_as_their_bytes),
        cmocka_unit_test(hash_table_agrees_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
