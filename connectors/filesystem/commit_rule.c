#include "connectors/filesystem/commit_rule.h"

#include "connectors/filesystem/partition_folders.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/metrics/job_status.h"
#include "runtime/types/time_text.h"

#include <strings.h>

#define PATTERN_OPTION "'partition.time-extractor.timestamp-pattern'"
#define FORMATTER_OPTION "'partition.time-extractor.timestamp-formatter'"

static bool check_policies(Arena *arena, CommitRule *rule, Error *error) {
    char *rest = rule->policies == NULL ? NULL : arena_strdup(arena, rule->policies);
    for (const char *policy; (policy = strsep(&rest, ", ")) != NULL;) {
        if (policy[0] != '\0' && strcasecmp(policy, "success-file") != 0) {
            error_set(error, ERROR_SQL, "'sink.partition-commit.policy.kind' cannot be '%s'",
                      policy);
            return error_hint(error, "The only policy is 'success-file'.");
        }
        rule->writes_success_file |= policy[0] != '\0';
    }
    const char *name = rule->success_name;
    return (name[strspn(name, ".")] != '\0' && strchr(name, '/') == NULL) ||
           error_set(error, ERROR_SQL,
                     "'sink.partition-commit.success-file.name' must be a file's name alone");
}

/* The partition key with the longest name that `text` begins with. */
static size_t find_named_key(const Table *table, const char *text, size_t *key) {
    size_t longest = 0;
    for (size_t i = 0; i < table->partition_key_count; i++) {
        const Slice name = slice_of(table->row->fields[table->partition_keys[i]].name);
        if (name.length > longest && slice_starts_with(slice_of(text), name)) {
            longest = name.length;
            *key = i;
        }
    }
    return longest;
}

static bool check_extractor(Arena *arena, const Table *table, CommitRule *rule, Error *error) {
    const char *pattern = rule->time_pattern == NULL ? "" : rule->time_pattern;
    for (const char *at = pattern; (at = strchr(at, '$')) != NULL; at++) {
        size_t key = 0;
        TRY(find_named_key(table, at + 1, &key) > 0 ||
            error_set(error, ERROR_SQL, PATTERN_OPTION " names no partition column at \"%s\"", at));
    }
    void *compiled = NULL;
    TRY(rule->time_formatter == NULL ||
        date_pattern_compile(arena, slice_of(rule->time_formatter), &compiled, error) ||
        error_context(error, FORMATTER_OPTION));
    rule->time_format = compiled;
    return time_zone_load(arena, rule->zone_name, &rule->zone, error) ||
           error_context(error, "'sink.partition-commit.watermark-time-zone'");
}

bool commit_rule_check(Arena *arena, const Table *table, CommitRule *rule, Error *error) {
    if (!check_policies(arena, rule, error) || !check_extractor(arena, table, rule, error)) {
        error->code = ERROR_SQL;
        return false;
    }
    if (table->partition_key_count == 0) {
        rule->trigger = TRIGGER_END_OF_INPUT;
    }
    return true;
}

int64_t commit_rule_progress(const CommitRule *rule, int64_t watermark, int64_t now_ms) {
    return rule->trigger == TRIGGER_PROCESS_TIME && watermark != WATERMARK_END ? now_ms : watermark;
}

/* False if a value that it needs is NULL. */
static bool spell_time(Arena *arena, const CommitRule *rule, const Table *table, const char *folder,
                       Buffer *text) {
    const char *pattern = rule->time_pattern;
    if (pattern == NULL) {
        pattern = arena_printf(arena, "$%s", table->row->fields[table->partition_keys[0]].name);
    }
    for (const char *at = pattern; *at != '\0'; at++) {
        if (*at != '$') {
            buffer_append_char(text, *at);
            continue;
        }
        size_t key = 0;
        Slice value = {0};
        at += find_named_key(table, at + 1, &key);
        TRY(partition_path_value(arena, table, folder, key, &value));
        buffer_append_slice(text, value);
    }
    return true;
}

static bool read_time(const CommitRule *rule, const char *folder, Slice text, int64_t *epoch_ms,
                      Error *error) {
    ZonedTime time = {0};
    if (rule->time_format == NULL ? timestamp_parse_lenient(text, &time.local)
                                  : date_pattern_read(rule->time_format, text, &time)) {
        *epoch_ms = time_zone_to_epoch(rule->zone, time.local.millis);
        return true;
    }
    error_set(error, ERROR_DATA, "the time of the partition %s is \"%.*s\", which is not %s",
              folder, SLICE_SHOWN(text),
              rule->time_formatter == NULL ? "yyyy-MM-dd HH:mm:ss" : rule->time_formatter);
    return error_hint(error, "See " PATTERN_OPTION " and " FORMATTER_OPTION ".");
}

static bool find_partition_time(const CommitRule *rule, const Table *table, const char *folder,
                                int64_t *epoch_ms, Error *error) {
    Arena arena = {0};
    Buffer text = {0};
    bool succeeded = true;
    if (spell_time(&arena, rule, table, folder, &text)) {
        succeeded = read_time(rule, folder, slice_of(buffer_string(&text)), epoch_ms, error);
    } else {
        log_warning("table %s: the partition %s has no time, and is committed only when the input "
                    "ends",
                    table->name, folder);
    }
    buffer_free(&text);
    arena_free(&arena);
    return succeeded;
}

bool commit_rule_due(const CommitRule *rule, const Table *table, const char *folder,
                     int64_t opened_ms, int64_t *due, Error *error) {
    int64_t start_ms = COMMIT_AT_END;
    if (rule->trigger == TRIGGER_PROCESS_TIME) {
        /* Without a delay, each checkpoint commits it. */
        start_ms = rule->delay_ms == 0 ? 0 : opened_ms;
    }
    TRY(rule->trigger != TRIGGER_PARTITION_TIME ||
        find_partition_time(rule, table, folder, &start_ms, error));
    *due = MIN(clock_after(start_ms, rule->delay_ms), COMMIT_AT_END);
    return true;
}
