#include "app/rest/call.h"

#include "app/serve/errand.h"
#include "runtime/base/clock.h"
#include "runtime/base/suggest.h"
#include "runtime/types/number_text.h"
#include "sql/parse/variables.h"

#include <inttypes.h>

#define PLACE_PATIENCE_MS 20000
#define ERRAND_PATIENCE_MS 30000

bool rest_fail(RestCall *call, unsigned status) {
    call->http->status = status;
    return false;
}

bool rest_reply(RestCall *call, json_t *reply) {
    call->reply = reply;
    return true;
}

static bool are_texts(const json_t *list, json_int_t most) {
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach(list, index, item) {
        TRY(json_is_string(item));
    }
    return json_is_array(list) && (json_int_t)json_array_size(list) <= most;
}

static bool are_variables(json_t *object) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        TRY(json_is_string(value) && name[0] != '\0' &&
            name[strspn(name, VARIABLE_NAME_CHARACTERS)] == '\0');
    }
    return json_is_object(object);
}

/* What the value would have to be, or NULL if it is that. */
static const char *lack_of(Arena *arena, const BodyField *field, json_t *value) {
    const double number = json_number_value(value);
    JobId id;
    switch (field->type) {
    case FIELD_TEXT:
        return json_is_string(value) ? NULL : "a string";
    case FIELD_ID:
        return json_is_string(value) && job_id_parse(json_string_value(value), &id)
                   ? NULL
                   : "32 hexadecimal digits in lower case";
    case FIELD_FLAG:
        return json_is_boolean(value) ? NULL : "true or false";
    case FIELD_COUNT:
        return number >= 1 && number <= (double)field->most && number == (double)(int64_t)number
                   ? NULL
                   : arena_printf(arena, "a whole number from 1 to %" JSON_INTEGER_FORMAT,
                                  field->most);
    case FIELD_TEXTS:
        return are_texts(value, field->most)
                   ? NULL
                   : arena_printf(arena, "a list of at most %" JSON_INTEGER_FORMAT " strings",
                                  field->most);
    default:
        return are_variables(value)
                   ? NULL
                   : "an object of strings, whose names have only letters, digits, _ and .";
    }
}

static bool check_is_known(const BodyField *fields, const char *name, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (const BodyField *field = fields; field->name != NULL; field++) {
        TRY_ELSE(strcmp(field->name, name) != 0, return true);
        suggestion_offer(&suggestion, field->name);
    }
    error_set(error, ERROR_SQL, "this call takes no \"%.*s\"", SLICE_SHOWN(slice_of(name)));
    suggestion_hint(&suggestion, error);
    return false;
}

static bool check_fields(RestCall *call, const BodyField *fields, Error *error) {
    const BodyField *last = fields;
    while (last->name != NULL) {
        last++;
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(call->body, name, value) {
        TRY(last->is_flinks || check_is_known(fields, name, error));
    }
    for (const BodyField *field = fields; field < last; field++) {
        value = json_object_get(call->body, field->name);
        if (value == NULL || (last->is_flinks && json_is_null(value))) {
            TRY(!field->is_required ||
                error_set(error, ERROR_SQL, "the body lacks \"%s\"", field->name));
            continue;
        }
        const char *lack = lack_of(call->arena, field, value);
        TRY(lack == NULL || error_set(error, ERROR_SQL, "\"%s\" must be %s", field->name, lack));
    }
    return true;
}

bool rest_read_body(RestCall *call, const BodyField *fields, Error *error) {
    const Buffer *text = &call->http->body;
    json_error_t fault = {0};
    call->body =
        text->length == 0 ? json_object() : json_loadb(text->data, text->length, 0, &fault);
    if (call->body == NULL) {
        /* jansson goes on to quote the body, which may hold a password. */
        const char *quotation = strstr(fault.text, " near ");
        return error_set(
            error, ERROR_SQL, "the body is not JSON that weir takes: %.*s, at byte %d",
            (int)(quotation == NULL ? strlen(fault.text) : (size_t)(quotation - fault.text)),
            fault.text, fault.position);
    }
    TRY(json_is_object(call->body) ||
        error_set(error, ERROR_SQL, "the body must be a JSON object"));
    return check_fields(call, fields, error);
}

bool rest_query_number(const RestCall *call, const char *name, int64_t least, int64_t most,
                       int64_t *value, Error *error) {
    const char *text = http_call_parameter(call->http, name);
    return text == NULL ||
           (integer_parse(slice_of(text), value) && *value >= least && *value <= most) ||
           error_set(error, ERROR_SQL, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64,
                     name, least, most);
}

bool rest_find_job(RestCall *call, const char *id, JobView *job, Error *error) {
    JobId parsed;
    return (job_id_parse(id, &parsed) && roster_find(call->rest->roster, parsed, job)) ||
           error_set(error, ERROR_IO, "there is no job %.*s", SLICE_SHOWN(slice_of(id)));
}

bool rest_take_place(RestCall *call, sem_t *places, Error *error) {
    const struct timespec deadline = clock_timespec(clock_wall_ms() + PLACE_PATIENCE_MS);
    if (sem_timedwait(places, &deadline) == 0) {
        return true;
    }
    error_set(error, ERROR_UNAVAILABLE, "too many such calls are under way");
    return rest_fail(call, 429);
}

bool rest_run_errand(RestCall *call, json_t *order, json_t **message, Error *error) {
    bool succeeded = rest_take_place(call, &call->rest->errand_places, error);
    if (succeeded) {
        succeeded = errand_run(order, ERRAND_PATIENCE_MS, -1, message, NULL, error);
        sem_post(&call->rest->errand_places);
    }
    json_decref(order);
    return succeeded;
}

bool rest_check_message(RestCall *call, const json_t *message, Error *error) {
    if (json_integer_at(message, "code") == ERROR_NONE) {
        return true;
    }
    call->problems = json_incref(json_object_get(message, "problems"));
    return error_of_message(message, error);
}

bool rest_pass_to_errand(RestCall *call, json_t *order, Error *error) {
    json_t *message = NULL;
    const bool succeeded = rest_run_errand(call, order, &message, error) &&
                           rest_check_message(call, message, error) &&
                           rest_reply(call, json_incref(json_object_get(message, "reply")));
    json_decref(message);
    return succeeded;
}
