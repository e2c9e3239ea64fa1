#include "app/commands.h"

#include "app/rest/rest.h"
#include "runtime/base/descriptors.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"

/* Flink's port. */
#define DEFAULT_ADDRESS "127.0.0.1:8081"

static bool read_pem(Arena *arena, const char *path, const char **pem, Error *error) {
    Buffer text = {0};
    const bool succeeded = file_read_all(path, &text, error);
    *pem = arena_strdup(arena, buffer_string(&text));
    buffer_free(&text);
    return succeeded;
}

static bool start_listening(Arena *arena, const Arguments *arguments, Rest *rest,
                            HttpServer **server, Error *error) {
    HttpService service = {
        arguments->listen_address != NULL ? arguments->listen_address : DEFAULT_ADDRESS,
        .most_body_bytes = rest_most_body_bytes, .answer = rest_answer, .context = rest};
    if ((arguments->certificate_path == NULL) != (arguments->key_path == NULL)) {
        return error_set(error, ERROR_SQL, "--tls-cert and --tls-key go together");
    }
    TRY(arguments->key_path == NULL ||
        (read_pem(arena, arguments->certificate_path, &service.certificate, error) &&
         read_pem(arena, arguments->key_path, &service.key, error)));
    TRY(http_server_start(&service, server, error));
    if (service.key == NULL && !http_server_is_on_loopback(*server)) {
        log_warning("tokens and passwords cross the network in the clear; see --tls-cert");
    }
    log_notice("serving at %s", http_server_url(*server));
    return true;
}

static bool serve(Arena *arena, const Arguments *arguments, Rest *rest, Error *error) {
    sem_init(&rest->errand_places, 0, REST_MOST_ERRANDS);
    sem_init(&rest->preview_places, 0, REST_MOST_PREVIEWS);
    rest->savepoints = savepoints_create(rest->config, rest->supervisor, rest->roster);
    HttpServer *server = NULL;
    const bool succeeded = tokens_settle(arena, rest->config->folder, &rest->tokens, error) &&
                           start_listening(arena, arguments, rest, &server, error);
    if (succeeded) {
        supervisor_run(rest->supervisor);
    }
    http_server_stop(server);
    savepoints_destroy(rest->savepoints);
    return succeeded;
}

bool command_serve(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    ServerConfig config;
    TRY(server_config_make(arena, arguments, &config, error));
    descriptors_allow_all(); /* Each job takes two. */
    Rest rest = {&config, roster_create()};
    const bool succeeded = supervisor_open(&config, rest.roster, &rest.supervisor, error) &&
                           serve(arena, arguments, &rest, error);
    supervisor_close(rest.supervisor);
    roster_destroy(rest.roster);
    return succeeded;
}
