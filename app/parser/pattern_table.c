#include "app/parser/pattern_table.h"

#include "app/infer/shape_types.h"
#include "app/parser/line_trial.h"
#include "connectors/formats/log_time.h"
#include "connectors/formats/regex.h"
#include "runtime/base/clock.h"

/* Each line on which a pattern is given up takes a tenth of a second or more. */
#define MOST_HOPELESS_LINES 3

/* What the groups of the ready patterns hold is known, whatever a sample suggests. */
static const Type *type_of_ready_group(const char *name) {
    static const Field typed[] = {
        {"time_local", &type_timestamp_ltz}, {"status", &type_int},
        {"body_bytes_sent", &type_bigint},   {"priority", &type_int},
        {"logged_at", &type_timestamp_ltz},
    };
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        if (strcmp(typed[i].name, name) == 0) {
            return typed[i].type;
        }
    }
    return &type_string;
}

/* NULL unless all are times. */
static const Type *type_of_times(Arena *arena, const SampleRecords *values) {
    const LogClock clock = {time_zone_utc(), .now_ms = clock_wall_ms()};
    bool has_offsets = false;
    int32_t precision = 3;
    for (size_t i = 0; i < values->count; i++) {
        Timestamp time;
        if (!log_time_parse(&clock, values->items[i], false, &time)) {
            return NULL;
        }
        has_offsets |= log_time_has_offset(values->items[i]);
        precision = MAX(precision, time.nanos == 0 ? 3 : time.nanos % 1000 == 0 ? 6 : 9);
    }
    return type_new(arena, has_offsets ? TYPE_TIMESTAMP_LTZ : TYPE_TIMESTAMP, precision, 0);
}

/* The regex format spells the other types as delimited text does. */
static const Type *type_of_fields(Arena *arena, const SampleRecords *values) {
    Shapes shapes = shapes_new(arena);
    Shape *shape = shape_member(&shapes, &shapes.row, NULL, SLICE("group"));
    for (size_t i = 0; i < values->count; i++) {
        shape_add_field(&shapes, shape, values->items[i]);
    }
    const Type *type = shapes_row_type(&shapes, SHAPE_SQL_TIME)->fields[0].type;
    shapes_free(&shapes);
    return type_is_timestamp(type) ? &type_string : type;
}

static const Type *type_of_group(Arena *arena, const Vector *texts, size_t row_count) {
    SampleRecords values = {0};
    for (size_t row = 0; row < row_count; row++) {
        if (!vector_is_null(texts, row) && !regex_stands_for_null(texts->strings[row])) {
            ARENA_PUSH(arena, &values, texts->strings[row]);
        }
    }
    if (values.count == 0) {
        return &type_string;
    }
    const Type *time = type_of_times(arena, &values);
    return time != NULL ? time : type_of_fields(arena, &values);
}

static bool check_effort(Regex *regex, const SampleRecords *lines, Error *error) {
    size_t hopeless_count = 0;
    for (size_t i = 0; i < lines->count; i++) {
        hopeless_count += regex_find(regex, lines->items[i], 0) == MATCH_TOO_HARD;
        if (hopeless_count > MOST_HOPELESS_LINES) {
            error_set(error, ERROR_SQL, "the pattern needs too much backtracking, as on line %zu",
                      i + 1);
            return error_hint(error, "Avoid a repetition inside another, such as (a+)+.");
        }
    }
    return true;
}

static bool find_groups(Arena *arena, const char *pattern, const SampleRecords *lines,
                        RegexNames *names, Error *error) {
    Regex *regex = NULL;
    TRY(regex_pattern_compile(arena, pattern, &regex, error));
    *names = regex_pattern_names(arena, regex);
    const bool is_feasible = check_effort(regex, lines, error);
    regex_release(regex);
    return is_feasible;
}

bool pattern_table_infer(Arena *arena, const char *pattern, const SampleRecords *lines,
                         InferredTable *table, Error *error) {
    RegexNames names;
    TRY(find_groups(arena, pattern, lines, &names, error));
    Field *columns = ARENA_ARRAY(arena, Field, names.count);
    for (size_t i = 0; i < names.count; i++) {
        columns[i] = (Field){names.items[i], &type_string};
    }
    *table = (InferredTable){type_row(arena, columns, names.count)};
    ARENA_PUSH(arena, &table->options, (Property){"format", "regex"});
    ARENA_PUSH(arena, &table->options, (Property){"regex.pattern", pattern});

    LineTrial as_text;
    TRY(line_trial_run(arena, table, lines, &as_text, error));
    const Batch *groups = &as_text.decoded.batch;
    for (size_t i = 0; i < names.count; i++) {
        columns[i].type = regex_ready_pattern(pattern) != NULL
                              ? type_of_ready_group(names.items[i])
                              : type_of_group(arena, &groups->columns[i], groups->row_count);
    }
    table->row = type_row(arena, columns, names.count);
    return true;
}
