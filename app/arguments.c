#include "app/arguments.h"

#include "runtime/base/suggest.h"

#include <getopt.h>

const char arguments_usage[] =
    "weir runs Apache Flink SQL jobs.\n"
    "\n"
    "Usage:\n"
    "  weir run JOB.sql [OPTION]...      run a script, or resume it where it stopped\n"
    "  weir explain JOB.sql [OPTION]...  show its plan and its state, without running it\n"
    "  weir savepoint JOB DIR            save a running or stopped job's state in a new folder\n"
    "  weir state JOB [OPTION]...        list a job's operators, sizes and offsets\n"
    "  weir reference                    list the settings, connectors, formats and functions\n"
    "\n"
    "JOB is a SQL file, a state folder or a savepoint.\n"
    "\n"
    "Options:\n"
    "  -D KEY=VALUE          a setting, unless the script has a SET for it\n"
    "  --var NAME=VALUE      the value of ${NAME}, which wins over the environment\n"
    "  --format FORMAT       how a query prints: table (the default), json or csv\n"
    "  --state-dir DIR       where state is kept (by default .weir/NAME)\n"
    "  --fresh               discard the job's state and start over; output may repeat\n"
    "  --from-savepoint DIR  start from a savepoint, unless the job has done so already\n"
    "  --allow-state-loss    go on although an edit drops state, or starts some empty\n"
    "  --dump                have `weir state` print every entry, as a line of JSON\n"
    "  --operator N          the same, for one operator\n"
    "  --listen HOST:PORT    serve /metrics and /jobs/overview\n"
    "  -h, --help            show this text\n"
    "  --version             show the version\n"
    "\n"
    "SIGINT and SIGTERM stop a job after a last checkpoint.\n"
    "Exit status: 0 done or stopped, 1 the job failed, 2 the SQL or the command line is wrong.\n";

enum {
    FLAG_VAR = 256,
    FLAG_FORMAT,
    FLAG_STATE_DIR,
    FLAG_FRESH,
    FLAG_FROM_SAVEPOINT,
    FLAG_ALLOW_STATE_LOSS,
    FLAG_DUMP,
    FLAG_OPERATOR,
    FLAG_LISTEN,
    FLAG_VERSION
};

static const struct option flags[] = {
    {"var", required_argument, NULL, FLAG_VAR},
    {"format", required_argument, NULL, FLAG_FORMAT},
    {"state-dir", required_argument, NULL, FLAG_STATE_DIR},
    {"fresh", no_argument, NULL, FLAG_FRESH},
    {"from-savepoint", required_argument, NULL, FLAG_FROM_SAVEPOINT},
    {"allow-state-loss", no_argument, NULL, FLAG_ALLOW_STATE_LOSS},
    {"dump", no_argument, NULL, FLAG_DUMP},
    {"operator", required_argument, NULL, FLAG_OPERATOR},
    {"listen", required_argument, NULL, FLAG_LISTEN},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

static bool add_pair(Arena *arena, const char *flag, const char *text, PropertyList *list,
                     Error *error) {
    const char *equals = strchr(text, '=');
    if (equals == NULL || equals == text) {
        return error_set(error, ERROR_SQL, "%s takes NAME=VALUE", flag);
    }
    const char *key = arena_string(arena, (Slice){text, (size_t)(equals - text)});
    ARENA_PUSH(arena, list, (Property){.key = key, .value = equals + 1});
    return true;
}

static bool set_style(const char *text, Arguments *arguments, Error *error) {
    static const char *const styles[] = {"table", "json", "csv", NULL};
    int style = 0;
    TRY(option_parse(&(Option){.type = OPTION_CHOICE, .choices = styles},
                     &(Property){.key = "--format", .value = text}, &style, error));
    arguments->result_style = styles[style];
    return true;
}

static bool refuse_flag(Arena *arena, const char *word, Error *error) {
    /* What follows an equals sign may be a secret. */
    Suggestion suggestion = {.typed = arena_string(arena, (Slice){word, strcspn(word, "=")})};
    for (const struct option *flag = flags; flag->name != NULL; flag++) {
        suggestion_offer(&suggestion, arena_printf(arena, "--%s", flag->name));
    }
    error_set(error, ERROR_SQL, "unknown option %s", suggestion.typed);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir --help` lists the options.");
    }
    return false;
}

static bool take_word(const char *word, Arguments *arguments, Error *error) {
    if (arguments->script_path != NULL && arguments->target_path == NULL &&
        strcmp(arguments->command, "savepoint") == 0) {
        arguments->target_path = word;
        return true;
    }
    if (arguments->script_path != NULL) {
        return error_set(error, ERROR_SQL, "weir takes one SQL file, and got %s and %s",
                         arguments->script_path, word);
    }
    *(arguments->command == NULL ? &arguments->command : &arguments->script_path) = word;
    return true;
}

static bool take_flag(Arena *arena, int flag, const char *word, Arguments *arguments,
                      Error *error) {
    switch (flag) {
    case 'D':
        return add_pair(arena, "-D", optarg, &arguments->settings, error);
    case FLAG_VAR:
        return add_pair(arena, "--var", optarg, &arguments->variables, error);
    case FLAG_FORMAT:
        return set_style(optarg, arguments, error);
    case FLAG_STATE_DIR:
        arguments->state_folder = optarg;
        return optarg[0] != '\0' || error_set(error, ERROR_SQL, "--state-dir is empty");
    case FLAG_LISTEN:
        arguments->listen_address = optarg;
        return true;
    case FLAG_FRESH:
        arguments->is_fresh = true;
        return true;
    case FLAG_FROM_SAVEPOINT:
        arguments->savepoint_path = optarg;
        return optarg[0] != '\0' || error_set(error, ERROR_SQL, "--from-savepoint is empty");
    case FLAG_ALLOW_STATE_LOSS:
        arguments->allows_state_loss = true;
        return true;
    case FLAG_DUMP:
        arguments->wants_dump = true;
        return true;
    case FLAG_OPERATOR:
        return option_parse(&(Option){.type = OPTION_INTEGER, .minimum = 1},
                            &(Property){.key = "--operator", .value = optarg},
                            &arguments->operator_number, error);
    case 'h':
        arguments->wants_help = true;
        return true;
    case FLAG_VERSION:
        arguments->wants_version = true;
        return true;
    case 1:
        return take_word(optarg, arguments, error);
    case ':':
        return error_set(error, ERROR_SQL, "%s needs a value", word);
    default:
        return refuse_flag(arena, word, error);
    }
}

bool arguments_parse(Arena *arena, int count, char **words, Arguments *arguments, Error *error) {
    *arguments = (Arguments){.result_style = "table"};
    for (int at = optind, flag = 0; (flag = getopt_long(count, words, "-:D:h", flags, NULL)) != -1;
         at = optind) {
        TRY(take_flag(arena, flag, words[at], arguments, error));
    }
    for (int at = optind; at < count; at++) {
        TRY(take_word(words[at], arguments, error));
    }
    return true;
}
