#include "app/commands.h"
#include "app/error_report.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/process_memory.h"
#include "runtime/base/suggest.h"
#include "runtime/base/thread.h"

#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

typedef enum Operand {
    OPERAND_OTHER,
    OPERAND_SCRIPT,
    OPERAND_SCRIPT_OR_FOLDER,
    OPERAND_SCRIPT_TEXT, /* Which a server compiles. */
} Operand;

typedef struct Command {
    const char *name;
    const char *usage; /* What follows the name. */
    const char *help;  /* NULL if it is not for people. */
    unsigned flag_groups;
    size_t most_operands;
    Operand operand; /* What the first is. */
    CommandFunction *execute;
} Command;

static const Command commands[] = {
    {"run", "JOB.sql", "run a script, or resume it where it stopped", FLAGS_RUN, 1, OPERAND_SCRIPT,
     command_run},
    {"explain", "JOB.sql", "show its plan and its state, without running it", FLAGS_RUN, 1,
     OPERAND_SCRIPT, command_explain},
    {"savepoint", "JOB DIR", "save a running or stopped job's state in a new folder",
     FLAGS_STATE | FLAGS_CLIENT, 2, OPERAND_SCRIPT_OR_FOLDER, command_savepoint},
    {"state", "JOB", "list a job's operators, sizes and offsets", FLAGS_STATE, 1,
     OPERAND_SCRIPT_OR_FOLDER, command_state},
    {"serve", "--jobs DIR", "run many jobs, with REST calls and a web console", FLAGS_SERVE,
     .execute = command_serve},
    {"submit", "JOB.sql", "hand a script to that server, and print its id",
     FLAGS_CLIENT | FLAGS_SUBMIT | FLAGS_START, 1, OPERAND_SCRIPT_TEXT, command_submit},
    {"list", "", "list the server's jobs, with their health", FLAGS_CLIENT | FLAGS_LIST,
     .execute = command_list},
    {"logs", "JOB", "print what a served job has printed", FLAGS_CLIENT | FLAGS_LOGS, 1,
     .execute = command_logs},
    {"stop", "JOB", "stop a served job after a last checkpoint", FLAGS_CLIENT, 1,
     .execute = command_stop},
    {"start", "JOB", "run a served job again", FLAGS_CLIENT | FLAGS_START, 1,
     .execute = command_start},
    {"delete", "JOB", "remove a served job, with its state", FLAGS_CLIENT, 1,
     .execute = command_delete},
    {"task", "", .most_operands = 1, .execute = command_task},
    {"infer", "[FILE]", "print CREATE TABLE for a file, or for a topic", FLAGS_INFER, 1,
     .execute = command_infer},
    {"tail", "", "show a topic's records, and follow it", FLAGS_TAIL, .execute = command_tail},
    {"schema", "check OLD NEW", "list the breaking changes between two Thrift IDL files",
     .most_operands = 3, .execute = command_schema},
    {"reference", "", "list the settings, connectors, formats and functions",
     .execute = command_reference},
};

static void describe_commands(Buffer *text) {
    buffer_append_text(text, "weir runs Apache Flink SQL jobs.\n\nUsage:\n");
    for (const Command *command = commands; command < commands + COUNT_OF(commands); command++) {
        if (command->help != NULL) {
            buffer_printf(text, "  weir %s %-*s %s\n", command->name,
                          19 - (int)strlen(command->name), command->usage, command->help);
        }
    }
    buffer_append_text(
        text, "\nJOB is a SQL file, a state folder or a savepoint; on a server, a name or an id.\n"
              "`weir COMMAND --help` lists a command's options, and --version shows the version.\n"
              "SIGINT and SIGTERM stop a job after a last checkpoint.\n"
              "Exit status: 0 done or stopped, 1 the job failed, 2 the SQL or the command line is "
              "wrong.\n");
}

/* `command` is NULL for all of them. */
static void show_help(const Command *command, FILE *stream) {
    Buffer text = {0};
    if (command == NULL || command->help == NULL) {
        describe_commands(&text);
    } else {
        buffer_printf(&text, "weir %s %s: %s\n%s", command->name, command->usage, command->help,
                      command->flag_groups == 0 ? "" : "\nOptions:\n");
        arguments_describe_flags(command->flag_groups, &text);
    }
    fputs(buffer_string(&text), stream);
    buffer_free(&text);
}

static bool find_command(const char *name, const Command **command, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].name, name) == 0) {
            *command = &commands[i];
            return true;
        }
        suggestion_offer(&suggestion, commands[i].name);
    }
    error_set(error, ERROR_SQL, "unknown command \"%s\"", name);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir run JOB.sql` runs a script, and `weir --help` says more.");
    }
    return false;
}

static void mention_oddities(const Script *script) {
    if (script->ignored.count > 0) {
        Buffer keys = {0};
        for (size_t i = 0; i < script->ignored.count; i++) {
            buffer_printf(&keys, "%s%s", i == 0 ? "" : ", ", script->ignored.items[i].key);
        }
        log_notice("note: these of Flink's keys have no effect in weir: %s", buffer_string(&keys));
        buffer_free(&keys);
    }
    if (script->jobs.count == 0) {
        log_notice("note: the script has no INSERT and no query, so there is nothing to run");
    }
}

static bool read_script(const Arguments *arguments, Buffer *text, Error *error) {
    if (arguments->script_path == NULL) {
        return error_set(error, ERROR_SQL, "`weir %s` needs a SQL file", arguments->command);
    }
    if (!file_read_past(arguments->script_path, SCRIPT_MOST_BYTES, text, error)) {
        error->code = ERROR_SQL;
        return false;
    }
    return true;
}

static bool compile_script(Arena *arena, const Arguments *arguments, const Buffer *text,
                           Script *script, Error *error) {
    const ScriptInput input = {buffer_slice(text), arguments->settings, arguments->variables,
                               arguments->result_style,
                               dirname(arena_strdup(arena, arguments->script_path))};
    TRY(script_compile(arena, &input, script, error));
    mention_oddities(script);
    return true;
}

static bool has_script(const Command *command, const char *path) {
    struct stat status;
    return command->operand == OPERAND_SCRIPT || command->operand == OPERAND_SCRIPT_TEXT ||
           (command->operand == OPERAND_SCRIPT_OR_FOLDER && path != NULL &&
            stat(path, &status) == 0 && !S_ISDIR(status.st_mode));
}

/* Without a flag of the client's, that is so if it names nothing on this machine. */
static bool names_served_job(const Arguments *arguments) {
    const char *job = arguments->script_path;
    return arguments->server_url != NULL || arguments->token_path != NULL ||
           (job != NULL && getenv("WEIR_TOKEN") != NULL && !file_exists(job) &&
            strstr(job, ":/") == NULL);
}

static bool check_operands(const Command *command, const TextList *operands, Error *error) {
    if (operands->count <= command->most_operands) {
        return true;
    }
    if (command->operand == OPERAND_SCRIPT) {
        return error_set(error, ERROR_SQL, "weir takes one SQL file, and got %s and %s",
                         operands->items[0], operands->items[1]);
    }
    error_set(error, ERROR_SQL, "`weir %s` has no use for %s", command->name,
              operands->items[command->most_operands]);
    return error_hint(error, "Write `weir %s %s`.", command->name, command->usage);
}

static bool execute(Arena *arena, const Arguments *arguments, Buffer *text, Script *script,
                    Error *error) {
    const Command *command = NULL;
    TRY(arguments->command == NULL || find_command(arguments->command, &command, error));
    if (arguments->wants_version) {
        puts("weir " WEIR_VERSION);
        return true;
    }
    if (arguments->wants_help || command == NULL) {
        show_help(command, arguments->wants_help ? stdout : stderr);
        return arguments->wants_help || error_set(error, ERROR_SQL, "no command was given");
    }
    TRY(arguments_check_flags(arguments, command->flag_groups, error) &&
        check_operands(command, &arguments->operands, error));
    if (command->execute == command_savepoint && names_served_job(arguments)) {
        return command_served_savepoint(arena, arguments, NULL, error);
    }
    if (!has_script(command, arguments->script_path)) {
        return command->execute(arena, arguments, NULL, error);
    }
    TRY(read_script(arguments, text, error));
    script->input.text = buffer_slice(text);
    TRY(command->operand == OPERAND_SCRIPT_TEXT ||
        compile_script(arena, arguments, text, script, error));
    return command->execute(arena, arguments, script, error);
}

/* `error` is the first of the script's, if that has any. Returns the exit status. */
static int report_errors(const Error *error, const Script *script, const char *path, Slice text) {
    const int status = error_report(error, path, text);
    for (size_t i = 1; i < script->errors.count; i++) {
        log_notice("%s", "");
        error_report(&script->errors.items[i], path, text);
    }
    if (script->errors.count > 1) {
        log_notice("\n%zu errors%s", script->errors.count,
                   script->errors.count < SCRIPT_MOST_ERRORS ? "" : ", and there may be more");
    }
    return status;
}

int main(int argc, char **argv) {
    /* mimalloc gives freed memory back to the system within milliseconds, so each of librdkafka's
     * large buffers would be faulted in afresh. */
    process_memory_keep_freed(1000);
    /* A closed pipe or socket is an error to report, and so is a file that is too large. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    Arena arena = {0};
    Arguments arguments = {0};
    Buffer text = {0};
    Script script = {0};
    Error error = {0};
    const bool succeeded = arguments_parse(&arena, argc, argv, &arguments, &error) &&
                           execute(&arena, &arguments, &text, &script, &error);
    const int status =
        succeeded ? 0 : report_errors(&error, &script, arguments.script_path, buffer_slice(&text));
    if (thread_any_is_left()) {
        /* That thread may be stuck in a write to standard output. */
        if (ftrylockfile(stdout) == 0) {
            fflush(stdout);
        }
        quick_exit(status);
    }
    buffer_free(&text);
    arena_free(&arena);
    return status;
}
