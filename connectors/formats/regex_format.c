#include "connectors/formats/formats.h"
#include "connectors/formats/lines.h"
#include "connectors/formats/regex.h"
#include "runtime/base/suggest.h"

#define LAST_YEAR 9999

static bool read_names(Arena *arena, const char *pattern, RegexNames *names, Error *error) {
    Regex *regex = NULL;
    TRY(regex_pattern_compile(arena, pattern, &regex, error));
    *names = regex_pattern_names(arena, regex);
    regex_release(regex);
    return true;
}

static bool check_pattern(const Property *property, Error *error) {
    Arena arena = {0};
    RegexNames names;
    const bool is_sound = read_names(&arena, property->value, &names, error);
    arena_free(&arena);
    if (!is_sound) {
        error->position = property->position;
    }
    return is_sound;
}

static const Option regex_options[] = {
    {.name = "pattern",
     .type = OPTION_STRING,
     .required = true,
     .offset = offsetof(RegexConfig, pattern),
     .check = check_pattern,
     .help = "A regular expression that matches a whole record, with a group (?<name>...) for each "
             "column; or the name of a ready one, nginx or syslog."},
    {.name = "year",
     .type = OPTION_INTEGER,
     .offset = offsetof(RegexConfig, year),
     .minimum = 1,
     .help = "The year of times that have none, such as Jan 31 23:59:59. Without it, the latest in "
             "which the time is at most a week ahead of the clock."},
    {.name = "ignore-parse-errors",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(RegexConfig, ignores_parse_errors),
     .default_value = "false",
     .help = "Whether to skip records that do not match, and read groups that do not fit their "
             "type as NULL. Both are counted."},
    {0},
};

static bool refuse_groupless(const char *column, const RegexNames *names, Error *error) {
    error_set(error, ERROR_SQL, "'regex.pattern' has no group for the column \"%s\"", column);
    Suggestion suggestion = {.typed = column};
    Buffer list = {0};
    for (size_t i = 0; i < names->count; i++) {
        suggestion_offer(&suggestion, names->items[i]);
        buffer_printf(&list, "%s%s", i == 0 ? "" : ", ", names->items[i]);
    }
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "Its groups are: %s.", buffer_string(&list));
    }
    buffer_free(&list);
    return false;
}

static bool check_columns(const Type *row, const RegexNames *names, Error *error) {
    for (size_t i = 0; i < row->field_count; i++) {
        const Field *column = &row->fields[i];
        if (type_is_nested(column->type)) {
            error_set(error, ERROR_SQL, "the regex format cannot hold the %s column \"%s\"",
                      type_kind_name(column->type->kind), column->name);
            return error_hint(error, "Read the group as STRING, and take it apart in a computed "
                                     "column, with SPLIT or STR_TO_MAP.");
        }
        TRY(regex_names_hold(names, column->name) || refuse_groupless(column->name, names, error));
    }
    return true;
}

static bool regex_check(const void *untyped_config, const Type *row, Error *error) {
    const RegexConfig *config = untyped_config;
    if (config->year > LAST_YEAR) {
        return error_set(error, ERROR_SQL, "'regex.year' must be at most %d", LAST_YEAR);
    }
    Arena arena = {0};
    RegexNames names;
    const bool fits =
        read_names(&arena, config->pattern, &names, error) && check_columns(row, &names, error);
    arena_free(&arena);
    return fits;
}

static void regex_frame(const void *config, Framing *framing) {
    lines_frame(framing, false);
}

static void regex_take_settings(void *untyped_config, const Settings *settings) {
    RegexConfig *config = untyped_config;
    config->zone = settings->time_zone;
}

const Format regex_format = {
    .name = "regex",
    .help = "Text, such as a log, with one record per message or line. The named groups of a "
            "regular expression are the columns. It can only be read.",
    .options = regex_options,
    .config_size = sizeof(RegexConfig),
    .check = regex_check,
    .frame = regex_frame,
    .is_line_based = true,
    .decoder = &regex_decoder_type,
    .take_settings = regex_take_settings,
};
