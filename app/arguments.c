#include "app/arguments.h"

#include "runtime/base/secrets.h"
#include "runtime/base/suggest.h"

#include <getopt.h>

#define AT(field) offsetof(Arguments, field)
#define OF_SCRIPTS (FLAGS_RUN | FLAGS_STATE)
#define OF_TOPICS (FLAGS_INFER | FLAGS_TAIL)
/* What getopt gives for the first of the flags. */
#define FIRST_FLAG_CODE 256

typedef enum FlagKind {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char *, which is not empty */
    FLAG_TEXTS,    /* TextList */
    FLAG_PAIR,     /* PropertyList */
    FLAG_STYLE,    /* const char * */
    FLAG_INDEX,    /* int64_t, from 0 */
    FLAG_COUNT,    /* int64_t, from 1 */
    FLAG_SIZE,     /* int64_t, in bytes */
    FLAG_DURATION, /* int64_t, in milliseconds */
} FlagKind;

typedef struct Flag {
    const char *name;
    const char *value_name;
    FlagKind kind;
    size_t offset;
    unsigned groups;
    const char *help;
} Flag;

/* The first is the only short one. */
static const Flag flags[] = {
    {"-D", "KEY=VALUE", FLAG_PAIR, AT(settings), OF_SCRIPTS | FLAGS_SERVE,
     "a setting, unless the script has a SET for it"},
    {"--var", "NAME=VALUE", FLAG_PAIR, AT(variables),
     OF_SCRIPTS | OF_TOPICS | FLAGS_SERVE | FLAGS_SUBMIT,
     "the value of ${NAME}, which wins over the environment"},
    {"--format", "FORMAT", FLAG_STYLE, AT(result_style), OF_SCRIPTS | FLAGS_LIST | FLAGS_TAIL,
     "table (the default), json, or for a query csv"},
    {"--state-dir", "DIR", FLAG_TEXT, AT(state_folder), OF_SCRIPTS,
     "where state is kept (by default .weir/NAME)"},
    {"--fresh", "", FLAG_SWITCH, AT(is_fresh), FLAGS_RUN | FLAGS_START,
     "discard the job's state and start over; output may repeat"},
    {"--from-savepoint", "DIR", FLAG_TEXT, AT(savepoint_path), FLAGS_RUN | FLAGS_START,
     "start from a savepoint, unless the job has done so already"},
    {"--allow-state-loss", "", FLAG_SWITCH, AT(allows_state_loss), FLAGS_RUN | FLAGS_START,
     "go on although an edit drops state, or starts some empty"},
    {"--dump", "", FLAG_SWITCH, AT(wants_dump), FLAGS_STATE,
     "have `weir state` print every entry, as a line of JSON"},
    {"--operator", "N", FLAG_COUNT, AT(operator_number), FLAGS_STATE, "the same, for one operator"},

    {"--jobs", "DIR", FLAG_TEXT, AT(jobs_folder), FLAGS_SERVE,
     "where the jobs, their state and the tokens are kept"},
    {"--listen", "HOST:PORT", FLAG_TEXT, AT(listen_address), FLAGS_RUN | FLAGS_SERVE,
     "where to answer HTTP; a port alone is on loopback"},
    {"--data-dir", "DIR", FLAG_TEXTS, AT(data_folders), FLAGS_SERVE,
     "a folder whose files jobs may read and write; repeatable"},
    {"--job-listen", "HOST:PORT", FLAG_TEXTS, AT(job_addresses), FLAGS_SERVE,
     "an address on which a job may listen; repeatable"},
    {"--plugin-dir", "DIR", FLAG_TEXT, AT(plugin_folder), FLAGS_SERVE,
     "the folder from which jobs may load plug-ins"},
    {"--memory", "SIZE", FLAG_SIZE, AT(memory_bytes), FLAGS_SERVE,
     "what all jobs share (by default 3/4 of the machine's)"},
    {"--review-interval", "TIME", FLAG_DURATION, AT(review_interval_ms), FLAGS_SERVE,
     "how often workers and memory are shared out anew (30s)"},
    {"--tls-cert", "FILE", FLAG_TEXT, AT(certificate_path), FLAGS_SERVE,
     "answer HTTPS, with this chain of PEM certificates"},
    {"--tls-key", "FILE", FLAG_TEXT, AT(key_path), FLAGS_SERVE, "the key of that certificate"},

    {"--server", "URL", FLAG_TEXT, AT(server_url), FLAGS_CLIENT,
     "by default WEIR_SERVER, or http://127.0.0.1:8081"},
    {"--token-file", "FILE", FLAG_TEXT, AT(token_path), FLAGS_CLIENT,
     "holds the server's token, in place of WEIR_TOKEN"},
    {"--ca-file", "FILE", FLAG_TEXT, AT(authority_path), FLAGS_CLIENT,
     "the PEM certificates that vouch for the server"},
    {"--name", "NAME", FLAG_TEXT, AT(name), FLAGS_SUBMIT | FLAGS_INFER,
     "by default that of the file or the topic"},
    {"--update", "", FLAG_SWITCH, AT(updates), FLAGS_SUBMIT,
     "make it the next version of the job of this name"},
    {"--follow", "", FLAG_SWITCH, AT(follows), FLAGS_LOGS, "keep printing as lines come"},

    {"--bootstrap-servers", "HOST:PORT", FLAG_TEXT, AT(servers), OF_TOPICS | FLAGS_SERVE,
     "the Kafka cluster whose topics are read"},
    {"--property", "KEY=VALUE", FLAG_PAIR, AT(properties), OF_TOPICS | FLAGS_SERVE,
     "as a table's 'properties.KEY'; it may hold ${NAME}"},
    {"--topic", "NAME", FLAG_TEXT, AT(topic), OF_TOPICS, "the topic"},
    {"--since", "WHEN", FLAG_TEXT, AT(since), FLAGS_TAIL,
     "start at `earliest`, `latest`, an age such as 10min, or a time"},
    {"--offset", "N", FLAG_INDEX, AT(offset), FLAGS_TAIL, "start at this offset"},
    {"--partition", "N", FLAG_INDEX, AT(partition), FLAGS_TAIL, "read only this partition"},
    {"--grep", "REGEX", FLAG_TEXT, AT(grep), FLAGS_TAIL,
     "show only records whose key or value has a match"},
    {"--limit", "N", FLAG_COUNT, AT(limit), OF_TOPICS, "the most records"},
    {"--no-follow", "", FLAG_SWITCH, AT(no_follow), FLAGS_TAIL, "stop at the topic's present end"},

    {"--help", "", FLAG_SWITCH, AT(wants_help)},
    {"--version", "", FLAG_SWITCH, AT(wants_version)},
};

_Static_assert(COUNT_OF(flags) <= 64, "Arguments.given_flags has a bit for each");

static bool add_pair(Arena *arena, const Property *given, PropertyList *list, Error *error) {
    char *equals = strchr(given->value, '=');
    if (equals == NULL || equals == given->value) {
        return error_set(error, ERROR_SQL, "%s takes NAME=VALUE", given->key);
    }
    const char *key = arena_string(arena, (Slice){given->value, (size_t)(equals - given->value)});
    ARENA_PUSH(arena, list, (Property){.key = key, .value = arena_strdup(arena, equals + 1)});
    /* Any user of the machine can read the arguments, for as long as the process lives. */
    if (password_find_in_variable(key, equals + 1).length > 0) {
        memset(equals + 1, '*', strlen(equals + 1));
    }
    return true;
}

static bool set_style(const Property *given, const char **field, Error *error) {
    static const char *const styles[] = {"table", "json", "csv", NULL};
    int style = 0;
    TRY(option_parse(&(Option){.type = OPTION_CHOICE, .choices = styles}, given, &style, error));
    *field = styles[style];
    return true;
}

static bool set_flag(Arena *arena, size_t index, Arguments *arguments, Error *error) {
    static const Option numbers[] = {
        [FLAG_INDEX] = {.type = OPTION_INTEGER},
        [FLAG_COUNT] = {.type = OPTION_INTEGER, .minimum = 1},
        [FLAG_SIZE] = {.type = OPTION_SIZE, .minimum = 1},
        [FLAG_DURATION] = {.type = OPTION_DURATION, .minimum = 1},
    };
    const Flag *flag = &flags[index];
    const Property given = {flag->name, optarg};
    void *field = (char *)arguments + flag->offset;
    arguments->given_flags |= UINT64_C(1) << index;
    if (flag->kind == FLAG_SWITCH) {
        *(bool *)field = true;
        return true;
    }
    TRY(optarg[0] != '\0' || error_set(error, ERROR_SQL, "%s is empty", flag->name));
    switch (flag->kind) {
    case FLAG_TEXT:
        *(const char **)field = optarg;
        return true;
    case FLAG_TEXTS:
        ARENA_PUSH(arena, (TextList *)field, optarg);
        return true;
    case FLAG_PAIR:
        return add_pair(arena, &given, field, error);
    case FLAG_STYLE:
        return set_style(&given, field, error);
    default:
        return option_parse(&numbers[flag->kind], &given, field, error);
    }
}

static bool refuse_flag(Arena *arena, const char *word, Error *error) {
    /* What follows an equals sign may be a secret. */
    Suggestion suggestion = {.typed = arena_string(arena, (Slice){word, strcspn(word, "=")})};
    for (size_t i = 1; i < COUNT_OF(flags); i++) {
        suggestion_offer(&suggestion, flags[i].name);
    }
    error_set(error, ERROR_SQL, "unknown option %s", suggestion.typed);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir COMMAND --help` lists the options.");
    }
    return false;
}

static void take_word(Arena *arena, const char *word, Arguments *arguments) {
    if (arguments->command == NULL) {
        arguments->command = word;
        return;
    }
    ARENA_PUSH(arena, &arguments->operands, word);
    arguments->script_path = arguments->operands.items[0];
}

static bool take_code(Arena *arena, int code, const char *word, Arguments *arguments,
                      Error *error) {
    switch (code) {
    case 'D':
        return set_flag(arena, 0, arguments, error);
    case 'h':
        arguments->wants_help = true;
        return true;
    case 1:
        take_word(arena, optarg, arguments);
        return true;
    case ':':
        return error_set(error, ERROR_SQL, "%s needs a value", word);
    case '?':
        return refuse_flag(arena, word, error);
    default:
        return set_flag(arena, (size_t)(code - FIRST_FLAG_CODE), arguments, error);
    }
}

bool arguments_parse(Arena *arena, int count, char **words, Arguments *arguments, Error *error) {
    *arguments = (Arguments){.result_style = "table", .offset = -1, .partition = -1};
    struct option long_flags[COUNT_OF(flags)] = {0};
    for (size_t i = 1; i < COUNT_OF(flags); i++) {
        long_flags[i - 1] =
            (struct option){flags[i].name + strlen("--"), flags[i].kind != FLAG_SWITCH, NULL,
                            FIRST_FLAG_CODE + (int)i};
    }
    for (int at = optind, code = 0;
         (code = getopt_long(count, words, "-:D:h", long_flags, NULL)) != -1; at = optind) {
        TRY(take_code(arena, code, words[at], arguments, error));
    }
    for (int at = optind; at < count; at++) {
        take_word(arena, words[at], arguments);
    }
    return true;
}

bool arguments_check_flags(const Arguments *arguments, unsigned groups, Error *error) {
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if ((arguments->given_flags >> i & 1) && (flags[i].groups & groups) == 0) {
            error_set(error, ERROR_SQL, "`weir %s` does not take %s", arguments->command,
                      flags[i].name);
            return error_hint(error, "`weir %s --help` lists its options.", arguments->command);
        }
    }
    return true;
}

void arguments_describe_flags(unsigned groups, Buffer *text) {
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if ((flag->groups & groups) != 0) {
            buffer_printf(text, "  %s %-*s %s\n", flag->name, 29 - (int)strlen(flag->name),
                          flag->value_name, flag->help);
        }
    }
}
