/* What the administrator has told `weir serve`. It does not change once it is made. */
#pragma once
#include "app/arguments.h"
#include "app/task/protocol.h"
#include "runtime/config/settings.h"

typedef struct ServerConfig {
    const char *folder; /* --jobs. Like the others, it is a path without links. */
    const char *savepoint_folder;
    Confinement confinement;
    const char *plugin_folder; /* May be NULL. */
    PropertyList variables;
    PropertyList settings; /* With their variables filled in. */
    RestartSettings restart;
    int64_t memory_bytes;
    int64_t core_count;
    int64_t review_interval_ms;
    const char *kafka_servers; /* May be NULL. */
    PropertyList kafka_properties;
} ServerConfig;

/* Creates the server's folder if need be. The config lives in `arena`. */
MUST_CHECK bool server_config_make(Arena *arena, const Arguments *arguments, ServerConfig *config,
                                   Error *error);

/* Those of WEIR_VAR_NAME=VALUE in the environment, and then those of --var. */
PropertyList variables_for_server(Arena *arena, const Arguments *arguments);

/* An order (app/task/protocol.h) with the server's folders, variables and settings. */
json_t *server_config_order(const ServerConfig *config, const char *kind);
/* Accepts NULL. They win over those that it has. */
void order_add_variables(json_t *order, const json_t *variables);
/* Has the job run with these. Each that is 0 is left as it is. */
void order_set_size(json_t *order, int64_t worker_count, int64_t memory_limit_bytes);
