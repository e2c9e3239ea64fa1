/* The calls that submit, change, stop and save jobs. */
#include "app/rest/handlers.h"
#include "app/serve/served_job.h"
#include "runtime/base/local_path.h"
#include "runtime/checkpoint/savepoint.h"
#include "runtime/text/utf8.h"

#include <inttypes.h>

#define LAUNCH_FIELDS                                       \
    {"fresh", FIELD_FLAG}, {"savepointPath", FIELD_TEXT}, { \
        "allowNonRestoredState", FIELD_FLAG                 \
    }
#define SCRIPT_FIELDS                \
    {"sql", FIELD_TEXT, true}, {     \
        "variables", FIELD_VARIABLES \
    }

const BodyField submit_fields[] = {{"name", FIELD_TEXT, true}, SCRIPT_FIELDS, LAUNCH_FIELDS, {0}};
const BodyField update_fields[] = {{"name", FIELD_TEXT}, SCRIPT_FIELDS, LAUNCH_FIELDS, {0}};
const BodyField start_fields[] = {LAUNCH_FIELDS, {0}};
const BodyField stop_fields[] = {{"targetDirectory", FIELD_TEXT},
                                 {"drain", FIELD_FLAG},
                                 {"triggerId", FIELD_ID},
                                 {.is_flinks = true}};
const BodyField savepoint_fields[] = {{"target-directory", FIELD_TEXT},
                                      {"cancel-job", FIELD_FLAG},
                                      {"triggerId", FIELD_ID},
                                      {.is_flinks = true}};

/* A savepoint may also lie in the server's own folder for them. Gives NULL if the body has none. */
static bool savepoint_path_at(RestCall *call, const char *key, const char **path, Error *error) {
    const ServerConfig *config = call->rest->config;
    const Folders *data_folders = &config->confinement.data_folders;
    *path = json_text_at(call->body, key);
    if (*path == NULL) {
        return true;
    }
    Confinement wider = {0};
    for (size_t i = 0; i < data_folders->count; i++) {
        ARENA_PUSH(call->arena, &wider.data_folders, data_folders->items[i]);
    }
    ARENA_PUSH(call->arena, &wider.data_folders, config->savepoint_folder);
    TRY(local_path_strip_scheme(key, path, error));
    if (**path != '/') {
        *path = arena_printf(call->arena, "%s/%s", wider.data_folders.items[0], *path);
    }
    return confinement_check_path(&wider, key, *path, (SqlPosition){0}, error);
}

static bool read_launch(RestCall *call, Launch *launch, Error *error) {
    *launch = (Launch){.is_fresh = json_flag_at(call->body, "fresh"),
                       .allows_state_loss = json_flag_at(call->body, "allowNonRestoredState")};
    TRY(savepoint_path_at(call, "savepointPath", &launch->savepoint_path, error));
    return launch->savepoint_path == NULL || savepoint_exists(launch->savepoint_path) ||
           error_set(error, ERROR_SQL, "there is no savepoint in %s", launch->savepoint_path);
}

/* The order by which the job would run, with the script in the body if that has one. */
static bool next_order(RestCall *call, const JobRecord *record, const Launch *launch,
                       json_t **order, Error *error) {
    TRY(job_order(call->rest->config, record, "prepare", order, error));
    order_add_variables(*order, json_object_get(call->body, "variables"));
    if (launch->is_fresh) {
        json_object_del(*order, "savepoint");
    }
    json_object_update_new(
        *order, json_pack("{sO* sb sb ss*}", "sql", json_object_get(call->body, "sql"), "is_fresh",
                          launch->is_fresh, "allows_state_loss", launch->allows_state_loss,
                          "savepoint", launch->savepoint_path));
    return true;
}

static bool refuse_script(RestCall *call, const json_t *message, const Error *error) {
    json_t *list = json_object_get(json_object_get(message, "reply"), "explanation");
    if (list != NULL) {
        json_object_set(json_array_get(call->problems, 0), "hint", list);
    }
    return rest_fail(call, error->code == ERROR_STATE ? 409 : 400);
}

/* Those of the version before, of the body, and for the passwords that were in the text. */
static bool gather_variables(RestCall *call, const JobRecord *record, json_t *prepared,
                             Error *error) {
    char *folder = job_folder_path(call->rest->config, record->id);
    json_t *former = NULL;
    const bool succeeded =
        record->version == 0 || job_version_read(folder, record->version, &former, error);
    json_t *variables = json_object_get(prepared, "variables");
    json_object_update_missing(variables, json_object_get(call->body, "variables"));
    json_object_update_missing(variables, json_object_get(former, "variables"));
    json_decref(former);
    free(folder);
    return succeeded;
}

static bool check_fits_budget(const RestCall *call, const json_t *prepared, Error *error) {
    const int64_t budget = call->rest->config->memory_bytes;
    return json_integer_at(prepared, "memory_limit") <= budget ||
           error_set(error, ERROR_SQL,
                     "'memory.limit' is more than the %" PRId64
                     " MB that this server has for all jobs",
                     budget / (int64_t)MIB);
}

/* Whether the script compiles, and fits the state that it would go on from. The caller owns
 * *message. */
static bool check_launch(RestCall *call, const JobRecord *record, const Launch *launch,
                         json_t **message, Error *error) {
    json_t *order = NULL;
    TRY(next_order(call, record, launch, &order, error) &&
        rest_run_errand(call, order, message, error));
    return rest_check_message(call, *message, error) || refuse_script(call, *message, error);
}

/* The caller owns *message, into which the launch then points. */
static bool prepare(RestCall *call, const JobRecord *record, Launch *launch, json_t **message,
                    Error *error) {
    TRY(read_launch(call, launch, error) && check_launch(call, record, launch, message, error));
    json_t *prepared = json_object_get(*message, "reply");
    launch->prepared = prepared;
    return check_fits_budget(call, prepared, error) &&
           gather_variables(call, record, prepared, error);
}

static bool check_name(const json_t *name, Error *error) {
    const Slice text = slice_of(json_string_value(name));
    for (size_t i = 0; i < text.length; i++) {
        TRY(((uint8_t)text.data[i] >= ' ' && text.data[i] != 0x7f) ||
            error_set(error, ERROR_SQL, "a job's name may hold no control character"));
    }
    return (text.length > 0 && utf8_length(text) <= JOB_NAME_MOST_CHARACTERS) ||
           error_set(error, ERROR_SQL, "a job's name must have 1 to %d characters",
                     JOB_NAME_MOST_CHARACTERS);
}

static bool reply_stored(RestCall *call, JobId id, json_int_t version) {
    return rest_reply(call, json_pack("{ss sI}", "jid", id.text, "version", version));
}

static bool reply_accepted(RestCall *call, json_t *reply) {
    call->http->status = 202;
    return rest_reply(call, reply);
}

bool submit_job(RestCall *call, Error *error) {
    const JobRecord record = {job_id_new(), json_object_get(call->body, "name")};
    Launch launch;
    json_t *message = NULL;
    const bool succeeded =
        check_name(record.name, error) && prepare(call, &record, &launch, &message, error) &&
        (supervisor_add(call->rest->supervisor, record.id, record.name, &launch, error) ||
         (error->code == ERROR_REFUSED && rest_fail(call, 409)));
    json_decref(message);
    return succeeded && reply_stored(call, record.id, 1);
}

/* A job that was starting, or has been restarted or edited, may have written other state since. */
static bool has_stayed(const JobView *before, const JobView *now) {
    return (before->state == SERVED_RUNNING || before->state >= SERVED_CANCELED) &&
           before->state == now->state && before->record.version == now->record.version &&
           before->record.changed_at_ms == now->record.changed_at_ms;
}

/* Takes what prepare() has given for the job as the call first saw it. */
static bool launch_held(RestCall *call, Launch *launch, json_t **message, json_int_t *version,
                        Error *error) {
    JobView now;
    TRY(rest_find_job(call, call->job.record.id.text, &now, error));
    bool succeeded = true;
    if (!has_stayed(&call->job, &now)) {
        json_decref(*message);
        *message = NULL;
        succeeded = prepare(call, &now.record, launch, message, error);
    }
    job_view_free(&now);
    return succeeded &&
           supervisor_launch(call->rest->supervisor, call->job.record.id, launch, version, error);
}

bool update_job(RestCall *call, Error *error) {
    const JobRecord *record = &call->job.record;
    const json_t *name = json_object_get(call->body, "name");
    if (name != NULL && !json_equal(name, record->name)) {
        error_set(error, ERROR_SQL, "a job's name cannot change, since Kafka knows the job by it");
        return error_hint(error, "Stop it with a savepoint, and submit a new job from that.");
    }
    Launch launch;
    json_t *message = NULL;
    json_int_t version = 0;
    /* The hold comes second, so that a typing error disturbs no job. */
    bool succeeded = prepare(call, record, &launch, &message, error) &&
                     supervisor_hold(call->rest->supervisor, record->id, error);
    if (succeeded) {
        succeeded = launch_held(call, &launch, &message, &version, error);
        supervisor_release(call->rest->supervisor, record->id);
    }
    json_decref(message);
    return succeeded && reply_stored(call, record->id, version);
}

bool start_job(RestCall *call, Error *error) {
    const JobRecord *record = &call->job.record;
    Launch launch;
    json_t *message = NULL;
    json_int_t version = 0;
    /* A savepoint stays on record, so one that does not fit would fail every later start too. */
    const bool succeeded =
        read_launch(call, &launch, error) &&
        (launch.savepoint_path == NULL || check_launch(call, record, &launch, &message, error)) &&
        supervisor_launch(call->rest->supervisor, record->id, &launch, &version, error);
    json_decref(message);
    return succeeded && reply_accepted(call, json_object());
}

bool cancel_job(RestCall *call, Error *error) {
    const char *mode = http_call_parameter(call->http, "mode");
    TRY(mode == NULL || strcmp(mode, "cancel") == 0 ||
        error_set(error, ERROR_SQL, "the only \"mode\" is \"cancel\""));
    return supervisor_stop(call->rest->supervisor, call->job.record.id, SERVED_CANCELED, error) &&
           reply_accepted(call, json_object());
}

bool delete_job(RestCall *call, Error *error) {
    return supervisor_delete(call->rest->supervisor, call->job.record.id, error) &&
           rest_reply(call, json_object());
}

static bool trigger(RestCall *call, const char *target_key, ServedState ending, Error *error) {
    SavepointRequest request = {call->job.record.id, job_id_new(), .ending = ending};
    const char *given_id = json_text_at(call->body, "triggerId");
    TRY(given_id == NULL || job_id_parse(given_id, &request.trigger));
    TRY(savepoint_path_at(call, target_key, &request.parent, error));
    if (request.parent == NULL) {
        request.parent = call->rest->config->savepoint_folder;
    }
    TRY(savepoints_trigger(call->rest->savepoints, &request, error) ||
        (error->code == ERROR_UNAVAILABLE && rest_fail(call, 429)));
    return reply_accepted(call, json_pack("{ss}", "request-id", request.trigger.text));
}

bool stop_job(RestCall *call, Error *error) {
    if (json_flag_at(call->body, "drain")) {
        error_set(error, ERROR_SQL, "a job cannot be drained");
        return error_hint(error,
                          "Its open windows stay in its state, and close when it runs again.");
    }
    return trigger(call, "targetDirectory", SERVED_FINISHED, error);
}

bool trigger_savepoint(RestCall *call, Error *error) {
    return trigger(call, "target-directory",
                   json_flag_at(call->body, "cancel-job") ? SERVED_CANCELED : SERVED_RUNNING,
                   error);
}

bool get_savepoint(RestCall *call, Error *error) {
    JobId id;
    if (job_id_parse(call->path_parts[1], &id)) {
        call->reply = savepoints_outcome(call->rest->savepoints, call->job.record.id, id);
    }
    return call->reply != NULL ||
           error_set(error, ERROR_IO,
                     "no such savepoint has been asked of this server since it started");
}
