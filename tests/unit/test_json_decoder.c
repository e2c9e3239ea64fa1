/* The JSON decoder against jansson, on generated records and on damaged ones. */
#include "runtime/text/json_syntax.h"
#include "tests/unit/format_testing.h"

#include <jansson.h>

#define BATCH_RECORDS 50

static const char *const names[] = {"text",
                                    "row",
                                    "list",
                                    "map",
                                    "é",
                                    "",
                                    "a name that is longer than sixteen bytes",
                                    "a name that is longer than sixteen bytes, and than a lead"};

typedef struct Generator {
    uint64_t seed;
    bool is_tidy; /* No white space and few keys, so that leads often match. */
    Buffer text;
} Generator;

static void put_space(Generator *generator) {
    static const char *const spaces[] = {"", "", "", " ", "  ", "\t", "\r\n"};
    buffer_append_text(&generator->text, generator->is_tidy ? "" : PICK(&generator->seed, spaces));
}

static void put_string(Generator *generator) {
    static const char *const pieces[] = {
        "a",
        "\\\"",
        "\\\\",
        "\\/",
        "\\n",
        "\\b\\f\\r\\t",
        "\\u0041",
        "\\u00E9",
        "\\u4e2d\\uFFFF",
        "中",
        "🚀",
        "\\ud83d\\uDE80",
        "},",
        "12",
        "a long stretch of text, which crosses from one word of marks to the next"};
    buffer_append_char(&generator->text, '"');
    for (size_t left = random_below(&generator->seed, 4); left > 0; left--) {
        buffer_append_text(&generator->text, PICK(&generator->seed, pieces));
    }
    buffer_append_char(&generator->text, '"');
}

static void put_key(Generator *generator) {
    const size_t choice = random_below(&generator->seed, generator->is_tidy ? 4 : 11);
    put_space(generator);
    if (choice < COUNT_OF(names)) {
        buffer_printf(&generator->text, "\"%s\"", names[choice]);
    } else if (choice == COUNT_OF(names)) {
        buffer_append_text(&generator->text, "\"t\\u0065xt\"");
    } else {
        put_string(generator);
    }
    put_space(generator);
    buffer_append_char(&generator->text, ':');
}

static void put_value(Generator *generator, int depth);

static void put_items(Generator *generator, bool is_object, int depth) {
    buffer_append_char(&generator->text, is_object ? '{' : '[');
    for (size_t left = random_below(&generator->seed, 5); left > 0; left--) {
        if (is_object) {
            put_key(generator);
        }
        put_value(generator, depth - 1);
        buffer_append_text(&generator->text, left > 1 ? "," : "");
    }
    put_space(generator);
    buffer_append_char(&generator->text, is_object ? '}' : ']');
}

static void put_value(Generator *generator, int depth) {
    static const char *const tokens[] = {
        "null", "true", "false",  "0",    "-0",
        "17",   "-1.5", "0.25e3", "1E-2", "1234567890123456789012"};
    const size_t choice = random_below(&generator->seed, depth > 0 ? 5 : 2);
    put_space(generator);
    if (choice == 0) {
        buffer_append_text(&generator->text, PICK(&generator->seed, tokens));
    } else if (choice == 1) {
        put_string(generator);
    } else {
        put_items(generator, choice != 2, depth);
    }
    put_space(generator);
}

/* What a cut takes off stays in the padding, where a careless decoder would find it. */
static Slice random_record(Generator *generator) {
    static const char damage[] = "\"\\{}[],: 0-+.eEunt/\x80\xe4\xff\t";
    Buffer *text = &generator->text;
    text->length = 0;
    put_items(generator, true, 3);
    const size_t at = 1 + random_below(&generator->seed, text->length - 1);
    switch (random_below(&generator->seed, 6)) {
    case 0:
        return padded_copy((Slice){text->data, at}, slice_skip(buffer_slice(text), at));
    case 1:
        text->data[at] = damage[random_below(&generator->seed, strlen(damage))];
        break;
    case 2:
        memmove(text->data + at, text->data + at + 1, --text->length - at);
        break;
    default:
        break;
    }
    return padded_copy(buffer_slice(text), SLICE("}],\"text\":\"\\"));
}

static json_t *parse_with_jansson(Slice text, json_error_t *error) {
    return json_loadb(text.data, text.length,
                      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY, error);
}

/* What jansson refuses and Flink takes. jansson stops there, so it says nothing about the rest. */
static bool is_known_difference(const json_error_t *error) {
    return strstr(error->text, "control character") != NULL ||
           strstr(error->text, "unexpected newline") != NULL ||
           strstr(error->text, "invalid Unicode '") != NULL ||
           json_error_code(error) == json_error_null_byte_in_key ||
           json_error_code(error) == json_error_numeric_overflow;
}

static void check_value(json_t *expected, const Vector *vector, size_t row);

static void check_text(json_t *expected, Slice text) {
    if (json_is_string(expected)) {
        assert_true(
            slice_equal(text, (Slice){json_string_value(expected), json_string_length(expected)}));
        return;
    }
    json_error_t error;
    json_t *again = parse_with_jansson(text, &error);
    assert_true(json_equal(expected, again));
    json_decref(again);
}

static void check_list(json_t *expected, const Vector *vector, ListRange list) {
    const bool is_map = vector->type->kind == TYPE_MAP;
    assert_int_equal(list.length, is_map ? json_object_size(expected) : json_array_size(expected));
    for (size_t i = 0; i < list.length; i++) {
        const Slice key = is_map ? vector->children[0].strings[list.start + i] : SLICE("");
        check_value(is_map ? json_object_getn(expected, key.data, key.length)
                           : json_array_get(expected, i),
                    &vector->children[is_map], list.start + i);
    }
}

/* Errors are ignored, so a value of the wrong shape is NULL. */
static void check_value(json_t *expected, const Vector *vector, size_t row) {
    const Type *type = vector->type;
    const json_type shape = type->kind == TYPE_ARRAY ? JSON_ARRAY : JSON_OBJECT;
    const bool is_null = expected == NULL || json_is_null(expected) ||
                         (type_is_nested(type) && json_typeof(expected) != shape);
    assert_int_equal(vector_is_null(vector, row), is_null);
    if (type->kind == TYPE_ROW) {
        for (size_t i = 0; i < type->field_count; i++) {
            check_value(json_object_get(expected, type->fields[i].name), &vector->children[i], row);
        }
    } else if (!is_null && type_is_nested(type)) {
        check_list(expected, vector, vector->lists[row]);
    } else if (!is_null) {
        check_text(expected, vector->strings[row]);
    }
}

static const Type *nested_row(Arena *arena, int depth) {
    const Type *inner = depth == 0 ? &type_string : nested_row(arena, depth - 1);
    const Field fields[] = {{names[0], &type_string},
                            {names[1], inner},
                            {names[2], type_array(arena, inner)},
                            {names[3], type_map(arena, &type_string, inner)},
                            {names[4], &type_string},
                            {names[7], &type_string}};
    return type_row(arena, fields, COUNT_OF(fields));
}

/* Returns how many records both refuse. */
static size_t check_batch(const Slice *records, const Batch *batch, const Type *row_type) {
    const Vector rows = {.type = row_type, .children = batch->columns};
    size_t row = 0;
    size_t refused_count = 0;
    for (size_t record = 0; record < BATCH_RECORDS; record++) {
        const bool has_row = row < batch->row_count && origin_record(&batch->origin, row) == record;
        json_error_t error;
        json_t *expected = parse_with_jansson(records[record], &error);
        if (has_row != (expected != NULL) && (expected != NULL || !is_known_difference(&error))) {
            fail_msg("jansson says \"%s\" of %.*s", error.text, SLICE_SHOWN(records[record]));
        }
        if (expected != NULL) {
            check_value(expected, &rows, row);
        }
        json_decref(expected);
        row += has_row;
        refused_count += !has_row;
    }
    assert_int_equal(row, batch->row_count);
    return refused_count;
}

static void agrees_with_jansson(void **state) {
    Arena plan = {0};
    Arena arena = {0};
    const void *config =
        format_config(&plan, &json_format, (const char *[]){"ignore-parse-errors", "true", NULL});
    const Type *declared = nested_row(&plan, 2);
    const Type *wanted[] = {declared, nested_row(&plan, 0), type_row(&plan, NULL, 0)};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        void *decoder = json_format.decoder->open(&json_format, config, declared, wanted[i]);
        size_t refused_count = 0;
        for (uint64_t round = 0; round < 400; round++) {
            Generator generator = {.seed = round * 3 + i, .is_tidy = round % 2 == 0};
            Slice records[BATCH_RECORDS];
            for (size_t record = 0; record < BATCH_RECORDS; record++) {
                records[record] = random_record(&generator);
            }
            Decoded decoded;
            arena_reset(&arena);
            json_format.decoder->decode(decoder, &arena, records, BATCH_RECORDS, &decoded);
            refused_count += check_batch(records, &decoded.batch, wanted[i]);
            free_records(records, BATCH_RECORDS);
            buffer_free(&generator.text);
        }
        assert_in_range(refused_count, 400 * BATCH_RECORDS / 5, 400 * BATCH_RECORDS / 2);
        json_format.decoder->close(decoder);
    }
    arena_free(&arena);
    arena_free(&plan);
}

static void bad_records_leave_no_trace(void **state) {
    const char *texts[] = {
        "{\"id\":1,\"r\":{\"xs\":[1]}}",
        "{\"id\":2,\"r\":{\"xs\":[2,2.5]}}",
        "[{\"id\":3},{\"id\":3,\"r\":{]",
        "  ",
        "\xef\xbb\xbf[{\"id\":4},{\"id\":5,\"r\":{\"xs\":[5]}}]",
        "[{\"id\":6},{\"id\":\"x\"}]",
    };
    Arena arena = {0};
    const Type *inner = type_row(&arena, &(Field){"xs", type_array(&arena, &type_int)}, 1);
    const Type *row = type_row(&arena, (Field[]){{"id", &type_int}, {"r", inner}}, 2);
    Slice records[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        records[i] = padded_copy(slice_of(texts[i]), SLICE("}"));
    }
    const void *config = format_config(&arena, &json_format, (const char *[]){NULL});
    void *decoder = json_format.decoder->open(&json_format, config, row, row);
    Decoded decoded;
    json_format.decoder->decode(decoder, &arena, records, COUNT_OF(texts), &decoded);

    assert_int_equal(decoded.batch.row_count, 3);
    assert_memory_equal(decoded.batch.columns[0].ints, ((int64_t[]){1, 4, 5}), 3 * sizeof(int64_t));
    assert_memory_equal(decoded.batch.origin.record_of_row, ((uint32_t[]){0, 4, 4}),
                        3 * sizeof(uint32_t));
    const Vector *lists = &decoded.batch.columns[1].children[0];
    assert_true(vector_is_null(lists, 1));
    assert_int_equal(lists->children[0].ints[lists->lists[2].start], 5);
    assert_int_equal(decoded.bad.count, 3);
    assert_string_equal(decoded.bad.items[0].field, "r.xs[]");
    assert_null(decoded.bad.items[1].field);
    assert_int_equal(decoded.bad.items[2].record, 5);

    json_format.decoder->decode(decoder, &arena, records, 1, &decoded);
    assert_null(decoded.batch.columns[0].nulls);
    assert_null(decoded.batch.origin.record_of_row);
    json_format.decoder->close(decoder);
    free_records(records, COUNT_OF(texts));
    arena_free(&arena);
}

static Slice nested_arrays(size_t depth) {
    Buffer text = {0};
    buffer_append_text(&text, "{\"deep\":");
    for (size_t i = 0; i < depth * 2; i++) {
        buffer_append_char(&text, i < depth ? '[' : ']');
    }
    buffer_append_char(&text, '}');
    const Slice record = padded_copy(buffer_slice(&text), SLICE("]"));
    buffer_free(&text);
    return record;
}

static void nesting_is_limited(void **state) {
    Arena arena = {0};
    const Slice records[] = {nested_arrays(JSON_MOST_DEPTH - 1), nested_arrays(JSON_MOST_DEPTH),
                             nested_arrays(1000000)};
    const Type *row = type_row(&arena, &(Field){"id", &type_int}, 1);
    const void *config = format_config(&arena, &json_format, (const char *[]){NULL});
    void *decoder = json_format.decoder->open(&json_format, config, row, row);
    Decoded decoded;
    json_format.decoder->decode(decoder, &arena, records, COUNT_OF(records), &decoded);
    assert_int_equal(decoded.batch.row_count, 1);
    assert_int_equal(decoded.bad.count, 2);
    assert_non_null(strstr(decoded.bad.items[0].reason, "levels of nesting"));
    json_format.decoder->close(decoder);
    free_records(records, COUNT_OF(records));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_jansson),
        cmocka_unit_test(bad_records_leave_no_trace),
        cmocka_unit_test(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
