#include "app/topics/topic_access.h"

#include "app/infer/ddl.h"
#include "sql/parse/variables.h"

#define OPTION_PREFIX_TEXT "properties."

/* A key may be copied from a table's options. */
static const char *bare_key(const char *key) {
    return slice_starts_with(slice_of(key), SLICE(OPTION_PREFIX_TEXT))
               ? key + strlen(OPTION_PREFIX_TEXT)
               : key;
}

bool topic_access_resolve(Arena *arena, const TopicAccess *access, KafkaCluster *cluster,
                          Error *error) {
    Variables variables = {&access->variables};
    const KafkaCluster *written = &access->written;
    *cluster = (KafkaCluster){.is_hurried = written->is_hurried};
    TRY(variables_expand(&variables, arena, written->servers, (SqlPosition){0}, &cluster->servers,
                         error));
    for (size_t i = 0; i < written->properties.count; i++) {
        Property property = {bare_key(written->properties.items[i].key)};
        TRY(variables_expand(&variables, arena, written->properties.items[i].value,
                             (SqlPosition){0}, &property.value, error));
        ARENA_PUSH(arena, &cluster->properties, property);
    }
    return true;
}

/* Kafka's client has accepted the key, so it is not misspelt. */
static bool holds_secret(const char *key) {
    static const char *const endings[] = {"password", "secret", ".config", ".key", ".key.pem"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (slice_ends_with(slice_of(key), slice_of(endings[i]))) {
            return true;
        }
    }
    return false;
}

/* Whether the text begins with a variable that has no default, and then has `rest`. */
static bool begins_with_variable(const char *text, const char **rest) {
    TRY(strncmp(text, "${", 2) == 0);
    const char *end = text + strcspn(text, ":}");
    *rest = end + 1;
    return *end == '}';
}

/* As in ${PASSWORD}, or a JAAS login that has password="${PASSWORD}". */
static bool leaves_secret_to_variable(const char *key, const char *value) {
    const char *rest = NULL;
    if (begins_with_variable(value, &rest) && *rest == '\0') {
        return true;
    }
    const char *opening = "password=\"";
    const char *password = strstr(value, opening);
    return strcmp(key, "sasl.jaas.config") == 0 && password != NULL &&
           password == strstr(value, "password") &&
           begins_with_variable(password + strlen(opening), &rest) && strcmp(rest, "\";") == 0;
}

PropertyList topic_access_options(Arena *arena, const TopicAccess *access, const char *topic,
                                  Buffer *new_variables) {
    const KafkaCluster *written = &access->written;
    PropertyList options = {0};
    ARENA_PUSH(arena, &options, (Property){"connector", "kafka"});
    ARENA_PUSH(arena, &options, (Property){"topic", topic});
    ARENA_PUSH(arena, &options, (Property){"properties.bootstrap.servers", written->servers});
    for (size_t i = 0; i < written->properties.count; i++) {
        const char *key = bare_key(written->properties.items[i].key);
        const char *value = written->properties.items[i].value;
        /* A job that took over a group would move its offsets. */
        if (strcmp(key, "group.id") == 0 || strcmp(key, "bootstrap.servers") == 0) {
            continue;
        }
        if (holds_secret(key) && !leaves_secret_to_variable(key, value)) {
            const char *name = arena_upper_case(
                arena, arena_printf(arena, "KAFKA_%s", ddl_plain_name(arena, slice_of(key))));
            buffer_printf(new_variables, "%s%s", new_variables->length > 0 ? ", " : "", name);
            value = arena_printf(arena, "${%s}", name);
        }
        ARENA_PUSH(arena, &options,
                   (Property){arena_printf(arena, OPTION_PREFIX_TEXT "%s", key), value});
    }
    ARENA_PUSH(arena, &options, (Property){"scan.startup.mode", "earliest-offset"});
    return options;
}
