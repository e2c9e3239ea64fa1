/* The commands that manage a server's jobs. */
#include "app/client/client.h"
#include "app/commands.h"
#include "app/error_report.h"
#include "app/job_options.h"
#include "app/serve/server_config.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/text/utf8.h"
#include "sql/parse/lexer.h"

#include <unistd.h>

#define POLL_MS 50
#define LOG_POLL_MS 500
#define START_PATIENCE_MS 10000

typedef bool ClientCommand(Client *client, const Arguments *arguments, const Script *script,
                           Error *error);

static bool with_client(ClientCommand *command, Arena *arena, const Arguments *arguments,
                        const Script *script, Error *error) {
    Client client;
    const bool succeeded =
        client_open(arena, arguments, &client, error) && command(&client, arguments, script, error);
    client_close(&client);
    return succeeded;
}

/* Empty if there is none. */
static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_text_at(object, key);
    return text == NULL ? "" : text;
}

static bool print(Slice text, Error *error) {
    return file_write(STDOUT_FILENO, "standard output", text, error);
}

static bool is_starting(const char *state) {
    return strcmp(state, "CREATED") == 0 || strcmp(state, "INITIALIZING") == 0;
}

static bool is_stopping(const char *state) {
    return strcmp(state, "CANCELLING") == 0;
}

/* Or until the patience is over. The job's summary is the last reply then. */
static bool wait_while(Client *client, const char *path, bool (*holds)(const char *state),
                       int64_t patience_ms, Error *error) {
    const int64_t deadline_ms = clock_after(clock_steady_ms(), patience_ms);
    for (;; clock_sleep_ms(POLL_MS)) {
        TRY(client_call(client, "GET", path, NULL, error));
        if (!holds(text_at(client->reply, "state")) || clock_steady_ms() > deadline_ms) {
            return true;
        }
    }
}

static bool await_start(Client *client, const char *path, Error *error) {
    TRY(wait_while(client, path, is_starting, START_PATIENCE_MS, error));
    const json_t *job = client->reply;
    if (strcmp(text_at(job, "state"), "FAILED") == 0) {
        error_set(error, ERROR_DATA, "%s has failed: %s", text_at(job, "name"),
                  text_at(job, "problem"));
        return error_hint(error, "%s", text_at(job, "remedy"));
    }
    log_notice("%s: %s%s%s", text_at(job, "name"), text_at(job, "state"),
               text_at(job, "problem")[0] == '\0' ? "" : ": ", text_at(job, "problem"));
    return true;
}

static json_t *launch_body(const Arguments *arguments) {
    return json_pack("{sb sb so*}", "fresh", arguments->is_fresh, "allowNonRestoredState",
                     arguments->allows_state_loss, "savepointPath",
                     json_text(arguments->savepoint_path));
}

/* The last is left to whoever reports the command's error. */
static bool report_earlier_problems(const Client *client, const char *path, Slice sql) {
    const json_t *problems = json_object_get(client->reply, "problems");
    for (size_t i = 0; i + 1 < json_array_size(problems); i++) {
        Error earlier;
        error_of_problem(json_array_get(problems, i), ERROR_SQL, &earlier);
        error_report(&earlier, path, sql);
        log_notice("%s", "");
    }
    return false;
}

static bool submit(Client *client, const Arguments *arguments, const Script *script, Error *error) {
    const Slice sql = script->input.text;
    TRY(lexer_check_encoding(sql, error));
    const char *name = arguments->name != NULL ? arguments->name
                                               : script_name(client->arena, arguments->script_path);
    const char *path = "/jobs";
    TRY(!arguments->updates || client_find_job(client, name, &path, error));
    const PropertyList variables = variables_for_server(client->arena, arguments);
    json_t *body = launch_body(arguments);
    json_object_update_new(body,
                           json_pack("{so so so}", "sql", json_bytes(sql), "variables",
                                     properties_as_json(&variables), "name", json_text(name)));
    TRY(client_call(client, arguments->updates ? "PUT" : "POST", path, body, error) ||
        report_earlier_problems(client, arguments->script_path, sql));
    const char *id = arena_strdup(client->arena, text_at(client->reply, "jid"));
    return print(slice_of(arena_printf(client->arena, "%s\n", id)), error) &&
           await_start(client, arena_printf(client->arena, "/jobs/%s", id), error);
}

static void write_row(Buffer *text, size_t name_width, const char *const cells[6]) {
    buffer_printf(text, "%-32s  %s%*s  %-12s  %10s  %10s%s%s\n", cells[0], cells[1],
                  (int)(name_width - utf8_length(slice_of(cells[1]))), "", cells[2], cells[3],
                  cells[4], cells[5][0] == '\0' ? "" : "  ", cells[5]);
}

/* A problem may quote a record. */
static const char *on_one_line(Arena *arena, const char *text) {
    char *copy = arena_strdup(arena, text);
    for (char *at = copy; *at != '\0'; at++) {
        *at = (char)((uint8_t)*at < ' ' ? ' ' : *at);
    }
    return copy;
}

static void write_table(Arena *arena, const json_t *jobs, Buffer *text) {
    size_t name_width = strlen("NAME");
    size_t index = 0;
    json_t *job = NULL;
    json_array_foreach(jobs, index, job) {
        name_width = MAX(name_width, utf8_length(slice_of(text_at(job, "name"))));
    }
    write_row(text, name_width,
              (const char *[]){"ID", "NAME", "STATE", "RECORDS/S", "LAG", "PROBLEM"});
    json_array_foreach(jobs, index, job) {
        const json_t *metrics = json_object_get(job, "metrics");
        write_row(text, name_width,
                  (const char *[]){
                      text_at(job, "jid"), text_at(job, "name"), text_at(job, "state"),
                      arena_printf(arena, "%.0f", json_number_at(metrics, "records_per_second")),
                      arena_printf(arena, "%.0f", json_number_at(metrics, "lag")),
                      on_one_line(arena, text_at(job, "problem"))});
    }
}

static bool list(Client *client, const Arguments *arguments, const Script *script, Error *error) {
    TRY(strcmp(arguments->result_style, "csv") != 0 ||
        error_set(error, ERROR_SQL, "`weir list` prints a table or JSON, and no CSV"));
    TRY(client_call(client, "GET", "/jobs/overview", NULL, error));
    Buffer text = {0};
    if (strcmp(arguments->result_style, "json") == 0) {
        json_append(&text, client->reply);
        buffer_append_char(&text, '\n');
    } else {
        write_table(client->arena, json_object_get(client->reply, "jobs"), &text);
    }
    const bool succeeded = print(buffer_slice(&text), error);
    buffer_free(&text);
    return succeeded;
}

static bool stop(Client *client, const Arguments *arguments, const Script *script, Error *error) {
    const char *path = NULL;
    TRY(client_find_job(client, arguments->script_path, &path, error) &&
        client_call(client, "PATCH", path, NULL, error) &&
        wait_while(client, path, is_stopping, TIME_NEVER, error));
    log_notice("%s: %s", text_at(client->reply, "name"), text_at(client->reply, "state"));
    return true;
}

static bool start(Client *client, const Arguments *arguments, const Script *script, Error *error) {
    const char *path = NULL;
    return client_find_job(client, arguments->script_path, &path, error) &&
           client_call(client, "POST", arena_printf(client->arena, "%s/start", path),
                       launch_body(arguments), error) &&
           await_start(client, path, error);
}

static bool delete_job(Client *client, const Arguments *arguments, const Script *script,
                       Error *error) {
    const char *path = NULL;
    return client_find_job(client, arguments->script_path, &path, error) &&
           client_call(client, "DELETE", path, NULL, error);
}

static bool save(Client *client, const Arguments *arguments, const Script *script, Error *error) {
    Arena *arena = client->arena;
    const char *path = NULL;
    const char *parent = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    TRY(client_find_job(client, arguments->script_path, &path, error) &&
        client_call(client, "POST", arena_printf(arena, "%s/savepoints", path),
                    json_pack("{so*}", "target-directory", json_text(parent)), error));
    path = arena_printf(arena, "%s/savepoints/%s", path, text_at(client->reply, "request-id"));
    const json_t *operation = NULL;
    for (; !json_is_object(operation); clock_sleep_ms(POLL_MS)) {
        TRY(client_call(client, "GET", path, NULL, error));
        operation = json_object_get(client->reply, "operation");
    }
    const json_t *cause = json_object_get(operation, "failure-cause");
    TRY(cause == NULL || error_set(error, ERROR_STATE, "%s", text_at(cause, "stack-trace")));
    if (json_text_at(operation, "warning") != NULL) {
        log_warning("%s", json_text_at(operation, "warning"));
    }
    return print(slice_of(arena_printf(arena, "%s\n", text_at(operation, "location"))), error);
}

static bool show_logs(Client *client, const Arguments *arguments, const Script *script,
                      Error *error) {
    const char *job = NULL;
    TRY(client_find_job(client, arguments->script_path, &job, error));
    for (json_int_t place = 0;; place = json_integer_at(client->reply, "next")) {
        char *path = memory_printf("%s/logs?from=%" JSON_INTEGER_FORMAT, job, place);
        const bool is_read = client_call(client, "GET", path, NULL, error);
        free(path);
        const Slice lines = slice_of(text_at(client->reply, "text"));
        TRY(is_read && print(lines, error));
        if (lines.length == 0 && !arguments->follows) {
            return true;
        }
        clock_sleep_ms(lines.length == 0 ? LOG_POLL_MS : 0);
    }
}

#define DEFINE_COMMAND(name, command)                                                         \
    bool name(Arena *arena, const Arguments *arguments, const Script *script, Error *error) { \
        return with_client(command, arena, arguments, script, error);                         \
    }

DEFINE_COMMAND(command_submit, submit)
DEFINE_COMMAND(command_list, list)
DEFINE_COMMAND(command_stop, stop)
DEFINE_COMMAND(command_start, start)
DEFINE_COMMAND(command_delete, delete_job)
DEFINE_COMMAND(command_served_savepoint, save)
DEFINE_COMMAND(command_logs, show_logs)
