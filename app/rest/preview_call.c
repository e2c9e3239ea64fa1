/* POST /sql/preview. The changes pass through as the query printed them, so no digit is lost. */
#include "app/rest/handlers.h"
#include "app/serve/errand.h"
#include "app/serve/sizing.h"
#include "runtime/base/clock.h"

#define DEFAULT_CHANGES 100
#define MOST_CHANGES 10000
#define DEFAULT_SECONDS 5
#define MOST_SECONDS 300
#define MOST_REPLY_BYTES (16 * MIB)
#define COMPILE_PATIENCE_MS 30000
#define LINES_TYPE "application/x-ndjson"

const BodyField preview_fields[] = {
    {"sql", FIELD_TEXT, true},
    {"variables", FIELD_VARIABLES},
    {"jid", FIELD_ID},
    {"view", FIELD_TEXT},
    {"limit", FIELD_COUNT, .most = MOST_CHANGES},
    {"seconds", FIELD_COUNT, .most = MOST_SECONDS},
    {0},
};

typedef struct Preview {
    Errand errand;
    bool is_running;
    sem_t *places;
    bool is_in_lines; /* Or else it is one JSON object. */
    int64_t change_count;
    int64_t most_changes;
    size_t bytes;
} Preview;

static void stop(Preview *preview, Error *reason) {
    if (preview->is_running) {
        preview->is_running = false;
        errand_end(&preview->errand, reason);
        sem_post(preview->places);
    }
}

static void close_preview(void *preview) {
    stop(preview, &(Error){0});
}

/* Returns false, since nothing follows. */
static bool write_end(Preview *preview, const char *end, json_t *problem, Buffer *text) {
    json_t *closing = json_pack("{ss so*}", "end", end, "problem", problem);
    const size_t start = text->length;
    buffer_append_text(text, preview->is_in_lines ? "" : "]");
    json_append(text, closing);
    if (!preview->is_in_lines) {
        text->data[start + 1] = ',';
    }
    buffer_append_char(text, '\n');
    json_decref(closing);
    close_preview(preview);
    return false;
}

static bool write_last_message(Preview *preview, Slice line, Buffer *text) {
    json_t *message = json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL);
    json_t *problem = json_incref(json_array_get(json_object_get(message, "problems"), 0));
    json_decref(message);
    return write_end(preview, problem == NULL ? "finished" : "failed", problem, text);
}

static bool write_line(Preview *preview, Slice line, Buffer *text) {
    if (slice_starts_with(line, SLICE("{\"code\":"))) {
        return write_last_message(preview, line, text);
    }
    /* What a crash has cut short, or a plug-in has printed, is no change. */
    if (!slice_starts_with(line, SLICE("{\"op\":")) || !slice_ends_with(line, SLICE("}}"))) {
        return true;
    }
    preview->bytes += line.length;
    if (preview->bytes > MOST_REPLY_BYTES) {
        return write_end(preview, "limit", NULL, text);
    }
    buffer_append_text(text, preview->is_in_lines || preview->change_count == 0 ? "" : ",");
    buffer_append_slice(text, line);
    buffer_append_text(text, preview->is_in_lines ? "\n" : "");
    return ++preview->change_count < preview->most_changes ||
           write_end(preview, "limit", NULL, text);
}

static bool write_more(void *context, Buffer *text) {
    Preview *preview = context;
    Slice line;
    if (!errand_next(&preview->errand, &line)) {
        const bool is_given_up = preview->errand.is_given_up;
        Error reason;
        stop(preview, &reason);
        return write_end(preview, is_given_up ? "time" : "failed",
                         is_given_up ? NULL : problem_of_error(&reason), text);
    }
    do {
        TRY(write_line(preview, line, text));
    } while (errand_next_at_hand(&preview->errand, &line));
    return true;
}

static int64_t count_at(const json_t *body, const char *key, int64_t otherwise) {
    return json_object_get(body, key) == NULL ? otherwise : (int64_t)json_number_at(body, key);
}

static bool start(RestCall *call, Preview *preview, Error *error) {
    json_t *order = NULL;
    TRY(script_order(call, "preview", &order, error));
    json_object_update_new(order, json_pack("{sO*}", "view", json_object_get(call->body, "view")));
    order_set_size(order, 1, sizing_first_limit(call->rest->config));
    if (rest_take_place(call, preview->places, error)) {
        preview->is_running = errand_start(&preview->errand, order, COMPILE_PATIENCE_MS,
                                           http_call_socket(call->http), error);
        if (!preview->is_running) {
            sem_post(preview->places);
        }
    }
    json_decref(order);
    return preview->is_running;
}

/* The first message has the columns, or else says what is wrong with the script. */
static bool write_columns(RestCall *call, Preview *preview, Error *error) {
    Slice line;
    if (!errand_next(&preview->errand, &line)) {
        stop(preview, error);
        return false;
    }
    json_t *message = json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL);
    const bool succeeded = rest_check_message(call, message, error) || rest_fail(call, 400);
    if (succeeded) {
        buffer_append_text(&call->http->text, "{\"columns\":");
        json_append(&call->http->text, json_object_get(message, "columns"));
        buffer_append_text(&call->http->text, preview->is_in_lines ? "}\n" : ",\"changes\":[");
    }
    json_decref(message);
    return succeeded;
}

bool preview_sql(RestCall *call, Error *error) {
    const char *accepted = http_call_header(call->http, "Accept");
    Preview *preview = ARENA_NEW(call->arena, Preview, 1);
    *preview = (Preview){.places = &call->rest->preview_places,
                         .is_in_lines = accepted != NULL && strstr(accepted, LINES_TYPE) != NULL,
                         .most_changes = count_at(call->body, "limit", DEFAULT_CHANGES)};
    if (!start(call, preview, error) || !write_columns(call, preview, error)) {
        close_preview(preview);
        return false;
    }
    preview->errand.deadline_ms =
        clock_steady_ms() + 1000 * count_at(call->body, "seconds", DEFAULT_SECONDS);
    call->http->content_type = preview->is_in_lines ? LINES_TYPE : "application/json";
    call->http->stream = (HttpStream){write_more, close_preview, preview};
    return true;
}
