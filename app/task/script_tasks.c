/* The short tasks that take a script. */
#include "app/commands.h"
#include "app/job_options.h"
#include "app/state/edit_preview.h"
#include "app/task/served_advice.h"
#include "app/task/task.h"
#include "runtime/base/files.h"
#include "runtime/base/secrets.h"
#include "runtime/exec/sink_node.h"
#include "runtime/metrics/report.h"

#include <unistd.h>

static Arguments arguments_of_order(Arena *arena, const json_t *order) {
    const char *fresh_flag = json_text_at(order, "fresh_flag");
    return (Arguments){
        .script_path = "job",
        .name = json_text_at(order, "name"),
        .settings = properties_of_json(arena, json_object_get(order, "settings")),
        .variables = properties_of_json(arena, json_object_get(order, "variables")),
        .state_folder = json_text_at(order, "state_folder"),
        .savepoint_path = json_text_at(order, "savepoint"),
        .is_fresh =
            json_flag_at(order, "is_fresh") || (fresh_flag != NULL && file_exists(fresh_flag)),
        .allows_state_loss = json_flag_at(order, "allows_state_loss"),
    };
}

/* Relative paths start in the first folder. */
static bool confine(Task *task, Error *error) {
    task->confinement.hides_s3_login = settings_hold_s3_login(&task->arguments.settings);
    Folders *folders = &task->confinement.data_folders;
    size_t index = 0;
    json_t *folder = NULL;
    json_array_foreach(json_object_get(task->order, "data_folders"), index, folder) {
        ARENA_PUSH(task->arena, folders, json_string_value(folder));
    }
    json_t *address = NULL;
    json_array_foreach(json_object_get(task->order, "listen_addresses"), index, address) {
        ARENA_PUSH(task->arena, &task->confinement.listen_addresses, json_string_value(address));
    }
    const char *start = folders->count > 0 ? folders->items[0] : "/";
    return chdir(start) == 0 || error_errno(error, "cannot enter the data folder %s", start);
}

static void register_passwords(const Task *task) {
    const PropertyList *settings = &task->arguments.settings;
    for (size_t i = 0; i < task->cleared.passwords.count; i++) {
        secrets_register(slice_of(task->cleared.passwords.items[i]));
    }
    for (size_t i = 0; i < settings->count; i++) {
        secrets_register(password_find(settings->items[i].key, settings->items[i].value));
    }
    for (size_t i = 0; i < task->arguments.variables.count; i++) {
        const Property *variable = &task->arguments.variables.items[i];
        secrets_register(password_find_in_variable(variable->key, variable->value));
    }
}

bool task_compile(Task *task, ScriptInput input, Error *error) {
    const json_t *sql = json_object_get(task->order, "sql");
    task->arguments = arguments_of_order(task->arena, task->order);
    input.text = (Slice){json_string_value(sql), json_string_length(sql)};
    input.settings = task->arguments.settings;
    input.variables = task->arguments.variables;
    input.result_style = "json";
    input.folder = json_text_at(task->order, "plugin_folder");
    input.confinement = &task->confinement;
    task->cleared = passwords_take_out(task->arena, input.text, &input.variables);
    register_passwords(task);
    return confine(task, error) && script_compile(task->arena, &input, &task->script, error);
}

static json_t *columns_of(Arena *arena, const Type *row) {
    json_t *columns = json_array();
    for (size_t i = 0; i < row->field_count; i++) {
        json_array_append_new(columns,
                              json_pack("{so so}", "name", json_text(row->fields[i].name), "type",
                                        json_text(type_text(arena, row->fields[i].type))));
    }
    return columns;
}

bool task_validate(Task *task, Error *error) {
    const bool is_valid = task_compile(task, (ScriptInput){.wants_outline = true}, error);
    const Script *script = &task->script;
    json_t *tables = json_array();
    for (size_t i = 0; i < script->outline.count; i++) {
        const DeclaredTable *table = &script->outline.items[i];
        json_array_append_new(tables, json_pack("{so ss so}", "name", json_text(table->name),
                                                "kind", table->is_view ? "view" : "table",
                                                "columns", columns_of(task->arena, table->row)));
    }
    Buffer explanation = {0};
    for (size_t i = 0; is_valid && i < script->jobs.count; i++) {
        buffer_append_text(&explanation, i == 0 ? "" : "\n");
        script_explain(script->jobs.items[i].graph, &explanation);
        script_explain_sides(&script->jobs.items[i], &explanation);
    }
    task->reply = json_pack("{so so}", "tables", tables, "explanation",
                            json_bytes(buffer_slice(&explanation)));
    buffer_free(&explanation);
    return is_valid;
}

static bool check_edit(Task *task, size_t index, const JobOptions *options, Error *error) {
    EditPreview preview = {0};
    bool succeeded = options->number == 0 || options->is_passed_over ||
                     edit_preview_make(task->arena, &task->script, index, options, &preview, error);
    if (succeeded && preview.is_refused) {
        /* The list may be longer than an error's message. */
        json_object_set_new(task->reply, "explanation", served_advice(buffer_slice(&preview.text)));
        succeeded =
            error_set(error, ERROR_STATE, "this version would lose some of the job's state");
    }
    buffer_free(&preview.text);
    return succeeded;
}

static bool check_edits(Task *task, Error *error) {
    JobOptions *options = NULL;
    bool succeeded =
        job_options_choose_all(task->arena, &task->arguments, &task->script, &options, error);
    for (size_t i = 0; i < task->script.jobs.count; i++) {
        succeeded = succeeded && check_edit(task, i, &options[i], error);
        job_options_close(&options[i]);
    }
    return succeeded;
}

static json_t *report_before_running(Arena *arena, const Graph *graph) {
    const JobOptions options = {.name = ""};
    Job *job = job_create(graph, &options);
    const JobStatus status = job_status(job, arena);
    json_t *report = report_make(&status);
    job_destroy(job);
    return report;
}

/* The most that any of the script's jobs asks for, or 0 if none says. */
static json_int_t most_asked(const Script *script, const char *key, size_t offset) {
    int64_t most = 0;
    for (size_t i = 0; i < script->jobs.count; i++) {
        const Settings *settings = script->jobs.items[i].graph->settings;
        if (property_find(&settings->given, key) != NULL) {
            most = MAX(most, *(const int64_t *)((const char *)settings + offset));
        }
    }
    return most;
}

bool task_prepare(Task *task, Error *error) {
    const Script *script = &task->script;
    TRY(task_compile(task, (ScriptInput){0}, error));
    const Graph *last = NULL;
    for (size_t i = 0; i < script->jobs.count; i++) {
        last = script->jobs.items[i].number != 0 ? script->jobs.items[i].graph : last;
    }
    if (last == NULL) {
        error_set(error, ERROR_SQL, "the script has no INSERT, so there is nothing to run");
        return error_hint(error, "Declare a table for the result, and add INSERT INTO it.");
    }
    task->reply = json_pack(
        "{ss so so sI sI}", "sql", task->cleared.text, "variables",
        properties_as_json(&task->cleared.variables), "report",
        report_before_running(task->arena, last), "workers",
        most_asked(script, "parallelism.default", offsetof(Settings, worker_count)), "memory_limit",
        most_asked(script, "memory.limit", offsetof(Settings, memory_limit_bytes)));
    return check_edits(task, error);
}

static const Type *printed_row(const Graph *graph) {
    size_t id = 0;
    while (!node_is_sink(graph->nodes.items[id]) ||
           graph_follows_rejects(graph, graph->nodes.items[id])) {
        id++;
    }
    return graph->nodes.items[id]->table->row;
}

bool task_preview(Task *task, Error *error) {
    const ScriptInput input = {.is_preview = true,
                               .previewed_table = json_text_at(task->order, "view")};
    TRY(task_compile(task, input, error));
    const Type *row = printed_row(task->script.jobs.items[0].graph);
    task_send(json_pack("{so}", "columns", columns_of(task->arena, row)));
    /* The query prints its changes as messages. */
    dup2(MESSAGE_DESCRIPTOR, STDOUT_FILENO);
    return command_run(task->arena, &task->arguments, &task->script, error);
}

bool task_savepoint(Task *task, Error *error) {
    TRY(task_compile(task, (ScriptInput){0}, error));
    Arguments *arguments = &task->arguments;
    ARENA_PUSH(task->arena, &arguments->operands, arguments->script_path);
    ARENA_PUSH(task->arena, &arguments->operands, json_text_at(task->order, "target"));
    return command_savepoint(task->arena, arguments, &task->script, error);
}
