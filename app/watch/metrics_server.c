#include "app/watch/metrics_server.h"

#include "app/watch/metrics_text.h"
#include "runtime/base/log.h"
#include "runtime/text/json_values.h"

static void write_metrics(json_t *report, Buffer *text) {
    const NamedReport named = {json_text_at(report, "name"), report};
    metrics_write_prometheus(&named, report != NULL, text);
}

static void write_overview(json_t *report, Buffer *text) {
    json_t *overview = metrics_overview(report);
    json_append(text, overview);
    json_decref(overview);
}

static void write_report(json_t *report, Buffer *text) {
    json_append(text, report == NULL ? json_null() : report);
}

static const struct {
    const char *path;
    const char *content_type;
    void (*write)(json_t *report, Buffer *text);
} routes[] = {
    {"/metrics", METRICS_CONTENT_TYPE, write_metrics},
    {"/report", "application/json", write_report},
    {"/jobs/overview", "application/json", write_overview},
    {"/v1/jobs/overview", "application/json", write_overview},
};

static void refuse(HttpCall *call, unsigned status, const char *reason) {
    call->status = status;
    call->content_type = "application/json";
    buffer_printf(&call->text, "{\"errors\":[\"%s\"]}", reason);
}

static void answer(void *watch, HttpCall *call) {
    ARENA_PUSH(&call->arena, &call->headers, (Property){"Allow", "GET, HEAD"});
    if (strcmp(call->method, "GET") != 0 && strcmp(call->method, "HEAD") != 0) {
        refuse(call, 405, "This server is read-only.");
        return;
    }
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        if (strcmp(call->path, routes[route].path) == 0) {
            json_t *report = watch_report(watch);
            call->content_type = routes[route].content_type;
            routes[route].write(report, &call->text);
            json_decref(report);
            return;
        }
    }
    refuse(call, 404, "Not found. Try /metrics, /report or /jobs/overview.");
}

bool metrics_server_start(const char *address, Watch *watch, HttpServer **server, Error *error) {
    TRY(http_server_start(&(HttpService){address, .answer = answer, .context = watch}, server,
                          error));
    log_notice("metrics at %s/metrics", http_server_url(*server));
    return true;
}
