#include "app/serve/served_job.h"

#include "app/serve/job_log.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_LOG_LINE_BYTES (16 * KIB)

char *job_folder_path(const ServerConfig *config, JobId id) {
    return memory_printf("%s/%s", config->folder, id.text);
}

bool job_order(const ServerConfig *config, const JobRecord *record, const char *kind,
               json_t **order, Error *error) {
    char *folder = job_folder_path(config, record->id);
    json_t *version = NULL;
    const bool succeeded =
        record->version == 0 || job_version_read(folder, record->version, &version, error);
    if (succeeded) {
        *order = server_config_order(config, kind);
        json_object_set(*order, "name", record->name);
        order_add_variables(*order, json_object_get(version, "variables"));
        json_object_update_new(
            *order,
            json_pack("{sO* so so sO* sb}", "sql", json_object_get(version, "sql"), "state_folder",
                      json_sprintf("%s/state", folder), "fresh_flag",
                      json_sprintf("%s/fresh-%" JSON_INTEGER_FORMAT, folder, record->fresh_number),
                      "savepoint", record->savepoint, "allows_state_loss",
                      record->allows_state_loss));
    }
    json_decref(version);
    free(folder);
    return succeeded;
}

ServedJob *served_job_create(const ServerConfig *config, Roster *roster, JobRecord record,
                             json_t *report) {
    ServedJob *job = MEMORY_NEW(ServedJob, 1);
    *job = (ServedJob){config, roster, job_folder_path(config, record.id),
                       record, report, .restart = config->restart};
    /* Unlike `weir run`, a server has nobody to try again when a service is not up yet. */
    job->restart.is_chosen = true;
    job->policy.settings = &job->restart;
    return job;
}

void served_job_destroy(ServedJob *job) {
    restart_policy_free(&job->policy);
    job_record_free(&job->record);
    json_decref(job->report);
    free(job->folder);
    free(job);
}

static bool reports_state(const ServedJob *job, const char *state) {
    const char *reported = json_text_at(job->report, "state");
    return job->has_reported && reported != NULL && strcmp(reported, state) == 0;
}

bool served_job_is_running(const ServedJob *job) {
    return reports_state(job, "RUNNING") && job->kill_at_ms == TIME_NEVER;
}

static ServedState state_of(const ServedJob *job) {
    if (job->record.course != SERVED_RUNNING) {
        return served_job_has_process(job) ? SERVED_CANCELLING : job->record.course;
    }
    if (served_job_is_running(job)) {
        return SERVED_RUNNING;
    }
    if (job->is_recovering) {
        return SERVED_RESTARTING;
    }
    if (!served_job_has_process(job)) {
        return SERVED_CREATED;
    }
    /* One that has come to its end stays as it was until its process has said how. */
    const bool is_ending =
        job->has_run && (reports_state(job, "FINISHED") || reports_state(job, "FAILED"));
    return is_ending && job->kill_at_ms == TIME_NEVER ? SERVED_RUNNING : SERVED_INITIALIZING;
}

void served_job_post(const ServedJob *job) {
    if (!job->is_deleted) {
        roster_post(job->roster, &(JobView){job->record, state_of(job), job->awaits_memory,
                                            job->report, job->has_reported});
    }
}

bool served_job_change(ServedJob *job, JobRecord record, Error *error) {
    record.changed_at_ms = clock_wall_ms();
    if (!job_record_write(job->folder, &record, error)) {
        job_record_free(&record);
        return false;
    }
    job_record_free(&job->record);
    job->record = record;
    return true;
}

void served_job_say(const ServedJob *job, const char *format, ...) {
    Buffer text = {0};
    Buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&text, "%s: ", json_string_value(job->record.name));
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    job_log_format(&line, buffer_slice(&text));
    job_log_append(job->folder, buffer_slice(&line));
    log_notice("%.*s", (int)line.length - 1, line.data);
    buffer_free(&text);
    buffer_free(&line);
}

/* For what the server has found out by itself. If that is lost, it finds it out again. */
static void store_as_it_is(ServedJob *job) {
    Error error;
    job->record.changed_at_ms = clock_wall_ms();
    if (!job->is_deleted && !job_record_write(job->folder, &job->record, &error)) {
        log_warning("%s", error.message);
    }
}

static void restart_after_pause(ServedJob *job) {
    const json_t *checkpoints = json_object_get(job->report, "checkpoints");
    /* The first checkpoint of a run holds no rows. */
    if (job->has_reported && json_integer_at(checkpoints, "completed") > 1) {
        job->policy.attempts = 0;
    }
    int64_t pause_ms = 0;
    restart_policy_judge(&job->policy, (FailedRun){ERROR_UNAVAILABLE, 0, clock_steady_ms()},
                         &pause_ms);
    job->start_at_ms = clock_steady_ms() + pause_ms;
    job->is_recovering = true;
    job->record.restart_count++;
    served_job_say(job, "restarting in %.1f s", (double)pause_ms / 1000);
}

static void note_failure(ServedJob *job, const Error *error) {
    job_record_add_failure(&job->record, failure_of_error(error));
    if (error->code == ERROR_NONE) {
        served_job_say(job, "%s", error->message);
    }
}

static void end_in_failure(ServedJob *job, const Error *error) {
    job->record.course = SERVED_FAILED;
    served_job_say(job, "failed, and is not restarted: %s", error->message);
}

/* A process of an earlier server may still be taking its last checkpoint. *lock is -1 then. */
static bool take_lock(const char *folder, int *lock, Error *error) {
    char *path = memory_printf("%s/process.lock", folder);
    const bool succeeded = file_open(path, O_RDWR | O_CREAT, lock, error);
    free(path);
    if (succeeded && flock(*lock, LOCK_EX | LOCK_NB) != 0) {
        close(*lock);
        *lock = -1;
    }
    return succeeded;
}

bool job_is_in_use(const ServerConfig *config, JobId id) {
    char *folder = job_folder_path(config, id);
    int lock = -1;
    const bool is_in_use = take_lock(folder, &lock, &(Error){0}) && lock < 0;
    close(lock);
    free(folder);
    return is_in_use;
}

static bool start_process(ServedJob *job, int lock, Error *error) {
    json_t *order = NULL;
    TRY(job_order(job->config, &job->record, "job", &order, error));
    order_set_size(order, job->record.worker_count, job->record.memory_limit_bytes);
    ChildSetup setup = {job->record.id.text, order, .lock = lock};
    bool succeeded = line_reader_open(&job->output, MOST_LOG_LINE_BYTES, &setup.output, error);
    if (succeeded) {
        succeeded = child_start(&setup, &job->child, error);
        close(setup.output);
        if (!succeeded) {
            line_reader_close(&job->output);
        }
    }
    json_decref(order);
    return succeeded;
}

void served_job_start(ServedJob *job) {
    Error error;
    int lock = -1;
    const int64_t now_ms = clock_steady_ms();
    job->start_at_ms = now_ms + LOCK_RETRY_MS;
    job->began_at_ms = now_ms;
    job->kill_at_ms = TIME_NEVER;
    job->review_at_ms = now_ms;
    if (!take_lock(job->folder, &lock, &error) ||
        (lock >= 0 && !start_process(job, lock, &error))) {
        note_failure(job, &error);
        served_job_say(job, "cannot start: %s", error.message);
        restart_after_pause(job);
        store_as_it_is(job);
    }
    close(lock);
    served_job_post(job);
}

void served_job_interrupt(ServedJob *job) {
    if (served_job_has_process(job) && job->kill_at_ms == TIME_NEVER) {
        job->kill_at_ms = clock_steady_ms() + STOP_DEADLINE_MS;
        kill(job->child.id, SIGTERM);
    }
    job->start_at_ms = 0;
    job->is_recovering = false;
    job->awaits_memory = false;
    served_job_post(job);
}

void served_job_resize(ServedJob *job, JobSize size) {
    served_job_say(job, "%s, so it goes on with %" PRId64 " worker%s and %" PRId64 " MB",
                   size.reason, size.worker_count, size.worker_count == 1 ? "" : "s",
                   size.memory_limit_bytes / (int64_t)MIB);
    job->record.worker_count = size.worker_count;
    job->record.memory_limit_bytes = size.memory_limit_bytes;
    store_as_it_is(job);
    served_job_interrupt(job);
}

static void take_report(ServedJob *job, json_t *report) {
    json_object_set(report, "name", job->record.name);
    json_object_set_new(report, "restarts", json_integer(job->record.restart_count));
    json_decref(job->report);
    job->report = json_incref(report);
    job->has_reported = true;
    job->has_run |= reports_state(job, "RUNNING");
    job->is_recovering &= !reports_state(job, "RUNNING");
}

static void take_message(ServedJob *job, Slice line) {
    json_t *message = json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL);
    json_t *report = json_object_get(message, "report");
    json_t *failure = json_object_get(message, "failure");
    if (report != NULL) {
        take_report(job, report);
    } else if (failure != NULL) {
        job_record_add_failure(&job->record, json_incref(failure));
        job->record.restart_count++;
        job->is_recovering = true;
        store_as_it_is(job);
    } else if (json_object_get(message, "code") != NULL) {
        json_decref(job->last_message);
        job->last_message = json_incref(message);
    }
    json_decref(message);
    served_job_post(job);
}

bool served_job_listen(ServedJob *job) {
    bool has_heard = line_reader_fill(&job->child.messages);
    has_heard |= line_reader_fill(&job->output);
    Buffer lines = {0};
    Slice line;
    while (line_reader_next(&job->output, &line)) {
        job_log_format(&lines, line);
    }
    job_log_append(job->folder, buffer_slice(&lines));
    buffer_free(&lines);
    while (line_reader_next(&job->child.messages, &line)) {
        take_message(job, line);
    }
    return has_heard;
}

static void handle_failure(ServedJob *job, const Error *error, int64_t room_bytes) {
    const json_t *reply = json_object_get(job->last_message, "reply");
    const int64_t larger = sizing_larger_limit(job->config, &job->record, room_bytes);
    if (error->code == ERROR_MEMORY && larger > job->record.memory_limit_bytes) {
        job->record.restart_count++;
        served_job_resize(job, (JobSize){job->record.worker_count, larger, "it ran out of memory"});
    } else if (error->code == ERROR_NONE ||
               (restart_may_help(error->code) && !json_flag_at(reply, "has_own_strategy"))) {
        restart_after_pause(job);
    } else {
        end_in_failure(job, error);
    }
}

static void judge_end(ServedJob *job, int status, int64_t room_bytes) {
    const json_t *message = job->last_message;
    const bool was_asked = job->kill_at_ms != TIME_NEVER;
    Error error = {0};
    if (message != NULL && json_integer_at(message, "code") == ERROR_NONE) {
        if (!was_asked && json_flag_at(json_object_get(message, "reply"), "is_finished")) {
            job->record.course = SERVED_FINISHED;
        } else if (!was_asked) {
            restart_after_pause(job);
        }
        return;
    }
    /* Until it has read its script, a job ends at once when it is asked to. */
    if (message == NULL && was_asked && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) {
        return;
    }
    if (message == NULL) {
        child_explain_end(status, &error);
    } else {
        error_of_message(message, &error);
    }
    note_failure(job, &error);
    if (!was_asked) {
        handle_failure(job, &error, room_bytes);
    }
}

void served_job_end(ServedJob *job, int status, int64_t room_bytes) {
    /* A pipe holds no more than this, though what a plug-in has started might keep it filled. */
    for (int round = 0; round < 16 && served_job_listen(job); round++) {
    }
    line_reader_close(&job->child.messages);
    line_reader_close(&job->output);
    job->child.id = 0;
    job->start_at_ms = 0;
    judge_end(job, status, room_bytes);
    Error error;
    if (job->has_reported && !job->is_deleted &&
        !json_file_replace(job->folder, "report.json", job->report, &error)) {
        log_warning("%s", error.message);
    }
    store_as_it_is(job);
    json_decref(job->last_message);
    json_decref(job->review.report);
    job->last_message = NULL;
    job->review = (Review){0};
    job->has_reported = false;
    job->has_run = false;
    served_job_post(job);
}
