#include "app/serve/savepoints.h"

#include "app/serve/errand.h"
#include "app/serve/job_log.h"
#include "app/serve/served_job.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/thread.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define MOST_UNDER_WAY 16
#define MOST_KEPT 1000
#define FIRST_CHECKPOINT_PATIENCE_MS 30000
#define POLL_MS 50

typedef struct Trigger {
    Savepoints *owner;
    SavepointRequest request;
    char *target;
    Thread thread;
    json_t *operation; /* NULL while it is under way. */
} Trigger;

struct Savepoints {
    const ServerConfig *config;
    Supervisor *supervisor;
    Roster *roster;
    int alarm[2];          /* A pipe, whose writing end is closed to give up. */
    pthread_mutex_t mutex; /* Guards the rest, and the triggers' operations. */
    LIST(Trigger *) triggers;
    size_t under_way_count;
};

Savepoints *savepoints_create(const ServerConfig *config, Supervisor *supervisor, Roster *roster) {
    Savepoints *savepoints = MEMORY_NEW(Savepoints, 1);
    *savepoints = (Savepoints){config, supervisor, roster, {-1, -1}, PTHREAD_MUTEX_INITIALIZER};
    pipe2(savepoints->alarm, O_CLOEXEC);
    return savepoints;
}

static void destroy_trigger(Trigger *trigger) {
    thread_join(&trigger->thread);
    json_decref(trigger->operation);
    free(trigger->target);
    free(trigger);
}

void savepoints_destroy(Savepoints *savepoints) {
    close(savepoints->alarm[1]);
    for (size_t i = 0; i < savepoints->triggers.count; i++) {
        destroy_trigger(savepoints->triggers.items[i]);
    }
    close(savepoints->alarm[0]);
    free(savepoints->triggers.items);
    free(savepoints);
}

static bool is_alarmed_within(const Savepoints *savepoints, int duration_ms) {
    return poll(&(struct pollfd){savepoints->alarm[0]}, 1, duration_ms) > 0;
}

/* A job that is just starting has no checkpoint of its present version yet. One that is stopping
 * will commit once more, and a job that started from an earlier checkpoint would repeat that. */
static bool is_settled(const Trigger *trigger, const JobView *view, int64_t deadline_ms) {
    if (view->state >= SERVED_CANCELLING) {
        return !job_is_in_use(trigger->owner->config, view->record.id);
    }
    return view->state >= SERVED_RUNNING || clock_steady_ms() > deadline_ms;
}

static bool find_settled_job(const Trigger *trigger, JobView *view, Error *error) {
    const int64_t deadline_ms = clock_steady_ms() + FIRST_CHECKPOINT_PATIENCE_MS;
    while (roster_find(trigger->owner->roster, trigger->request.job, view)) {
        if (is_settled(trigger, view, deadline_ms) || is_alarmed_within(trigger->owner, POLL_MS)) {
            return true;
        }
        job_view_free(view);
    }
    return error_set(error, ERROR_IO, "the job has been deleted");
}

/* The task names the checkpoint, and warns if a kill has left the one after it in doubt. */
static void pass_output_on(const Trigger *trigger, Buffer *printed, json_t *operation) {
    Buffer lines = {0};
    char *rest = NULL;
    for (const char *line = strtok_r((char *)buffer_string(printed), "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        job_log_format(&lines, slice_of(line));
        if (slice_starts_with(slice_of(line), SLICE(LOG_WARNING_LABEL))) {
            json_object_set_new(operation, "warning", json_text(line + strlen(LOG_WARNING_LABEL)));
        }
    }
    char *folder = job_folder_path(trigger->owner->config, trigger->request.job);
    job_log_append(folder, buffer_slice(&lines));
    free(folder);
    buffer_free(&lines);
}

static bool take(const Trigger *trigger, Buffer *printed, Error *error) {
    const Savepoints *owner = trigger->owner;
    if (trigger->request.ending != SERVED_RUNNING) {
        supervisor_await_stop(owner->supervisor, trigger->request.job);
    }
    JobView view = {0};
    json_t *order = NULL;
    json_t *message = NULL;
    const bool succeeded =
        find_settled_job(trigger, &view, error) &&
        job_order(owner->config, &view.record, "savepoint", &order, error) &&
        json_object_set_new(order, "target", json_string(trigger->target)) == 0 &&
        errand_run(order, TIME_NEVER, owner->alarm[0], &message, printed, error) &&
        (json_integer_at(message, "code") == ERROR_NONE || error_of_message(message, error));
    json_decref(message);
    json_decref(order);
    job_view_free(&view);
    return succeeded;
}

static json_t *failed_operation(const Error *error) {
    json_t *failure = failure_of_error(error);
    json_t *operation =
        json_pack("{s{sO so ss}}", "failure-cause", "class", json_object_get(failure, "kind"),
                  "stack-trace", problem_as_text(failure), "serialized-throwable", "");
    json_decref(failure);
    return operation;
}

static void run_trigger(void *argument) {
    Trigger *trigger = argument;
    Error error = {0};
    Buffer printed = {0};
    json_t *operation = take(trigger, &printed, &error)
                            ? json_pack("{ss}", "location", trigger->target)
                            : failed_operation(&error);
    pass_output_on(trigger, &printed, operation);
    buffer_free(&printed);
    pthread_mutex_lock(&trigger->owner->mutex);
    trigger->operation = operation;
    trigger->owner->under_way_count--;
    pthread_mutex_unlock(&trigger->owner->mutex);
}

static const Trigger *find_trigger(const Savepoints *savepoints, JobId job, JobId id) {
    for (size_t i = 0; i < savepoints->triggers.count; i++) {
        const SavepointRequest *request = &savepoints->triggers.items[i]->request;
        if (strcmp(request->job.text, job.text) == 0 &&
            strcmp(request->trigger.text, id.text) == 0) {
            return savepoints->triggers.items[i];
        }
    }
    return NULL;
}

static bool add_trigger(Savepoints *savepoints, const SavepointRequest *request, Error *error) {
    TRY(savepoints->under_way_count < MOST_UNDER_WAY ||
        error_set(error, ERROR_UNAVAILABLE, "%d savepoints are under way", MOST_UNDER_WAY));
    TRY(request->ending == SERVED_RUNNING ||
        supervisor_stop(savepoints->supervisor, request->job, request->ending, error));
    while (savepoints->triggers.count >= MOST_KEPT &&
           savepoints->triggers.items[0]->operation != NULL) {
        destroy_trigger(savepoints->triggers.items[0]);
        LIST_REMOVE(&savepoints->triggers, 0);
    }
    Trigger *trigger = MEMORY_NEW(Trigger, 1);
    *trigger = (Trigger){savepoints, *request,
                         memory_printf("%s/savepoint-%.6s-%.12s", request->parent,
                                       request->job.text, job_id_new().text)};
    trigger->request.parent = NULL;
    LIST_PUSH(&savepoints->triggers, trigger);
    savepoints->under_way_count++;
    thread_start(&trigger->thread, "weir-savepoint", run_trigger, trigger);
    return true;
}

bool savepoints_trigger(Savepoints *savepoints, const SavepointRequest *request, Error *error) {
    pthread_mutex_lock(&savepoints->mutex);
    const bool succeeded = find_trigger(savepoints, request->job, request->trigger) != NULL ||
                           add_trigger(savepoints, request, error);
    pthread_mutex_unlock(&savepoints->mutex);
    return succeeded;
}

json_t *savepoints_outcome(Savepoints *savepoints, JobId job, JobId id) {
    pthread_mutex_lock(&savepoints->mutex);
    const Trigger *trigger = find_trigger(savepoints, job, id);
    json_t *outcome = trigger == NULL
                          ? NULL
                          : json_pack("{s{ss} sO?}", "status", "id",
                                      trigger->operation == NULL ? "IN_PROGRESS" : "COMPLETED",
                                      "operation", trigger->operation);
    pthread_mutex_unlock(&savepoints->mutex);
    return outcome;
}
