#include "app/parser/parser_job.h"

#include "app/infer/ddl.h"

#define TOPIC_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MOST_TOPIC_LENGTH 249

static const Field dead_letter_columns[] = {
    {"split", &type_string},  {"offset", &type_bigint}, {"field", &type_string},
    {"reason", &type_string}, {"record", &type_string}, {"rejected_at", &type_timestamp_ltz},
};

static bool check_topic(const char *name, Error *error) {
    const size_t length = strlen(name);
    if (strspn(name, TOPIC_CHARACTERS) == length && length <= MOST_TOPIC_LENGTH &&
        strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
        return true;
    }
    error_set(error, ERROR_SQL, "Kafka allows no topic named \"%s\"", name);
    return error_hint(error, "A name has up to %d letters, digits, dots, underscores and dashes.",
                      MOST_TOPIC_LENGTH);
}

static void write_source(Arena *arena, const ParserJob *job, Buffer *sql) {
    Buffer new_variables = {0};
    const PropertyList options =
        topic_access_options(arena, &job->access, job->topic, &new_variables);
    if (new_variables.length > 0) {
        buffer_printf(sql, "-- Secrets are left to variables. Set %s.\n",
                      buffer_string(&new_variables));
    }
    buffer_free(&new_variables);
    buffer_append_text(sql,
                       "\n-- Each message is one record. Widen any type for which the sample was "
                       "too narrow.\n");
    InferredTable table = {job->table->row};
    for (size_t i = 0; i < job->table->options.count; i++) {
        const Property option = job->table->options.items[i];
        ARENA_PUSH(arena, &table.options,
                   (Property){option.key, ddl_literal_value(arena, option.value)});
    }
    ddl_write(sql, "log_lines", &table, &options);
}

static void write_sink(Arena *arena, const ParserJob *job, const char *name, const char *topic,
                       const Type *row, const char *format, Buffer *sql) {
    Buffer new_variables = {0};
    const PropertyList for_reading =
        topic_access_options(arena, &job->access, topic, &new_variables);
    buffer_free(&new_variables);
    PropertyList options = {0};
    for (size_t i = 0; i < for_reading.count; i++) {
        if (!slice_starts_with(slice_of(for_reading.items[i].key), SLICE("scan."))) {
            ARENA_PUSH(arena, &options, for_reading.items[i]);
        }
    }
    InferredTable table = {row};
    ARENA_PUSH(arena, &table.options, (Property){"format", format});
    ddl_write(sql, name, &table, &options);
}

bool parser_job_write(Arena *arena, ParserJob job, Buffer *sql, Error *error) {
    const char *output =
        job.output_topic != NULL ? job.output_topic : arena_printf(arena, "%s-parsed", job.topic);
    const char *dead_letters = arena_printf(arena, "%s-dead-letters", output);
    TRY(check_topic(job.topic, error) && check_topic(output, error) &&
        check_topic(dead_letters, error));
    if (strcmp(job.topic, output) == 0 || strcmp(job.topic, dead_letters) == 0) {
        error_set(error, ERROR_SQL, "the job would read its own output, in \"%s\"", job.topic);
        return error_hint(error, "Name another output topic.");
    }
    buffer_printf(sql,
                  "-- Parses the topic %s into %s, exactly once.\n"
                  "-- Unless the broker creates topics on demand, first create these:\n"
                  "--   %s\n--   %s\n",
                  job.topic, output, output, dead_letters);
    write_source(arena, &job, sql);

    buffer_append_text(sql, "\n-- The parsed rows, as JSON.\n");
    write_sink(arena, &job, "parsed", output, job.table->row,
               job.is_changelog ? "debezium-json" : "json", sql);

    buffer_append_text(sql,
                       "\n-- A record that cannot be parsed goes here with the reason, and the "
                       "job goes on.\n");
    write_sink(arena, &job, "dead_letters", dead_letters,
               type_row(arena, dead_letter_columns, COUNT_OF(dead_letter_columns)), "json", sql);
    buffer_append_text(sql, "SET 'dead-letter.table' = 'dead_letters';\n"
                            "\n-- Add a WHERE to keep only some rows.\n"
                            "INSERT INTO parsed SELECT * FROM log_lines;\n");
    return true;
}
