/* What adds, changes and removes the supervisor's jobs. */
#include "app/serve/supervisor_parts.h"
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

static json_t *empty_report(void) {
    return json_pack("{si si si s[] s[] s{si s[]} s[] s[]}", "time", 0, "start_time", 0, "workers",
                     0, "operators", "splits", "checkpoints", "completed", 0, "history", "rejects",
                     "diagnoses");
}

/* The machine or the budget may have become smaller. */
static void fit_to_server(const ServerConfig *config, JobRecord *record) {
    if (!record->pins_workers) {
        record->worker_count = MIN(record->worker_count, config->core_count);
    }
    if (!record->pins_memory) {
        record->memory_limit_bytes = MIN(record->memory_limit_bytes, config->memory_bytes);
    }
}

static bool load_job(Supervisor *supervisor, JobId id, const char *folder, Error *error) {
    char *record_path = memory_printf("%s/job.json", folder);
    const bool is_left_over = !file_exists(record_path) && errno == ENOENT;
    free(record_path);
    if (is_left_over) {
        return file_remove(folder, error);
    }
    JobRecord record;
    json_t *report = NULL;
    TRY(job_record_read(folder, id, &record, error));
    fit_to_server(supervisor->config, &record);
    if (!json_file_read(folder, "report.json", &report, error)) {
        report = empty_report();
    }
    LIST_PUSH(&supervisor->jobs,
              served_job_create(supervisor->config, supervisor->roster, record, report));
    return true;
}

static int compare_ages(const void *a, const void *b) {
    return ORDER_OF((*(ServedJob *const *)a)->record.created_at_ms,
                    (*(ServedJob *const *)b)->record.created_at_ms);
}

bool supervisor_load_jobs(Supervisor *supervisor, Error *error) {
    DIR *listing = opendir(supervisor->config->folder);
    TRY(listing != NULL || error_errno(error, "cannot list %s", supervisor->config->folder));
    JobId id;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        char *folder =
            job_id_parse(entry->d_name, &id) ? job_folder_path(supervisor->config, id) : NULL;
        /* One that is damaged must not keep the others from running. */
        if (folder != NULL && !load_job(supervisor, id, folder, error)) {
            log_warning("%s, so that job is left out", error->message);
        }
        free(folder);
    }
    closedir(listing);
    LIST_SORT(&supervisor->jobs, compare_ages);
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        served_job_post(supervisor->jobs.items[i]);
    }
    return true;
}

static size_t place_of(const Supervisor *supervisor, JobId id) {
    size_t place = 0;
    while (place < supervisor->jobs.count &&
           strcmp(supervisor->jobs.items[place]->record.id.text, id.text) != 0) {
        place++;
    }
    return place;
}

static bool find_job(const Supervisor *supervisor, JobId id, ServedJob **job, Error *error) {
    const size_t place = place_of(supervisor, id);
    *job = place < supervisor->jobs.count ? supervisor->jobs.items[place] : NULL;
    return (*job != NULL && !(*job)->is_deleted) ||
           error_set(error, ERROR_IO, "there is no job %s", id.text);
}

static bool unlock_and_ring(Supervisor *supervisor, bool succeeded) {
    pthread_mutex_unlock(&supervisor->mutex);
    eventfd_write(supervisor->bell, 1);
    return succeeded;
}

static bool store_version(const ServedJob *job, const json_t *prepared, JobRecord *record,
                          Error *error) {
    const json_int_t workers = json_integer_at(prepared, "workers");
    const json_int_t limit = json_integer_at(prepared, "memory_limit");
    if (workers > 0 || record->pins_workers) {
        record->worker_count = MAX(workers, 1);
    }
    if (limit > 0 || record->pins_memory) {
        record->memory_limit_bytes = limit > 0 ? limit : sizing_first_limit(job->config);
    }
    record->pins_workers = workers > 0;
    record->pins_memory = limit > 0;
    json_t *version = json_pack(
        "{sI sI sO sO}", "version", ++record->version, "time", (json_int_t)clock_wall_ms(), "sql",
        json_object_get(prepared, "sql"), "variables", json_object_get(prepared, "variables"));
    /* Its figures are those of the process that prepared it. */
    json_t *report = json_object_get(prepared, "report");
    json_object_update_new(report, json_pack("{sO sI sI si si si}", "name", record->name, "workers",
                                             record->worker_count, "memory_limit_bytes",
                                             record->memory_limit_bytes, "cpu_ms", 0,
                                             "memory_bytes", 0, "private_memory_bytes", 0));
    const bool succeeded = job_version_write(job->folder, version, error) &&
                           json_file_replace(job->folder, "report.json", report, error);
    json_decref(version);
    return succeeded;
}

/* A flag counts only once the record names it. */
static bool raise_fresh_flag(const ServedJob *job, JobRecord *record, Error *error) {
    char name[32];
    record->fresh_number++;
    snprintf(name, sizeof(name), "fresh-%" JSON_INTEGER_FORMAT, record->fresh_number);
    return file_replace(job->folder, name, SLICE(""), error);
}

static bool launch_job(ServedJob *job, const Launch *launch, Error *error) {
    JobRecord record = job_record_copy(&job->record);
    if (launch->savepoint_path != NULL || launch->is_fresh) {
        json_decref(record.savepoint);
        record.savepoint =
            launch->savepoint_path == NULL ? json_null() : json_string(launch->savepoint_path);
    }
    /* Consent is for one version, and holds until that has got as far as using it. */
    record.allows_state_loss =
        launch->allows_state_loss || (record.allows_state_loss && launch->prepared == NULL);
    record.course = SERVED_RUNNING;
    record.started_at_ms = clock_wall_ms();
    if ((launch->prepared != NULL && !store_version(job, launch->prepared, &record, error)) ||
        (launch->is_fresh && !raise_fresh_flag(job, &record, error))) {
        job_record_free(&record);
        return false;
    }
    TRY(served_job_change(job, record, error));
    if (launch->prepared != NULL && !job->has_reported) {
        json_decref(job->report);
        job->report = json_incref(json_object_get(launch->prepared, "report"));
    }
    served_job_say(job, "starting version %" JSON_INTEGER_FORMAT "%s", record.version,
                   launch->is_fresh ? ", without its state" : "");
    job->policy.attempts = 0;
    served_job_interrupt(job);
    return true;
}

static bool check_name_is_free(const Supervisor *supervisor, const json_t *name, Error *error) {
    for (size_t i = 0; i < supervisor->jobs.count; i++) {
        const JobRecord *other = &supervisor->jobs.items[i]->record;
        if (json_equal(other->name, name)) {
            error_set(error, ERROR_REFUSED, "the job %s has this name already", other->id.text);
            return error_hint(
                error, "Choose another name, or update that job, as `weir submit --update` does.");
        }
    }
    return true;
}

static bool add_job(Supervisor *supervisor, JobId id, json_t *name, const Launch *launch,
                    Error *error) {
    TRY(check_name_is_free(supervisor, name, error));
    const ServerConfig *config = supervisor->config;
    const JobRecord record = {id,
                              json_incref(name),
                              .created_at_ms = clock_wall_ms(),
                              .worker_count = 1,
                              .memory_limit_bytes = sizing_first_limit(config),
                              .savepoint = json_null(),
                              .failures = json_array()};
    ServedJob *job = served_job_create(config, supervisor->roster, record, NULL);
    if ((mkdir(job->folder, 0700) == 0 || error_errno(error, "cannot create %s", job->folder)) &&
        file_sync(config->folder, error) && launch_job(job, launch, error)) {
        LIST_PUSH(&supervisor->jobs, job);
        return true;
    }
    Error later;
    if (!file_remove(job->folder, &later)) {
        log_warning("%s", later.message);
    }
    served_job_destroy(job);
    return false;
}

/* What goes wrong with the server's own files is not the caller's fault. */
static bool blame_disk(Error *error) {
    error->code = error->code == ERROR_REFUSED ? ERROR_REFUSED : ERROR_DISK;
    return false;
}

bool supervisor_add(Supervisor *supervisor, JobId id, json_t *name, const Launch *launch,
                    Error *error) {
    pthread_mutex_lock(&supervisor->mutex);
    return unlock_and_ring(supervisor,
                           add_job(supervisor, id, name, launch, error) || blame_disk(error));
}

static bool changes_nothing(const ServedJob *job, const Launch *launch) {
    return job->record.course == SERVED_RUNNING && served_job_is_running(job) &&
           launch->prepared == NULL && !launch->is_fresh && launch->savepoint_path == NULL;
}

bool supervisor_launch(Supervisor *supervisor, JobId id, const Launch *launch, json_int_t *version,
                       Error *error) {
    pthread_mutex_lock(&supervisor->mutex);
    ServedJob *job = NULL;
    const bool succeeded =
        find_job(supervisor, id, &job, error) &&
        (changes_nothing(job, launch) || launch_job(job, launch, error) || blame_disk(error));
    *version = succeeded ? job->record.version : 0;
    return unlock_and_ring(supervisor, succeeded);
}

static bool stop_job(ServedJob *job, ServedState ending, Error *error) {
    if (job->record.course != SERVED_RUNNING) {
        return true;
    }
    JobRecord record = job_record_copy(&job->record);
    record.course = ending;
    TRY(served_job_change(job, record, error) || blame_disk(error));
    served_job_say(job, "asked to stop");
    served_job_interrupt(job);
    return true;
}

bool supervisor_stop(Supervisor *supervisor, JobId id, ServedState ending, Error *error) {
    pthread_mutex_lock(&supervisor->mutex);
    ServedJob *job = NULL;
    return unlock_and_ring(supervisor,
                           find_job(supervisor, id, &job, error) && stop_job(job, ending, error));
}

/* 0 if it has none. The job may be deleted whenever the mutex is let go. */
static pid_t process_of(const Supervisor *supervisor, JobId id) {
    const size_t place = place_of(supervisor, id);
    return place < supervisor->jobs.count ? supervisor->jobs.items[place]->child.id : 0;
}

static void await_end(Supervisor *supervisor, JobId id) {
    const pid_t process = process_of(supervisor, id);
    while (process != 0 && process_of(supervisor, id) == process) {
        pthread_cond_wait(&supervisor->job_settled, &supervisor->mutex);
    }
}

void supervisor_await_stop(Supervisor *supervisor, JobId id) {
    pthread_mutex_lock(&supervisor->mutex);
    await_end(supervisor, id);
    pthread_mutex_unlock(&supervisor->mutex);
}

static bool hold_job(Supervisor *supervisor, JobId id, Error *error) {
    ServedJob *job = NULL;
    TRY(find_job(supervisor, id, &job, error));
    while (job->is_held) {
        pthread_cond_wait(&supervisor->job_settled, &supervisor->mutex);
        TRY(find_job(supervisor, id, &job, error));
    }
    job->is_held = true;
    if (served_job_has_process(job) && !served_job_is_running(job)) {
        served_job_interrupt(job);
        await_end(supervisor, id);
    }
    return true;
}

bool supervisor_hold(Supervisor *supervisor, JobId id, Error *error) {
    pthread_mutex_lock(&supervisor->mutex);
    return unlock_and_ring(supervisor, hold_job(supervisor, id, error));
}

void supervisor_release(Supervisor *supervisor, JobId id) {
    pthread_mutex_lock(&supervisor->mutex);
    const size_t place = place_of(supervisor, id);
    if (place < supervisor->jobs.count) {
        supervisor->jobs.items[place]->is_held = false;
    }
    pthread_cond_broadcast(&supervisor->job_settled);
    unlock_and_ring(supervisor, true);
}

/* Such a process is no child of this one, so only its lock tells when it has ended. */
static void await_earlier_process(Supervisor *supervisor, JobId id) {
    const int64_t deadline_ms = clock_steady_ms() + STOP_DEADLINE_MS;
    pthread_mutex_unlock(&supervisor->mutex);
    while (job_is_in_use(supervisor->config, id) && clock_steady_ms() < deadline_ms) {
        clock_sleep_ms(LOCK_RETRY_MS);
    }
    pthread_mutex_lock(&supervisor->mutex);
}

/* The job keeps its name until its process has ended, since Kafka knows it by that. */
static bool retire(Supervisor *supervisor, ServedJob *job, Error *error) {
    char *record_path = memory_printf("%s/job.json", job->folder);
    const bool is_removed = file_remove(record_path, error) && file_sync(job->folder, error);
    free(record_path);
    TRY(is_removed || blame_disk(error));
    served_job_say(job, "deleted");
    job->is_deleted = true;
    job->record.course = SERVED_CANCELED;
    roster_remove(supervisor->roster, job->record.id);
    served_job_interrupt(job);
    await_end(supervisor, job->record.id);
    await_earlier_process(supervisor, job->record.id);
    const size_t place = place_of(supervisor, job->record.id);
    LIST_REMOVE(&supervisor->jobs, place);
    return true;
}

bool supervisor_delete(Supervisor *supervisor, JobId id, Error *error) {
    pthread_mutex_lock(&supervisor->mutex);
    ServedJob *job = NULL;
    TRY(unlock_and_ring(supervisor,
                        find_job(supervisor, id, &job, error) && retire(supervisor, job, error)));
    if (!file_remove(job->folder, error)) {
        log_warning("%s", error->message);
    }
    served_job_destroy(job);
    return true;
}
