/* The ready patterns, and what any value of 'regex.pattern' stands for. */
#include "connectors/formats/regex.h"

#include "connectors/formats/faults.h"
#include "runtime/base/suggest.h"
#include "runtime/text/utf8.h"

/* In these, a dash that stands for no value is left outside its group, so that it gives NULL. */

/* The format "combined". nginx escapes each quote in a value, but not the spaces in a user's name.
 * A client may send anything as its request, which then has no parts. */
#define NGINX_PATTERN                                                   \
    "(?<remote_addr>[^ ]++) [^ ]++ (?:-|(?<remote_user>[^\"]*?)) "      \
    "\\[(?<time_local>[^\\]\\[]++)\\] "                                 \
    "\"(?<request>(?<request_method>[A-Z]++) (?<request_uri>[^ \"]++) " \
    "(?<server_protocol>HTTP/[0-9.]++)|[^\"]*+)\" "                     \
    "(?<status>[0-9]{3}) (?<body_bytes_sent>[0-9]++|-) "                \
    "\"(?:-|(?<http_referer>[^\"]*+))\" \"(?:-|(?<http_user_agent>[^\"]*+))\"(?: (?<rest>.*))?"

#define RFC_5424_AFTER_PRIORITY                                                          \
    "1 (?:-|(?<logged_at>[^ ]++)) (?:-|(?<hostname>[^ ]++)) (?:-|(?<app_name>[^ ]++)) "  \
    "(?:-|(?<process_id>[^ ]++)) (?:-|(?<message_id>[^ ]++)) "                           \
    "(?:-|(?<structured_data>(?:\\[(?:[^\"\\]]++|\"(?:[^\"\\\\]++|\\\\.)*+\")*+\\])++))" \
    "(?: \\x{feff}?(?<message>.*))?"

/* With the time of RFC 3339 in its place, this is what rsyslog writes to files. A first word that
 * ends in a colon is the tag, from a sender that leaves out its host. */
#define RFC_3164_AFTER_PRIORITY                                                        \
    "(?<logged_at>[A-Z][a-z]{2} [ 0-9]?[0-9] [0-9:.]{8,}+|[0-9]{4}-[-0-9]{5}T[^ ]++) " \
    "(?:(?<hostname>[^ ]++)(?<!:) )? ?"                                                \
    "(?:(?<app_name>[^ :\\[]++)(?:\\[(?<process_id>[^\\] ]*+)\\]:?|:) ?)?(?<message>.*)"

#define SYSLOG_PATTERN \
    "(?:<(?<priority>[0-9]{1,3})>)?(?:" RFC_5424_AFTER_PRIORITY "|" RFC_3164_AFTER_PRIORITY ")"

static const struct {
    const char *name;
    const char *pattern;
} ready_patterns[] = {{"nginx", NGINX_PATTERN}, {"syslog", SYSLOG_PATTERN}};

const char *regex_ready_pattern(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ready_patterns); i++) {
        if (strcmp(ready_patterns[i].name, name) == 0) {
            return ready_patterns[i].pattern;
        }
    }
    return NULL;
}

static bool refuse_malformed(Arena *arena, Slice pattern, const RegexFlaw *flaw, Error *error) {
    const Slice rest = slice_skip(pattern, MIN(flaw->offset, pattern.length));
    if (rest.length == 0) {
        return error_set(error, ERROR_SQL, "the pattern is malformed at its end: %s", flaw->cause);
    }
    return error_set(error, ERROR_SQL, "the pattern is malformed at character %zu, before %s: %s",
                     utf8_length((Slice){pattern.data, flaw->offset}) + 1, fault_quote(arena, rest),
                     flaw->cause);
}

static bool refuse_nameless(const char *pattern, Error *error) {
    error_set(error, ERROR_SQL, "the pattern has no named group");
    Suggestion suggestion = {.typed = pattern};
    for (size_t i = 0; i < COUNT_OF(ready_patterns); i++) {
        suggestion_offer(&suggestion, ready_patterns[i].name);
    }
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "Write a column as (?<name>...), or name a ready pattern: nginx or "
                          "syslog.");
    }
    return false;
}

bool regex_pattern_compile(Arena *arena, const char *pattern, Regex **regex, Error *error) {
    const char *ready = regex_ready_pattern(pattern);
    const Slice text = slice_of(ready != NULL ? ready : pattern);
    RegexFlaw flaw;
    if (!regex_compile(arena, text, REGEX_WHOLE_TEXT, regex, &flaw)) {
        return refuse_malformed(arena, text, &flaw, error);
    }
    if (regex_pattern_names(arena, *regex).count == 0) {
        regex_release(*regex);
        return refuse_nameless(pattern, error);
    }
    return true;
}

RegexNames regex_pattern_names(Arena *arena, const Regex *regex) {
    RegexNames names = {0};
    for (int64_t group = 1; regex_has_group(regex, group); group++) {
        const char *name = regex_group_name(regex, group);
        if (name != NULL && !regex_names_hold(&names, name)) {
            ARENA_PUSH(arena, &names, arena_strdup(arena, name));
        }
    }
    return names;
}

bool regex_names_hold(const RegexNames *names, const char *name) {
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0) {
            return true;
        }
    }
    return false;
}
