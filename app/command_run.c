#include "app/commands.h"

#include "app/script_run.h"
#include "app/watch/metrics_server.h"

bool command_run(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    Watch *watch = watch_create();
    HttpServer *server = NULL;
    bool is_finished = false;
    const bool succeeded =
        (arguments->listen_address == NULL ||
         metrics_server_start(arguments->listen_address, watch, &server, error)) &&
        script_run(arena, arguments, script, watch, &(RunObserver){0}, &is_finished, error);
    http_server_stop(server);
    watch_destroy(watch);
    return succeeded;
}
