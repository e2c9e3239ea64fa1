#include "app/serve/job_record.h"

#include "runtime/base/random.h"

#include <inttypes.h>
#include <stdio.h>

#define RECORD_FORMAT 1
#define MOST_FAILURES 16
#define VERSION_NAME "version-%" JSON_INTEGER_FORMAT ".json"

/* One list serves both ways. `AT` makes a member into a value or a pointer. */
#define RECORD_LAYOUT "{si ss sO sI sI sI sI sI sI sI sb sb sI sO sb sO}"
#define RECORD_MEMBERS(AT)                                                                         \
    "name", AT(name), "version", AT(version), "created", AT(created_at_ms), "started",             \
        AT(started_at_ms), "changed", AT(changed_at_ms), "restarts", AT(restart_count), "workers", \
        AT(worker_count), "memory_limit", AT(memory_limit_bytes), "pins_workers",                  \
        AT(pins_workers), "pins_memory", AT(pins_memory), "fresh", AT(fresh_number), "savepoint",  \
        AT(savepoint), "allows_state_loss", AT(allows_state_loss), "failures", AT(failures)
#define VALUE_OF(member) record->member
#define PLACE_OF(member) &record->member

const char *const served_state_names[SERVED_STATE_COUNT] = {
    "CREATED",    "INITIALIZING", "RUNNING", "RESTARTING",
    "CANCELLING", "CANCELED",     "FAILED",  "FINISHED",
};

JobId job_id_new(void) {
    JobId id;
    snprintf(id.text, sizeof(id.text), "%016" PRIx64 "%016" PRIx64, random_u64(), random_u64());
    return id;
}

bool job_id_parse(const char *text, JobId *id) {
    TRY(strspn(text, "0123456789abcdef") == JOB_ID_LENGTH && text[JOB_ID_LENGTH] == '\0');
    memcpy(id->text, text, sizeof(id->text));
    return true;
}

JobRecord job_record_copy(const JobRecord *record) {
    json_incref(record->name);
    json_incref(record->savepoint);
    json_incref(record->failures);
    return *record;
}

void job_record_free(JobRecord *record) {
    json_decref(record->name);
    json_decref(record->savepoint);
    json_decref(record->failures);
    *record = (JobRecord){0};
}

void job_record_add_failure(JobRecord *record, json_t *failure) {
    json_t *failures = json_pack("[o]", failure);
    for (size_t i = 0; i < MIN(json_array_size(record->failures), MOST_FAILURES - 1); i++) {
        json_array_append(failures, json_array_get(record->failures, i));
    }
    json_decref(record->failures);
    record->failures = failures;
}

static bool parse_course(const char *name, ServedState *course) {
    for (*course = SERVED_RUNNING; *course < SERVED_STATE_COUNT; (*course)++) {
        if (strcmp(served_state_names[*course], name) == 0) {
            return *course == SERVED_RUNNING || *course >= SERVED_CANCELED;
        }
    }
    return false;
}

static bool unpack_record(const char *folder, json_t *stored, JobRecord *record, Error *error) {
    if (json_integer_at(stored, "format") > RECORD_FORMAT) {
        return error_set(error, ERROR_STATE, "%s/job.json was written by a newer weir", folder);
    }
    int format = 0;
    const char *course = NULL;
    return (json_unpack(stored, RECORD_LAYOUT, "format", &format, "course", &course,
                        RECORD_MEMBERS(PLACE_OF)) == 0 &&
            parse_course(course, &record->course) && json_is_string(record->name)) ||
           error_set(error, ERROR_STATE, "%s/job.json is damaged", folder);
}

bool job_record_read(const char *folder, JobId id, JobRecord *record, Error *error) {
    *record = (JobRecord){id};
    json_t *stored = NULL;
    const bool succeeded = json_file_read(folder, "job.json", &stored, error) &&
                           unpack_record(folder, stored, record, error);
    json_decref(stored);
    if (!succeeded) {
        job_record_free(record);
    }
    return succeeded;
}

bool job_record_write(const char *folder, const JobRecord *record, Error *error) {
    json_t *stored = json_pack(RECORD_LAYOUT, "format", RECORD_FORMAT, "course",
                               served_state_names[record->course], RECORD_MEMBERS(VALUE_OF));
    const bool succeeded = json_file_replace(folder, "job.json", stored, error);
    json_decref(stored);
    return succeeded;
}

bool job_version_read(const char *folder, json_int_t number, json_t **version, Error *error) {
    char name[64];
    snprintf(name, sizeof(name), VERSION_NAME, number);
    TRY(json_file_read(folder, name, version, error));
    if (json_text_at(*version, "sql") == NULL) {
        json_decref(*version);
        *version = NULL;
        return error_set(error, ERROR_STATE, "%s/%s is damaged", folder, name);
    }
    return true;
}

bool job_version_write(const char *folder, const json_t *version, Error *error) {
    char name[64];
    snprintf(name, sizeof(name), VERSION_NAME, json_integer_at(version, "version"));
    return json_file_replace(folder, name, version, error);
}
