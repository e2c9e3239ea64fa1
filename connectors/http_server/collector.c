#include "connectors/http_server/collector.h"

#include "connectors/http_server/body_records.h"
#include "connectors/http_server/visitors.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"

#include <microhttpd.h>
#include <strings.h>

#define LEAST_BUFFERED_BYTES (32 * MIB)
#define WARNING_INTERVAL_MS 60000
/* Chromium remembers a preflight no longer. */
#define PREFLIGHT_SECONDS "7200"
/* The reply repeats it, and a host name has at most 253 bytes. */
#define LONGEST_ORIGIN 300
#define METHODS "GET, POST, OPTIONS"

/* A GIF of one transparent pixel: the screen, two colours, transparency, the image, the end. */
#define PIXEL                               \
    SLICE("GIF89a\1\0\1\0\x80\0\0"          \
          "\0\0\0\xff\xff\xff"              \
          "!\xf9\4\1\0\0\0\0"               \
          ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0" \
          ";")

struct Collector {
    const SourceContext *context;
    const CollectorConfig *config;
    RequestLog *log;
    HttpServer *server;
    BodyRecords body;
    Visitors visitors;
    Buffer headers;
    LIST(HttpCall *) unsynced;
    int64_t warn_at_ms; /* The earliest time for the next warning. */
    int64_t warn_of_bodies_at_ms;
};

static void add_header(HttpCall *call, const char *name, const char *value) {
    ARENA_PUSH(&call->arena, &call->headers, (Property){name, value});
}

static void refuse(HttpCall *call, unsigned status, const char *reason) {
    call->status = status;
    call->content_type = "text/plain; charset=utf-8";
    call->text.length = 0;
    buffer_printf(&call->text, "%s\n", reason);
    /* The reason may quote the body. */
    add_header(call, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        add_header(call, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
}

static void warn_seldom(const Collector *collector, int64_t *at_ms, unsigned status,
                        const char *reason) {
    if (clock_steady_ms() >= *at_ms) {
        *at_ms = clock_steady_ms() + WARNING_INTERVAL_MS;
        log_warning("table %s: answering %u: %s", collector->context->access->table->name, status,
                    reason);
    }
}

static void turn_away(Collector *collector, HttpCall *call, const char *reason) {
    warn_seldom(collector, &collector->warn_at_ms, MHD_HTTP_SERVICE_UNAVAILABLE, reason);
    refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "the request cannot be stored now: send it again");
}

static void sync_log(Collector *collector) {
    Error error;
    if (!request_log_sync(collector->log, &error)) {
        for (size_t i = 0; i < collector->unsynced.count; i++) {
            turn_away(collector, collector->unsynced.items[i], error.message);
        }
    }
    collector->unsynced.count = 0;
    waker_wake(collector->context->waker);
}

static void settle(void *context) {
    sync_log(context);
}

static void store(Collector *collector, HttpCall *call) {
    collector->headers.length = 0;
    http_call_put_headers(call, &collector->headers);
    const StoredRequest request = {
        .arrived_at_ms = clock_wall_ms(),
        .method = slice_of(call->method),
        .target = slice_of(call->target),
        .client = slice_of(http_call_client(call)),
        .visitor = visitors_identify(&collector->visitors, collector->config, call),
        .headers = buffer_slice(&collector->headers),
        .record_count = collector->body.records.count,
    };
    call->is_held = true;
    LIST_PUSH(&collector->unsynced, call);
    if (request_log_add(collector->log, &request, collector->body.records.items)) {
        sync_log(collector);
    }
}

static void collect(Collector *collector, HttpCall *call) {
    Error error;
    if (call->is_crowded_out && !call->is_too_large) {
        turn_away(collector, call, "too many large bodies are on their way");
    } else if (!request_log_has_room(collector->log) && !call->is_too_large) {
        turn_away(collector, call, "the log has reached 'log.max-size', since the job is behind");
    } else if (!body_records_take(&collector->body, call, &error)) {
        warn_seldom(collector, &collector->warn_of_bodies_at_ms, call->status, error.message);
        refuse(call, call->status, error.message);
    } else if (collector->body.records.count > 0 || call->body.length == 0) {
        /* A body that holds no record is an empty batch, of which there is nothing to keep. */
        if (strcmp(call->method, MHD_HTTP_METHOD_GET) == 0) {
            call->content_type = "image/gif";
            buffer_append_slice(&call->text, PIXEL);
            add_header(call, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
        }
        store(collector, call);
    }
}

static bool is_origin_allowed(const char *allowed, const char *origin) {
    TRY(strlen(origin) <= LONGEST_ORIGIN);
    while (*(allowed += strspn(allowed, "; ")) != '\0') {
        const size_t length = strcspn(allowed, "; ");
        /* An origin never ends in a slash, but one that was copied from a browser does. */
        const size_t compared = length - (allowed[length - 1] == '/');
        if (*allowed == '*' && length == 1) {
            return true;
        }
        if (strlen(origin) == compared && strncasecmp(allowed, origin, compared) == 0) {
            return true;
        }
        allowed += length;
    }
    return false;
}

static void answer_preflight(HttpCall *call) {
    call->status = MHD_HTTP_NO_CONTENT;
    add_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_METHODS, METHODS);
    add_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_MAX_AGE, PREFLIGHT_SECONDS);
    const char *wanted = http_call_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_REQUEST_HEADERS);
    if (wanted != NULL) {
        add_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_HEADERS, wanted);
    }
}

static void answer(void *context, HttpCall *call) {
    Collector *collector = context;
    const char *origin = http_call_header(call, MHD_HTTP_HEADER_ORIGIN);
    if (origin != NULL && !is_origin_allowed(collector->config->allowed_origins, origin)) {
        refuse(call, MHD_HTTP_FORBIDDEN, "this origin may not send here");
        return;
    }
    if (origin != NULL) {
        /* A beacon comes with credentials, for which a browser does not accept "*". */
        add_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        add_header(call, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_CREDENTIALS, "true");
        add_header(call, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ORIGIN);
    }
    if (strcmp(call->method, MHD_HTTP_METHOD_GET) == 0 ||
        strcmp(call->method, MHD_HTTP_METHOD_POST) == 0) {
        collect(collector, call);
    } else if (strcmp(call->method, MHD_HTTP_METHOD_OPTIONS) == 0) {
        answer_preflight(call);
    } else {
        add_header(call, MHD_HTTP_HEADER_ALLOW, METHODS);
        refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "beacons are sent with GET or POST");
    }
}

static size_t most_body_bytes(void *context, HttpCall *call) {
    return (size_t)((const Collector *)context)->config->most_body_bytes;
}

bool collector_start(const SourceContext *context, RequestLog *log, Collector **started,
                     Error *error) {
    const Table *table = context->access->table;
    const CollectorConfig *config = table->config;
    Collector *collector = *started = MEMORY_NEW(Collector, 1);
    /* With nowhere to put a bad record, any client could stop the job for good. */
    const bool refuses_bad_records = context->settings->dead_letter_table == NULL;
    *collector = (Collector){context, config, log,
                             .body = body_records_open(context->access, refuses_bad_records)};
    const HttpService service = {
        .address = config->listen,
        .address_option = config->address.option,
        .most_body_bytes = most_body_bytes,
        .answer = answer,
        .context = collector,
        .grouping = {settle, (size_t)config->most_connections,
                     MAX(LEAST_BUFFERED_BYTES, 2 * (size_t)config->most_body_bytes),
                     config->request_timeout_ms},
    };
    TRY(http_server_start(&service, &collector->server, error));
    log_notice("table %s: collecting requests at %s%s", table->name,
               http_server_url(collector->server),
               context->state_folder == NULL ? ", for this query alone" : "");
    return true;
}

void collector_stop(Collector *collector) {
    if (collector == NULL) {
        return;
    }
    http_server_stop(collector->server);
    body_records_close(&collector->body);
    buffer_free(&collector->headers);
    free(collector->unsynced.items);
    free(collector);
}
