/* Records that are decoded side by side against the same records decoded one by one. */
#include "connectors/formats/json_group.h"
#include "tests/unit/format_testing.h"

#define BATCH_RECORDS 100
#define ROUND_COUNT 600
#define FIELD_COUNT 9

static const char *const names[FIELD_COUNT] = {
    "id",  "ratio", "on", "short", "a:b", "a key that is longer than thirty-two bytes",
    "row", "list",  "map"};

/* What the records of one batch have in common. Shares are in hundredths. */
typedef struct Generator {
    uint64_t seed;
    bool shuffles;
    const char *blank;
    const char *key_start; /* Keys that begin alike are hashed in another way. */
    size_t odd_share;      /* Of members that are left out, repeated, or of another kind. */
    Buffer text;
} Generator;

static bool is_odd(Generator *generator) {
    return random_below(&generator->seed, 100) < generator->odd_share;
}

static void put(Generator *generator, const char *text) {
    buffer_append_text(&generator->text, text);
}

static void put_string(Generator *generator, size_t most_pieces) {
    static const char *const pieces[] = {"a",
                                         "word ",
                                         "\\\"",
                                         "\\\\",
                                         "\\n",
                                         "\\u00e9",
                                         "\\ud83d\\uDE80",
                                         "\\ud83d",
                                         "中",
                                         "},",
                                         "a stretch of text that crosses a block"};
    put(generator, "\"");
    for (size_t left = random_below(&generator->seed, most_pieces); left > 0; left--) {
        put(generator, PICK(&generator->seed, pieces));
    }
    put(generator, "\"");
}

static void put_object(Generator *generator, int depth);

static void put_value(Generator *generator, size_t field, int depth) {
    static const char *const naturals[] = {"0", "7", "1234", "123456789012",
                                           "12345678901234567890123456789012"};
    static const char *const decimals[] = {
        "-0", "0.5", "-12.25", "3", "1e3", "2.5E-1", "0.1234567890123456789012345678901"};
    static const char *const words[] = {"true", "false", "null"};
    static const char *const lists[] = {"[]", "[1,null]", "[ 2 ]"};
    static const char *const maps[] = {"{}", "{\"x\":1,\"y\":2}", "{\"x\":3,\"x\":4}"};
    if (field == 3 || field == 4 || field == 5) {
        return put_string(generator, field == 3 ? 3 : field * field);
    }
    if (field == 6) {
        return depth > 0 ? put_object(generator, depth - 1) : put(generator, "null");
    }
    uint64_t *seed = &generator->seed;
    const char *const tokens[] = {PICK(seed, naturals), PICK(seed, decimals),
                                  PICK(seed, words), [7] = PICK(seed, lists), PICK(seed, maps)};
    put(generator, tokens[field]);
}

static void put_object(Generator *generator, int depth) {
    size_t order[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const size_t place = generator->shuffles ? random_below(&generator->seed, i + 1) : i;
        order[i] = i;
        order[i] = order[place];
        order[place] = i;
    }
    const char *before = "{";
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (i > 0 && is_odd(generator)) {
            continue;
        }
        const bool is_repeated = is_odd(generator) && random_below(&generator->seed, 4) == 0;
        const size_t field = is_repeated ? random_below(&generator->seed, FIELD_COUNT) : order[i];
        buffer_printf(&generator->text, "%s%s\"%s%s\":%s%s", before, generator->blank,
                      generator->key_start, names[field], generator->blank,
                      is_odd(generator) ? "\t" : "");
        put_value(generator,
                  is_odd(generator) ? random_below(&generator->seed, FIELD_COUNT) : field, depth);
        before = is_odd(generator) ? " ," : ",";
    }
    put(generator, is_odd(generator) ? " }" : "}");
}

/* What a cut takes off stays in the padding, where a careless decoder would find it. */
static Slice random_record(Generator *generator, bool is_damaged) {
    static const char damage[] = "\"\\{}[],: 0-.eunt\xe4";
    Buffer *text = &generator->text;
    text->length = 0;
    put_object(generator, 2);
    const size_t at = 1 + random_below(&generator->seed, text->length - 1);
    const size_t choice = is_damaged ? random_below(&generator->seed, 4) : SIZE_MAX;
    if (choice == 0) {
        return padded_copy((Slice){text->data, at}, slice_skip(buffer_slice(text), at));
    }
    if (choice == 1) {
        memmove(text->data + at, text->data + at + 1, --text->length - at);
    } else if (is_damaged) {
        text->data[at] = damage[random_below(&generator->seed, strlen(damage))];
    }
    return padded_copy(buffer_slice(text), SLICE(",\"id\":1}\"\\"));
}

static const Type *row_type(Arena *arena, const char *key_start, size_t field_count, int depth) {
    const Type *types[FIELD_COUNT] = {&type_string,
                                      &type_double,
                                      &type_boolean,
                                      &type_string,
                                      &type_string,
                                      &type_string,
                                      depth > 0 ? row_type(arena, key_start, field_count, depth - 1)
                                                : &type_string,
                                      type_array(arena, &type_int),
                                      type_map(arena, &type_string, &type_int)};
    Field fields[FIELD_COUNT];
    for (size_t i = 0; i < field_count; i++) {
        fields[i] = (Field){arena_printf(arena, "%s%s", key_start, names[i]), types[i]};
    }
    return type_row(arena, fields, field_count);
}

static void check_against_single(void *single, Arena *arena, const Slice *records,
                                 const Decoded *all) {
    size_t row = 0;
    size_t bad_count = 0;
    size_t ignored_count = 0;
    for (size_t record = 0; record < BATCH_RECORDS; record++) {
        Decoded one;
        json_format.decoder->decode(single, arena, &records[record], 1, &one);
        ignored_count += one.ignored_count;
        if (one.bad.count > 0) {
            assert_true(bad_count < all->bad.count);
            assert_int_equal(all->bad.items[bad_count].record, record);
            assert_string_equal(all->bad.items[bad_count++].reason, one.bad.items[0].reason);
        }
        for (size_t i = 0; one.batch.row_count > 0 && i < one.batch.column_count; i++) {
            assert_int_equal(origin_record(&all->batch.origin, row), record);
            if (vector_compare(&one.batch.columns[i], 0, &all->batch.columns[i], row) != 0) {
                fail_msg("\"%s\" differs in %.*s", names[i], SLICE_SHOWN(records[record]));
            }
        }
        row += one.batch.row_count;
    }
    assert_int_equal(all->batch.row_count, row);
    assert_int_equal(all->bad.count, bad_count);
    assert_int_equal(all->ignored_count, ignored_count);
}

static void check_round(uint64_t round) {
    static const size_t odd_shares[] = {0, 0, 1, 5, 30};
    static const size_t field_counts[] = {0, 4, 7, FIELD_COUNT, FIELD_COUNT};
    Generator generator = {.seed = round,
                           .shuffles = round % 2 == 0,
                           .blank = round % 3 == 0 ? " " : "",
                           .key_start = round % 8 < 2 ? "shipping_" : ""};
    generator.odd_share = PICK(&generator.seed, odd_shares);
    Arena arena = {0};
    const char *options[] = {"ignore-parse-errors", round % 5 == 0 ? "false" : "true", NULL};
    const void *config = format_config(&arena, &json_format, options);
    const Type *row = row_type(&arena, generator.key_start, PICK(&generator.seed, field_counts),
                               (int)(round % 7 % 3));
    void *together = json_format.decoder->open(&json_format, config, row, row);
    void *single = json_format.decoder->open(&json_format, config, row, row);

    /* One damaged record to a group, so that it alone decides whether the group is taken. */
    Slice records[BATCH_RECORDS];
    const size_t damaged = random_below(&generator.seed, JSON_GROUP_RECORDS * 3 / 2);
    for (size_t record = 0; record < BATCH_RECORDS; record++) {
        records[record] = random_record(&generator, record == damaged);
    }
    Decoded all;
    json_format.decoder->decode(together, &arena, records, BATCH_RECORDS, &all);
    check_against_single(single, &arena, records, &all);

    free_records(records, BATCH_RECORDS);
    json_format.decoder->close(together);
    json_format.decoder->close(single);
    buffer_free(&generator.text);
    arena_free(&arena);
}

static void groups_agree_with_single_records(void **state) {
    for (uint64_t round = 0; round < ROUND_COUNT; round++) {
        check_round(round);
    }
}

/* Every byte of one record is replaced, or the record cut there, among records that are whole. */
static void no_damage_passes_in_a_group(void **state) {
    static const char damage[] = "\"\\{},: 0-.e";
    const Slice whole = SLICE(
        "{\"id\":10,\"ratio\":-1.5,\"on\":false,\"short\":\"a\\n\\u00e9\",\"x\":{\"y\":null}}");
    const Slice turned =
        SLICE("{\"x\":{\"y\":true},\"short\":\"\",\"on\":null,\"ratio\":0,\"id\":\"b\"}");
    Arena plan = {0};
    Arena arena = {0};
    const void *config = format_config(&plan, &json_format, (const char *[]){NULL});
    const Type *row = row_type(&plan, "", 4, 0);
    void *together = json_format.decoder->open(&json_format, config, row, row);
    void *single = json_format.decoder->open(&json_format, config, row, row);
    Slice records[BATCH_RECORDS];
    for (size_t round = 0; round < 2 * whole.length * sizeof(damage); round++) {
        const size_t at = round / 2 % whole.length;
        const char byte = damage[round / 2 / whole.length];
        char *damaged = arena_copy(&arena, whole.data, whole.length);
        damaged[at] = byte;
        for (size_t record = 0; record < BATCH_RECORDS; record++) {
            const bool is_damaged = record == round % 2 * 9;
            records[record] =
                !is_damaged    ? padded_copy(record % 7 == 6 ? turned : whole, SLICE("}"))
                : byte == '\0' ? padded_copy((Slice){whole.data, at}, slice_skip(whole, at))
                               : padded_copy((Slice){damaged, whole.length}, SLICE("\"}"));
        }
        Decoded all;
        json_format.decoder->decode(together, &arena, records, BATCH_RECORDS, &all);
        check_against_single(single, &arena, records, &all);
        free_records(records, BATCH_RECORDS);
        arena_reset(&arena);
    }
    json_format.decoder->close(together);
    json_format.decoder->close(single);
    arena_free(&arena);
    arena_free(&plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_agree_with_single_records),
        cmocka_unit_test(no_damage_passes_in_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
