#include "app/parser/parser_task.h"

#include "app/parser/line_trial.h"
#include "app/parser/parser_job.h"
#include "app/parser/pattern_table.h"
#include "app/topics/topic_tasks.h"

#define MOST_LINES 1000
#define DEFAULT_TOPIC "logs"

static Slice slice_of_json(const json_t *string) {
    return (Slice){json_string_value(string), json_string_length(string)};
}

/* Gives NULL for a string that is absent or empty. */
static bool read_text(const json_t *string, const char *what, const char **text, Error *error) {
    *text = json_string_length(string) == 0 ? NULL : json_string_value(string);
    return *text == NULL || strlen(*text) == json_string_length(string) ||
           error_set(error, ERROR_SQL, "%s cannot hold a NUL character", what);
}

static bool read_member(const json_t *request, const char *key, const char **text, Error *error) {
    return read_text(json_object_get(request, key), key, text, error);
}

static bool read_lines(Arena *arena, const json_t *given, SampleRecords *lines, Error *error) {
    if (json_array_size(given) == 0 || json_array_size(given) > MOST_LINES) {
        return error_set(error, ERROR_SQL, "there must be from 1 to %d lines", MOST_LINES);
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        const Slice line = slice_of_json(json_array_get(given, i));
        ARENA_PUSH(arena, lines, arena_slice_padded(arena, line, RECORD_PADDING_BYTES));
    }
    return true;
}

static bool infer_by_rule(Arena *arena, const SampleRecords *lines, InferRule rule,
                          InferredTable *table, Error *error) {
    SamplePart part = {.messages = {lines->items, lines->count, lines->count}};
    const Sample sample = {.parts = {&part, 1, 1}, .is_messages = true};
    InferredTable inferred;
    if (!infer_table(arena, &sample, rule, &inferred, error)) {
        error->code = ERROR_SQL;
        return false;
    }
    /* The job only copies rows, and a watermark would set aside those without a time. */
    *table = (InferredTable){inferred.row, inferred.options};
    return true;
}

/* A column whose name is left out or empty keeps the one that it has. */
static bool rename_columns(Arena *arena, const json_t *names, InferredTable *table, Error *error) {
    const size_t count = table->row->field_count;
    if (json_array_size(names) > count) {
        return error_set(error, ERROR_SQL, "there are %zu names, but the lines have %zu columns",
                         json_array_size(names), count);
    }
    Field *columns = arena_copy(arena, table->row->fields, count * sizeof(Field));
    json_t *taken = json_object();
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < count; i++) {
        const char *name = NULL;
        succeeded = read_text(json_array_get(names, i), "a column's name", &name, error);
        columns[i].name = name != NULL ? name : columns[i].name;
        if (succeeded && json_object_get(taken, columns[i].name) != NULL) {
            succeeded =
                error_set(error, ERROR_SQL, "two columns are named \"%s\"", columns[i].name);
        }
        json_object_set_new(taken, columns[i].name, json_true());
    }
    json_decref(taken);
    table->row = type_row(arena, columns, count);
    return succeeded;
}

static bool make_table(Arena *arena, const json_t *request, const SampleRecords *lines,
                       InferredTable *table, Error *error) {
    const Slice rule = slice_of_json(json_object_get(request, "rule"));
    if (slice_equal(rule, SLICE("regex"))) {
        const char *pattern = NULL;
        TRY(read_member(request, "pattern", &pattern, error));
        return pattern_table_infer(arena, pattern != NULL ? pattern : "", lines, table, error);
    }
    if (slice_equal(rule, SLICE("delimiter"))) {
        const char *delimiter = NULL;
        return read_member(request, "delimiter", &delimiter, error) &&
               infer_by_rule(arena, lines, (InferRule){INFER_DELIMITED, delimiter}, table, error) &&
               rename_columns(arena, json_object_get(request, "columns"), table, error);
    }
    TRY(slice_equal(rule, SLICE("json")) ||
        error_set(error, ERROR_SQL, "the rule must be regex, delimiter or json"));
    return infer_by_rule(arena, lines, (InferRule){INFER_JSON}, table, error);
}

static json_t *describe_columns(Arena *arena, const Type *row) {
    json_t *columns = json_array();
    for (size_t i = 0; i < row->field_count; i++) {
        json_array_append_new(columns, json_pack("{s:s, s:s}", "name", row->fields[i].name, "type",
                                                 type_text(arena, row->fields[i].type)));
    }
    return columns;
}

static bool answer(Arena *arena, const json_t *request, Buffer *sql, json_t **reply, Error *error) {
    SampleRecords lines = {0};
    InferredTable table;
    LineTrial trial;
    TRY(read_lines(arena, json_object_get(request, "lines"), &lines, error));
    TRY(make_table(arena, request, &lines, &table, error));
    TRY(line_trial_run(arena, &table, &lines, &trial, error));

    ParserJob job = {topics_task_access(arena, request), .table = &table,
                     .is_changelog = trial.format->is_changelog};
    if (job.access.written.servers[0] == '\0') {
        job.access.written.servers = "${KAFKA_BOOTSTRAP}";
    }
    TRY(read_member(request, "topic", &job.topic, error) &&
        read_member(request, "output_topic", &job.output_topic, error));
    job.topic = job.topic != NULL ? job.topic : DEFAULT_TOPIC;

    json_t *results = NULL;
    TRY(parser_job_write(arena, job, sql, error) &&
        line_trial_describe(arena, &trial, table.row, &results, error));
    *reply = json_pack("{s:s, s:o, s:o}", "sql", buffer_string(sql), "columns",
                       describe_columns(arena, table.row), "results", results);
    return true;
}

bool parser_task(const json_t *request, json_t **reply, Error *error) {
    Arena arena = {0};
    Buffer sql = {0};
    const bool succeeded = answer(&arena, request, &sql, reply, error);
    buffer_free(&sql);
    arena_free(&arena);
    return succeeded;
}
