#include "app/serve/server_config.h"

#include "runtime/base/files.h"
#include "runtime/base/process_memory.h"
#include "runtime/remote/listen_address.h"
#include "runtime/text/utf8.h"
#include "sql/parse/variables.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE_PREFIX "WEIR_VAR_"
#define DEFAULT_REVIEW_INTERVAL_MS 30000

static bool resolve_folder(Arena *arena, const char *flag, const char *path, const char **folder,
                           Error *error) {
    char resolved[PATH_MAX];
    struct stat status;
    if (realpath(path, resolved) == NULL || stat(resolved, &status) != 0) {
        error_errno(error, "%s %s", flag, path);
        error->code = ERROR_SQL;
        return false;
    }
    *folder = arena_strdup(arena, resolved);
    TRY(utf8_valid_length(slice_of(resolved)) == strlen(resolved) ||
        error_set(error, ERROR_SQL, "%s: the path is not UTF-8", flag));
    return S_ISDIR(status.st_mode) || error_set(error, ERROR_SQL, "%s %s is no folder", flag, path);
}

/* A job that could write plug-ins, or read tokens and passwords, would not be confined at all. */
static bool keep_apart(const char *data_folder, const char *flag, const char *other, Error *error) {
    if (other == NULL || !(folders_hold(&(Folders){&data_folder, 1}, other) ||
                           folders_hold(&(Folders){&other, 1}, data_folder))) {
        return true;
    }
    error_set(error, ERROR_SQL, "--data-dir %s and %s %s overlap", data_folder, flag, other);
    return error_hint(error,
                      "Jobs may read and write all of a data folder, so keep the two apart.");
}

static bool check_key_is_out_of_reach(const ServerConfig *config, const char *path, Error *error) {
    char resolved[PATH_MAX];
    return path == NULL || realpath(path, resolved) == NULL ||
           !folders_hold(&config->confinement.data_folders, resolved) ||
           error_set(error, ERROR_SQL, "--tls-key %s is in a --data-dir, where jobs could read it",
                     path);
}

static bool resolve_folders(Arena *arena, const Arguments *arguments, ServerConfig *config,
                            Error *error) {
    if (arguments->jobs_folder == NULL) {
        return error_set(error, ERROR_SQL, "`weir serve` needs --jobs DIR, a folder for its jobs");
    }
    TRY(folder_create(arguments->jobs_folder, error) &&
        resolve_folder(arena, "--jobs", arguments->jobs_folder, &config->folder, error));
    config->savepoint_folder = arena_printf(arena, "%s/savepoints", config->folder);
    /* State is as private there as in its job's folder. */
    TRY(mkdir(config->savepoint_folder, 0700) == 0 || errno == EEXIST ||
        error_errno(error, "cannot create the folder %s", config->savepoint_folder));
    TRY(resolve_folder(arena, "--jobs", config->savepoint_folder, &config->savepoint_folder,
                       error));
    TRY(arguments->plugin_folder == NULL ||
        resolve_folder(arena, "--plugin-dir", arguments->plugin_folder, &config->plugin_folder,
                       error));
    for (size_t i = 0; i < arguments->data_folders.count; i++) {
        const char *folder = NULL;
        TRY(resolve_folder(arena, "--data-dir", arguments->data_folders.items[i], &folder, error));
        TRY(keep_apart(folder, "--jobs", config->folder, error) &&
            keep_apart(folder, "--plugin-dir", config->plugin_folder, error));
        ARENA_PUSH(arena, &config->confinement.data_folders, folder);
    }
    return check_key_is_out_of_reach(config, arguments->key_path, error);
}

static bool take_job_addresses(Arena *arena, const Arguments *arguments, ServerConfig *config,
                               Error *error) {
    for (size_t i = 0; i < arguments->job_addresses.count; i++) {
        const char *text = arguments->job_addresses.items[i];
        ListenAddress address;
        TRY(listen_address_parse("--job-listen", text, &address, error));
        ARENA_PUSH(arena, &config->confinement.listen_addresses, text);
    }
    return true;
}

PropertyList variables_for_server(Arena *arena, const Arguments *arguments) {
    PropertyList variables = {0};
    for (char **entry = environ; *entry != NULL; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals != NULL && slice_starts_with(slice_of(*entry), SLICE(VARIABLE_PREFIX))) {
            const char *name = *entry + strlen(VARIABLE_PREFIX);
            ARENA_PUSH(arena, &variables,
                       (Property){arena_string(arena, (Slice){name, (size_t)(equals - name)}),
                                  equals + 1});
        }
    }
    properties_append(arena, &variables, &arguments->variables);
    return variables;
}

static bool take_settings(Arena *arena, const Arguments *arguments, ServerConfig *config,
                          Error *error) {
    Variables variables = {&config->variables};
    for (size_t i = 0; i < arguments->settings.count; i++) {
        Property setting = arguments->settings.items[i];
        TRY(variables_expand(&variables, arena, setting.value, (SqlPosition){0}, &setting.value,
                             error));
        ARENA_PUSH(arena, &config->settings, setting);
    }
    const Settings *settings = NULL;
    TRY(settings_bind(arena, &(PropertyList){0}, &settings, NULL, error));
    config->core_count = settings->worker_count;
    config->restart = settings->restart;
    return settings_bind(arena, &config->settings, &settings, NULL, error);
}

/* The DDL of a topic repeats these as they are written, so jobs must be able to fill them in. */
static bool check_kafka_value(Arena *arena, const ServerConfig *config, const char *what,
                              const char *value, Error *error) {
    Variables variables = {&config->variables, .ignores_environment = true};
    if (value == NULL ||
        variables_expand(&variables, arena, value, (SqlPosition){0}, &value, error)) {
        return true;
    }
    error_context(error, "%s", what);
    return error_hint(error, "Here ${NAME} comes from " VARIABLE_PREFIX "NAME or --var, as it "
                             "does for the jobs.");
}

static bool check_kafka_flags(Arena *arena, const ServerConfig *config, Error *error) {
    for (size_t i = 0; i < config->kafka_properties.count; i++) {
        const Property *property = &config->kafka_properties.items[i];
        TRY(check_kafka_value(arena, config, arena_printf(arena, "--property %s", property->key),
                              property->value, error));
    }
    return check_kafka_value(arena, config, "--bootstrap-servers", config->kafka_servers, error);
}

bool server_config_make(Arena *arena, const Arguments *arguments, ServerConfig *config,
                        Error *error) {
    *config = (ServerConfig){
        .variables = variables_for_server(arena, arguments),
        .memory_bytes = arguments->memory_bytes > 0 ? arguments->memory_bytes
                                                    : (int64_t)(process_memory_allowed() / 4 * 3),
        .review_interval_ms = arguments->review_interval_ms > 0 ? arguments->review_interval_ms
                                                                : DEFAULT_REVIEW_INTERVAL_MS,
        .kafka_servers = arguments->servers,
        .kafka_properties = arguments->properties,
    };
    if (config->kafka_servers == NULL) {
        const Property *variable = property_find(&config->variables, "KAFKA_BOOTSTRAP");
        config->kafka_servers = variable == NULL ? NULL : variable->value;
    }
    TRY(config->memory_bytes >= LEAST_MEMORY_LIMIT_MB * (int64_t)MIB ||
        error_set(error, ERROR_SQL, "--memory must be at least %d MB", LEAST_MEMORY_LIMIT_MB));
    return check_kafka_flags(arena, config, error) &&
           take_settings(arena, arguments, config, error) &&
           take_job_addresses(arena, arguments, config, error) &&
           resolve_folders(arena, arguments, config, error);
}

static json_t *texts_as_json(const char *const *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_string(texts[i]));
    }
    return array;
}

json_t *server_config_order(const ServerConfig *config, const char *kind) {
    const Confinement *allowed = &config->confinement;
    json_t *folders = texts_as_json(allowed->data_folders.items, allowed->data_folders.count);
    json_t *addresses =
        texts_as_json(allowed->listen_addresses.items, allowed->listen_addresses.count);
    return json_pack("{ss si so so ss* so so}", "kind", kind, "parent", (int)getpid(),
                     "data_folders", folders, "listen_addresses", addresses, "plugin_folder",
                     config->plugin_folder, "variables", properties_as_json(&config->variables),
                     "settings", properties_as_json(&config->settings));
}

void order_add_variables(json_t *order, const json_t *variables) {
    json_object_update(json_object_get(order, "variables"), (json_t *)variables);
}

static void set_number(json_t *order, const char *key, int64_t number) {
    if (number > 0) {
        json_object_set_new(json_object_get(order, "settings"), key,
                            json_sprintf("%" PRId64, number));
    }
}

void order_set_size(json_t *order, int64_t worker_count, int64_t memory_limit_bytes) {
    set_number(order, "parallelism.default", worker_count);
    set_number(order, "memory.limit", memory_limit_bytes);
}
