/* What each format writes, it frames and reads back, however the file arrives in pieces. */
#include "runtime/text/utf8.h"
#include "runtime/types/decimal.h"
#include "runtime/types/number_text.h"
#include "tests/unit/format_testing.h"

#define ROWS 20
#define MOST_ELEMENTS 3
#define MOST_RECORDS 400

typedef struct Trial {
    uint64_t seed;
    Arena arena;
    const Format *format;
    const void *config;
    const Type *row;
} Trial;

static const Type *random_scalar_type(Trial *trial) {
    Arena *arena = &trial->arena;
    const Type *types[] = {
        &type_boolean,
        &type_tinyint,
        &type_smallint,
        &type_int,
        &type_bigint,
        &type_float,
        &type_double,
        &type_string,
        &type_string,
        &type_bytes,
        &type_date,
        &type_time,
        &type_timestamp,
        &type_timestamp_ltz,
        type_new(arena, TYPE_TIMESTAMP, 9, 0),
        type_new(arena, TYPE_DECIMAL, 38, 10),
        type_new(arena, TYPE_DECIMAL, 5, 2),
    };
    return PICK(&trial->seed, types);
}

static const Type *random_row_type(Trial *trial, int depth);

static const Type *random_field_type(Trial *trial, int depth) {
    const size_t choice = random_below(&trial->seed, depth > 0 ? 6 : 1);
    if (choice < 3) {
        return random_scalar_type(trial);
    }
    const Type *inner = random_field_type(trial, depth - 1);
    const Type *nested[] = {type_array(&trial->arena, inner), random_row_type(trial, depth - 1),
                            type_map(&trial->arena, &type_string, inner)};
    return nested[choice - 3];
}

static const Type *random_row_type(Trial *trial, int depth) {
    Field fields[6];
    const size_t count = 2 + random_below(&trial->seed, COUNT_OF(fields) - 1);
    for (size_t i = 0; i < count; i++) {
        const Slice stem = random_text(&trial->arena, &trial->seed);
        fields[i] = (Field){arena_printf(&trial->arena, "%zu%.*s", i, SLICE_SHOWN(stem)),
                            random_field_type(trial, depth)};
    }
    return type_row(&trial->arena, fields, count);
}

static void fill_scalar(Trial *trial, Vector *vector, size_t row) {
    const Type *type = vector->type;
    const int64_t bits = (int64_t)random_next(&trial->seed) >> random_below(&trial->seed, 64);
    if (type_is_timestamp(type)) {
        vector_set_timestamp(vector, row, (Timestamp){bits % (700000 * MILLIS_PER_DAY), 123400});
    } else if (type->kind == TYPE_DATE) {
        vector->ints[row] = bits % 700000;
    } else if (type->kind == TYPE_TIME) {
        vector->ints[row] = floor_modulo(bits, 86400) * MILLIS_PER_SECOND;
    } else if (type->kind == TYPE_DECIMAL) {
        vector->wides[row] = (Int128)bits * bits / -7 % decimal_powers[type->precision];
    } else if (type_is_floating(type)) {
        const double value = (double)bits / (double)random_below(&trial->seed, 20);
        vector->doubles[row] = type->kind == TYPE_FLOAT ? (float)value : value;
    } else if (type_is_integer(type)) {
        vector->ints[row] = bits % type_integer_max(type->kind);
    } else if (type->kind == TYPE_BOOLEAN) {
        vector->bools[row] = bits & 1;
    } else {
        vector->strings[row] = random_text(&trial->arena, &trial->seed);
    }
}

static void fill_value(Trial *trial, Vector *vector, size_t row);

/* Each row's elements have places of their own. */
static void fill_list(Trial *trial, Vector *vector, size_t row) {
    static const char keys[MOST_ELEMENTS] = "\"k\n";
    const bool is_map = vector->type->kind == TYPE_MAP;
    const ListRange list = {row * MOST_ELEMENTS, random_below(&trial->seed, MOST_ELEMENTS + 1)};
    vector->lists[row] = list;
    for (size_t i = 0; i < list.length; i++) {
        if (is_map) {
            vector->children[0].nulls[list.start + i] = 0;
            vector->children[0].strings[list.start + i] = (Slice){keys, i};
        }
        fill_value(trial, &vector->children[is_map], list.start + i);
    }
}

static void fill_value(Trial *trial, Vector *vector, size_t row) {
    const Layout layout = type_layout(vector->type);
    /* CSV cannot tell a NULL array from an array of one NULL. */
    const bool may_be_null = trial->format == &json_format || layout != LAYOUT_LIST;
    if (may_be_null && trial->format != &raw_format && random_below(&trial->seed, 5) == 0) {
        return;
    }
    vector->nulls[row] = 0;
    if (layout == LAYOUT_ROW) {
        for (size_t i = 0; i < vector->type->field_count; i++) {
            fill_value(trial, &vector->children[i], row);
        }
    } else if (layout == LAYOUT_LIST) {
        fill_list(trial, vector, row);
    } else {
        fill_scalar(trial, vector, row);
    }
}

static Vector empty_vector(Arena *arena, const Type *type, size_t row_count) {
    Vector vector = vector_all_null(arena, type, row_count);
    for (size_t i = 0; i < type->field_count; i++) {
        vector.children[i] = empty_vector(arena, type->fields[i].type,
                                          row_count * (type->kind == TYPE_ROW ? 1 : MOST_ELEMENTS));
    }
    return vector;
}

static Batch random_batch(Trial *trial) {
    const Batch batch = {ROWS, trial->row->field_count,
                         empty_vector(&trial->arena, trial->row, ROWS).children};
    for (size_t i = 0; i < batch.column_count * ROWS; i++) {
        fill_value(trial, &batch.columns[i / ROWS], i % ROWS);
    }
    return batch;
}

static Buffer encode(const Trial *trial, const Batch *batch, const char *terminator, size_t *ends) {
    Error error = {0};
    Buffer file = {0};
    ASSERT_OK(trial->format->check(trial->config, trial->row, &error));
    void *encoder =
        trial->format->encoder->open(trial->format, trial->config, trial->row, terminator);
    ASSERT_OK(trial->format->encoder->encode(encoder, batch, &file, ends, &error));
    trial->format->encoder->close(encoder);
    return file;
}

/* Shows the framer at most `step` more bytes at a time, and returns the number of records. */
static size_t frame_in_pieces(Trial *trial, Slice file, size_t step, Slice *records) {
    size_t count = 0;
    for (size_t start = 0, end = 0; start < file.length;) {
        end += 1 + random_below(&trial->seed, step);
        end = MIN(end, file.length);
        Framing framing = {
            .bytes = padded_copy((Slice){file.data + start, end - start}, SLICE("\"\n")),
            .is_file_start = start == 0,
            .is_file_end = end == file.length,
            .records = records + count,
            .most_records = 1 + random_below(&trial->seed, 5),
        };
        trial->format->frame(trial->config, &framing);
        for (size_t i = 0; i < framing.record_count; i++, count++) {
            records[count] = padded_copy(records[count], SLICE("\",\\"));
        }
        start += framing.consumed_bytes;
        free_records(&framing.bytes, 1);
    }
    return count;
}

static Decoded decode(Trial *trial, const Type *wanted, const Slice *records, size_t count) {
    Decoded decoded;
    void *decoder = trial->format->decoder->open(trial->format, trial->config, trial->row, wanted);
    trial->format->decoder->decode(decoder, &trial->arena, records, count, &decoded);
    trial->format->decoder->close(decoder);
    return decoded;
}

/* Reads the columns from `first` on. */
static void check_read_back(Trial *trial, const Batch *batch, const Slice *records, size_t first) {
    const Type *wanted =
        type_row(&trial->arena, trial->row->fields + first, batch->column_count - first);
    const Decoded decoded = decode(trial, wanted, records, ROWS);
    if (decoded.bad.count > 0) {
        fail_msg("%s", decoded.bad.items[0].reason);
    }
    assert_int_equal(decoded.batch.row_count, ROWS);
    for (size_t i = 0; i < wanted->field_count * ROWS; i++) {
        if (vector_compare(&batch->columns[first + i / ROWS], i % ROWS,
                           &decoded.batch.columns[i / ROWS], i % ROWS) != 0) {
            fail_msg("column %zu of %.*s", first + i / ROWS, SLICE_SHOWN(records[i % ROWS]));
        }
    }
}

static void check_reasons(const Decoded *decoded) {
    for (size_t i = 0; i < decoded->bad.count; i++) {
        const Slice reason = slice_of(decoded->bad.items[i].reason);
        assert_int_equal(utf8_valid_length(reason), reason.length);
    }
}

/* Damages every other record. The rest must give their rows as before. */
static void check_damage_stays_local(Trial *trial, const Batch *batch, Slice *records) {
    for (size_t record = 0; record < ROWS; record += 2) {
        const size_t at = random_below(&trial->seed, records[record].length);
        ((char *)records[record].data)[at] = (char)random_below(&trial->seed, 0x88);
    }
    const Decoded decoded = decode(trial, trial->row, records, ROWS);
    check_reasons(&decoded);
    size_t intact_count = 0;
    for (size_t row = 0; row < decoded.batch.row_count; row++) {
        const size_t record = origin_record(&decoded.batch.origin, row);
        intact_count += record % 2;
        for (size_t i = 0; record % 2 == 1 && i < batch->column_count; i++) {
            assert_int_equal(
                vector_compare(&batch->columns[i], record, &decoded.batch.columns[i], row), 0);
        }
    }
    assert_int_equal(intact_count, ROWS / 2);
}

static void check_file_round_trip(Trial *trial) {
    static const char *const line_ends[] = {"\n", "\r\n"};
    const Batch batch = random_batch(trial);
    size_t ends[ROWS];
    Buffer file = encode(trial, &batch, PICK(&trial->seed, line_ends), ends);
    assert_int_equal(ends[ROWS - 1], file.length);
    Slice records[MOST_RECORDS];
    assert_int_equal(frame_in_pieces(trial, buffer_slice(&file), 500, records), ROWS);
    check_read_back(trial, &batch, records, 0);
    check_read_back(trial, &batch, records, 1 + random_below(&trial->seed, batch.column_count));
    check_damage_stays_local(trial, &batch, records);
    free_records(records, ROWS);
    buffer_free(&file);
    arena_free(&trial->arena);
}

static void json_reads_what_it_writes(void **state) {
    static const char *const options[][5] = {
        {"fail-on-missing-field", "true"},
        {"timestamp-format.standard", "ISO-8601", "encode.ignore-null-fields", "true"},
    };
    for (uint64_t round = 0; round < 400; round++) {
        Trial trial = {.seed = round, .format = &json_format};
        trial.config = format_config(&trial.arena, trial.format, PICK(&trial.seed, options));
        trial.row = random_row_type(&trial, 2);
        check_file_round_trip(&trial);
    }
}

static const char *const csv_dialects[][9] = {
    {"null-literal", "NULL"},
    {"null-literal", "NULL", "field-delimiter", "\\t", "allow-comments", "true"},
    {"null-literal", "NULL", "field-delimiter", "§", "array-element-delimiter", "<>"},
    {"null-literal", "\\N", "field-delimiter", "|", "quote-character", "'", "escape-character",
     "!"},
    {"null-literal", "NULL", "escape-character", "\\"},
};

static void csv_reads_what_it_writes(void **state) {
    for (uint64_t round = 0; round < 1000; round++) {
        Trial trial = {.seed = round, .format = &csv_format};
        trial.config = format_config(&trial.arena, trial.format, PICK(&trial.seed, csv_dialects));
        const Field fields[] = {{"a", random_scalar_type(&trial)},
                                {"b", type_array(&trial.arena, &type_timestamp)},
                                {"c", random_row_type(&trial, 0)},
                                {"d", random_scalar_type(&trial)}};
        trial.row = type_row(&trial.arena, fields, COUNT_OF(fields));
        check_file_round_trip(&trial);
    }
}

/* Stray quotes and escapes must not make the result depend on where a read happened to end. */
static void csv_frames_any_text_the_same_in_any_pieces(void **state) {
    static const char *const pieces[] = {"\"", "\"", "'",  ",", ",", "|", "§", "\t",  "\n",
                                         "\n", "\r", "\\", "!", "#", " ", "a", "\xff"};
    for (uint64_t round = 0; round < 2000; round++) {
        Trial trial = {.seed = round, .format = &csv_format};
        trial.config = format_config(&trial.arena, trial.format, PICK(&trial.seed, csv_dialects));
        trial.row = type_row(&trial.arena, (Field[]){{"a", &type_string}, {"b", &type_int}}, 2);
        Buffer file = {0};
        for (size_t i = 0; i < 100; i++) {
            buffer_append_text(&file, PICK(&trial.seed, pieces));
        }
        Slice whole[MOST_RECORDS];
        Slice records[MOST_RECORDS];
        const size_t count = frame_in_pieces(&trial, buffer_slice(&file), MIB, whole);
        assert_int_equal(frame_in_pieces(&trial, buffer_slice(&file), 3, records), count);
        for (size_t i = 0; i < count; i++) {
            assert_true(slice_equal(whole[i], records[i]));
        }
        const Decoded decoded = decode(&trial, trial.row, records, count);
        assert_true(decoded.batch.row_count + decoded.bad.count <= count);
        check_reasons(&decoded);
        free_records(whole, count);
        free_records(records, count);
        buffer_free(&file);
        arena_free(&trial.arena);
    }
}

static void raw_reads_what_it_writes(void **state) {
    static const char *const options[][5] = {
        {NULL}, {"endianness", "little-endian", "charset", "UTF-16LE"}, {"charset", "GB18030"}};
    const Type *types[] = {&type_boolean, &type_tinyint, &type_smallint, &type_int,  &type_bigint,
                           &type_float,   &type_double,  &type_string,   &type_bytes};
    for (uint64_t round = 0; round < 200; round++) {
        Trial trial = {.seed = round, .format = &raw_format};
        trial.config = format_config(&trial.arena, trial.format, PICK(&trial.seed, options));
        trial.row = type_row(&trial.arena, &(Field){"value", PICK(&trial.seed, types)}, 1);
        const Batch batch = random_batch(&trial);
        size_t ends[ROWS];
        Buffer messages = encode(&trial, &batch, "", ends);
        Slice records[ROWS];
        for (size_t row = 0, start = 0; row < ROWS; start = ends[row++]) {
            records[row] =
                padded_copy((Slice){messages.data + start, ends[row] - start}, SLICE("\x80"));
        }
        check_read_back(&trial, &batch, records, 0);
        free_records(records, ROWS);
        buffer_free(&messages);
        arena_free(&trial.arena);
    }
}

static void check_number(Arena *arena, const Type *type, Slice text) {
    const void *config = format_config(arena, &csv_format, (const char *[]){NULL});
    const Type *row = type_row(arena, &(Field){"x", type}, 1);
    void *decoder = csv_format.decoder->open(&csv_format, config, row, row);
    const Slice record = padded_copy(text, SLICE("1."));
    Decoded decoded;
    csv_format.decoder->decode(decoder, arena, &record, 1, &decoded);
    Vector expected = vector_new(arena, type, 1);
    const bool is_number = type->kind == TYPE_DOUBLE
                               ? double_parse(text, expected.doubles)
                               : decimal_parse(text, type->precision, type->scale, expected.wides);
    assert_int_equal(decoded.batch.row_count, is_number);
    if (is_number) {
        assert_memory_equal(decoded.batch.columns[0].values, expected.values,
                            layout_width(type_layout(type)));
    }
    free_records(&record, 1);
    csv_format.decoder->close(decoder);
}

static void short_numbers_are_read_as_by_the_full_parsers(void **state) {
    static const char characters[] = "000011223344556677889999..-e";
    Arena arena = {0};
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        char text[18];
        const size_t length = 1 + random_below(&seed, sizeof(text));
        for (size_t at = 0; at < length; at++) {
            text[at] = characters[random_below(&seed, strlen(characters))];
        }
        if (round % 3 == 0) {
            text[0] = '-';
        }
        const int precision = 1 + (int)random_below(&seed, DECIMAL_MAX_PRECISION);
        const Type decimal = {.kind = TYPE_DECIMAL,
                              .precision = precision,
                              .scale = (int)random_below(&seed, (size_t)precision + 1)};
        check_number(&arena, &type_double, (Slice){text, length});
        check_number(&arena, &decimal, (Slice){text, length});
        arena_reset(&arena);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_reads_what_it_writes),
        cmocka_unit_test(csv_reads_what_it_writes),
        cmocka_unit_test(csv_frames_any_text_the_same_in_any_pieces),
        cmocka_unit_test(short_numbers_are_read_as_by_the_full_parsers),
        cmocka_unit_test(raw_reads_what_it_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
