/* Finds a call's handler, lets only those in who may, and writes the reply. */
#include "app/console/console.h"
#include "app/rest/handlers.h"
#include "runtime/base/log.h"
#include "sql/parse/statement.h"

/* A script of the greatest length, with some of it escaped. */
#define MOST_BODY_BYTES (SCRIPT_MOST_BYTES + MIB)
#define JOB_PATH "/jobs/*"

typedef struct Route {
    const char *method;
    const char *pattern; /* A star stands for one part of the path. */
    Access access;
    Handler *handle;
    const BodyField *fields; /* NULL if it takes no body. */
} Route;

/* Of two patterns that fit a path, the first counts. */
static const Route routes[] = {
    {"GET", "/healthz", ACCESS_ANYONE, get_health},
    {"GET", "/metrics", ACCESS_MONITOR, get_prometheus_metrics},
    {"GET", "/config", ACCESS_MONITOR, get_config},
    {"GET", "/overview", ACCESS_MONITOR, get_overview},
    {"GET", "/jobs", ACCESS_MONITOR, get_jobs},
    {"POST", "/jobs", ACCESS_FULL, submit_job, submit_fields},
    {"GET", "/jobs/overview", ACCESS_MONITOR, get_jobs_overview},
    {"GET", JOB_PATH, ACCESS_MONITOR, get_job},
    {"PUT", JOB_PATH, ACCESS_FULL, update_job, update_fields},
    {"PATCH", JOB_PATH, ACCESS_FULL, cancel_job},
    {"DELETE", JOB_PATH, ACCESS_FULL, delete_job},
    {"GET", JOB_PATH "/status", ACCESS_MONITOR, get_job_status},
    {"POST", JOB_PATH "/start", ACCESS_FULL, start_job, start_fields},
    {"POST", JOB_PATH "/stop", ACCESS_FULL, stop_job, stop_fields},
    {"POST", JOB_PATH "/savepoints", ACCESS_FULL, trigger_savepoint, savepoint_fields},
    {"GET", JOB_PATH "/savepoints/*", ACCESS_MONITOR, get_savepoint},
    {"GET", JOB_PATH "/metrics", ACCESS_MONITOR, get_job_metrics},
    {"GET", JOB_PATH "/checkpoints", ACCESS_MONITOR, get_job_checkpoints},
    {"GET", JOB_PATH "/exceptions", ACCESS_MONITOR, get_job_exceptions},
    {"GET", JOB_PATH "/plan", ACCESS_MONITOR, get_job_plan},
    {"GET", JOB_PATH "/report", ACCESS_MONITOR, get_job_report},
    {"GET", JOB_PATH "/history", ACCESS_MONITOR, get_job_history},
    {"GET", JOB_PATH "/logs", ACCESS_MONITOR, get_job_logs},
    {"GET", JOB_PATH "/versions", ACCESS_MONITOR, get_job_versions},
    {"GET", JOB_PATH "/versions/*", ACCESS_MONITOR, get_job_version},
    {"POST", "/sql/validate", ACCESS_FULL, validate_sql, validate_fields},
    {"POST", "/sql/preview", ACCESS_FULL, preview_sql, preview_fields},
    {"GET", "/sql/reference", ACCESS_MONITOR, get_reference},
    {"POST", "/sql/parser", ACCESS_FULL, write_parser, parser_fields},
    {"GET", "/topics", ACCESS_FULL, get_topics},
    {"GET", "/topics/*/records", ACCESS_FULL, get_topic_records},
    {"GET", "/topics/*/ddl", ACCESS_FULL, get_topic_ddl},
};

static const Property headers_of_all[] = {
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
};

static void add_header(const RestCall *call, const char *name, const char *value) {
    ARENA_PUSH(call->arena, &call->http->headers, (Property){name, value});
}

static bool fits(RestCall *call, const char *pattern, const char *path) {
    for (size_t part = 0; *pattern != '\0'; pattern++) {
        const size_t length = *pattern == '*' ? strcspn(path, "/") : (size_t)(*pattern == *path);
        TRY(length > 0);
        if (*pattern == '*') {
            call->path_parts[part++] = arena_string(call->arena, (Slice){path, length});
        }
        path += length;
    }
    return *path == '\0';
}

static const char *method_of(const HttpCall *http) {
    return strcmp(http->method, "HEAD") == 0 ? "GET" : http->method;
}

/* If there is none, *methods has those that the path does take, or is empty. */
static const Route *find_route(RestCall *call, const char **methods) {
    const char *path = call->http->path;
    path += slice_starts_with(slice_of(path), SLICE("/v1/")) ? strlen("/v1") : 0;
    const Route *const end = routes + COUNT_OF(routes);
    const Route *first = routes;
    while (first < end && !fits(call, first->pattern, path)) {
        first++;
    }
    *methods = "";
    for (const Route *route = first; route < end && strcmp(route->pattern, first->pattern) == 0;
         route++) {
        if (strcmp(route->method, method_of(call->http)) == 0) {
            return route;
        }
        *methods = arena_printf(call->arena, "%s%s%s", *methods, route == first ? "" : ", ",
                                route->method);
    }
    return NULL;
}

static Access access_of(const Rest *rest, const HttpCall *http) {
    return tokens_judge(&rest->tokens, http_call_header(http, "Authorization"));
}

size_t rest_most_body_bytes(void *rest, HttpCall *http) {
    return access_of(rest, http) == ACCESS_FULL ? MOST_BODY_BYTES : 0;
}

static bool check_access(RestCall *call, Access needed, Error *error) {
    if (call->access >= needed) {
        return true;
    }
    if (call->access == ACCESS_MONITOR) {
        error_set(error, ERROR_REFUSED, "the read-only token does not allow this call");
        return rest_fail(call, 403);
    }
    add_header(call, "WWW-Authenticate", "Bearer realm=\"weir\"");
    error_set(error, ERROR_REFUSED, "the token is missing or wrong");
    error_hint(error, "Send \"Authorization: Bearer TOKEN\". The token is the server's WEIR_TOKEN, "
                      "or else in the file \"token\" in its --jobs folder.");
    return rest_fail(call, 401);
}

static bool refuse_path(RestCall *call, const char *methods, Error *error) {
    if (methods[0] == '\0') {
        error_set(error, ERROR_IO, "there is no such call");
        return error_hint(error, "/openapi.yaml lists them.");
    }
    add_header(call, "Allow", methods);
    error_set(error, ERROR_SQL, "this path takes only %s", methods);
    return rest_fail(call, 405);
}

static bool dispatch(RestCall *call, Error *error) {
    const char *methods = NULL;
    const Route *route = find_route(call, &methods);
    TRY(check_access(call, route == NULL ? ACCESS_MONITOR : route->access, error));
    TRY(route != NULL || refuse_path(call, methods, error));
    if (route->fields != NULL && call->http->is_too_large) {
        error_set(error, ERROR_SQL, "the body is larger than %zu MiB", MOST_BODY_BYTES / MIB);
        return rest_fail(call, 413);
    }
    TRY(!slice_starts_with(slice_of(route->pattern), SLICE(JOB_PATH)) ||
        rest_find_job(call, call->path_parts[0], &call->job, error));
    TRY(route->fields == NULL || rest_read_body(call, route->fields, error));
    return route->handle(call, error);
}

static unsigned status_of(ErrorCode code) {
    switch (code) {
    case ERROR_SQL:
    case ERROR_DATA:
    case ERROR_CANCELLED:
        return 400;
    case ERROR_IO:
        return 404;
    case ERROR_UNAVAILABLE:
    case ERROR_REFUSED:
        return 502;
    default:
        return 500;
    }
}

static json_t *errors_reply(RestCall *call, const Error *error) {
    if (call->http->status < 400) {
        call->http->status = status_of(error->code);
    }
    if (call->http->status == 500) {
        log_warning("%s", error->message);
    }
    if (call->problems == NULL) {
        call->problems = json_pack("[o]", problem_of_error(error));
    }
    json_t *texts = json_array();
    for (size_t i = 0; i < json_array_size(call->problems); i++) {
        json_array_append_new(texts, problem_as_text(json_array_get(call->problems, i)));
    }
    const json_t *first = json_array_get(call->problems, 0);
    return json_pack("{so sO sO* sO*}", "errors", texts, "problems", call->problems, "line",
                     json_object_get(first, "line"), "column", json_object_get(first, "column"));
}

void rest_answer(void *rest, HttpCall *http) {
    RestCall call = {rest, http, &http->arena, access_of(rest, http)};
    for (size_t i = 0; i < COUNT_OF(headers_of_all); i++) {
        add_header(&call, headers_of_all[i].key, headers_of_all[i].value);
    }
    /* A browser cannot send a token for these, and they tell nothing of this server. */
    const ConsoleFile *file =
        strcmp(method_of(http), "GET") == 0 ? console_find_file(http->path) : NULL;
    if (file != NULL) {
        http->content_type = file->content_type;
        buffer_append_slice(&http->text, file->bytes);
        return;
    }
    Error error = {0};
    if (!dispatch(&call, &error)) {
        json_decref(call.reply);
        call.reply = errors_reply(&call, &error);
        http->text.length = 0;
    }
    if (call.reply != NULL) {
        http->content_type = "application/json";
        json_append(&http->text, call.reply);
    }
    json_decref(call.reply);
    json_decref(call.problems);
    json_decref(call.body);
    job_view_free(&call.job);
}
