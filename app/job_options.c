#include "app/job_options.h"

#include "runtime/base/local_path.h"
#include "runtime/checkpoint/manifest.h"
#include "runtime/checkpoint/savepoint.h"

#define DEFAULT_FOLDER ".weir"

const char *script_name(Arena *arena, const char *path) {
    const char *file = basename(path);
    const char *dot = strrchr(file, '.');
    return dot == NULL || dot == file ? file
                                      : arena_string(arena, (Slice){file, (size_t)(dot - file)});
}

/* A name is one folder, whatever it holds, and different names are different folders. */
static const char *folder_name(Arena *arena, const char *name) {
    Buffer folder = {0};
    for (const char *at = name; *at != '\0'; at++) {
        if (*at == '/' || *at == '%' || (uint8_t)*at < ' ' || (at == name && *at == '.')) {
            buffer_printf(&folder, "%%%02X", *at);
        } else {
            buffer_append_char(&folder, *at);
        }
    }
    const char *copy = arena_strdup(arena, buffer_string(&folder));
    buffer_free(&folder);
    return copy;
}

static bool is_in_s3(const Settings *settings) {
    return settings->checkpoint_folder != NULL && s3_is_uri(settings->checkpoint_folder);
}

static bool default_state_folder(Arena *arena, const Settings *settings, const char *name,
                                 const char **folder, Error *error) {
    const char *base = settings->checkpoint_folder;
    base = base == NULL || base[0] == '\0' || is_in_s3(settings) ? DEFAULT_FOLDER : base;
    if (!local_path_strip_scheme("execution.checkpointing.dir", &base, error)) {
        return error_hint(error, "Give a path, a file:/// URI or an s3:// URI.");
    }
    *folder = arena_printf(arena, "%s/%s", base, folder_name(arena, name));
    return true;
}

static bool create_mirror(Arena *arena, const Settings *settings, JobOptions *options,
                          Error *error) {
    S3Address address;
    TRY(s3_address_resolve(arena, &settings->s3, settings->checkpoint_folder, &address, error));
    address = s3_address_below(arena, &address, folder_name(arena, options->name));
    if (options->number > 1) {
        address =
            s3_address_below(arena, &address, arena_printf(arena, "job-%zu", options->number));
    }
    options->mirror = mirror_create(&address);
    return true;
}

static bool choose_savepoint(const Settings *settings, JobOptions *options, Error *error) {
    if (options->savepoint_path == NULL && settings->savepoint_path != NULL &&
        settings->savepoint_path[0] != '\0') {
        options->savepoint_path = settings->savepoint_path;
    }
    return options->savepoint_path == NULL ||
           local_path_strip_scheme("--from-savepoint", &options->savepoint_path, error);
}

bool job_options_choose(Arena *arena, const Arguments *arguments, const Script *script,
                        size_t index, JobOptions *options, Error *error) {
    const ScriptJob job = script->jobs.items[index];
    const Settings *settings = job.graph->settings;
    /* Only a server gives a name, which it keeps unique. */
    const char *name = arguments->name != NULL ? arguments->name : settings->pipeline_name;
    *options = (JobOptions){
        .name = name == NULL || name[0] == '\0' ? script_name(arena, arguments->script_path) : name,
        .number = job.number,
        .state_folder = arguments->state_folder,
        .is_fresh = arguments->is_fresh,
        .savepoint_path = arguments->savepoint_path,
        .allows_state_loss = arguments->allows_state_loss || settings->allows_state_loss};
    TRY(choose_savepoint(settings, options, error));
    if (options->state_folder == NULL && job.graph->is_query) {
        return true;
    }
    if (options->state_folder == NULL) {
        TRY(default_state_folder(arena, settings, options->name, &options->state_folder, error));
    } else if (!local_path_strip_scheme("--state-dir", &options->state_folder, error)) {
        return error_hint(error, "For state in S3, set 'execution.checkpointing.dir'.");
    }
    if (job.number > 1) {
        options->state_folder =
            arena_printf(arena, "%s/job-%zu", options->state_folder, job.number);
    } else if (job.number == 0) {
        options->state_folder =
            arena_printf(arena, "%s/report-%zu", options->state_folder, index + 1);
    }
    return job.number == 0 || !is_in_s3(settings) || create_mirror(arena, settings, options, error);
}

static bool may_take_savepoint(const JobOptions *options) {
    return options->savepoint_path != NULL && options->number != 0 && options->state_folder != NULL;
}

static bool read_saved_number(Arena *arena, const char *path, size_t *number, Error *error) {
    Savepoint savepoint;
    Manifest manifest = {0};
    const bool succeeded = savepoint_open(path, &savepoint, error) &&
                           manifest_read(arena, savepoint.checkpoint.manifest, &manifest, error);
    *number = manifest.job_number;
    savepoint_free(&savepoint);
    return succeeded;
}

/* Among several jobs, a savepoint is for the one that it was taken from. */
static bool find_saved_job(Arena *arena, const JobOptions *options, size_t count, size_t *index,
                           Error *error) {
    size_t candidate_count = 0;
    for (size_t i = 0; i < count; i++) {
        *index = may_take_savepoint(&options[i]) ? i : *index;
        candidate_count += may_take_savepoint(&options[i]);
    }
    if (candidate_count < 2) {
        return candidate_count == 1 ||
               error_set(error, ERROR_SQL,
                         "a query can start from a savepoint only with --state-dir");
    }
    const char *path = options[*index].savepoint_path;
    size_t number = 0;
    TRY(read_saved_number(arena, path, &number, error));
    for (*index = 0; *index < count; (*index)++) {
        if (options[*index].number == number && may_take_savepoint(&options[*index])) {
            return true;
        }
    }
    return error_set(error, ERROR_STATE, "%s is a savepoint of job %zu, which this script lacks",
                     path, number);
}

static bool assign_savepoint(Arena *arena, JobOptions *options, size_t count, Error *error) {
    size_t index = 0;
    TRY(find_saved_job(arena, options, count, &index, error));
    for (size_t i = 0; i < count; i++) {
        options[i].is_passed_over = i < index && options[i].state_folder != NULL;
        options[i].savepoint_path = i == index ? options[i].savepoint_path : NULL;
    }
    return true;
}

static bool refuse_savepoint_as_folder(const char *folder, Error *error) {
    if (folder == NULL || !savepoint_exists(folder)) {
        return true;
    }
    error_set(error, ERROR_SQL, "%s is a savepoint, in which no job may keep its state", folder);
    return error_hint(error, "Start from it with --from-savepoint.");
}

bool job_options_choose_all(Arena *arena, const Arguments *arguments, const Script *script,
                            JobOptions **options, Error *error) {
    JobOptions *all = ARENA_NEW(arena, JobOptions, script->jobs.count);
    *options = all;
    bool has_savepoint = false;
    for (size_t i = 0; i < script->jobs.count; i++) {
        TRY(job_options_choose(arena, arguments, script, i, &all[i], error));
        TRY(refuse_savepoint_as_folder(all[i].state_folder, error));
        has_savepoint |= all[i].savepoint_path != NULL;
    }
    return !has_savepoint || assign_savepoint(arena, all, script->jobs.count, error);
}

void job_options_close(JobOptions *options) {
    mirror_destroy(options->mirror);
    options->mirror = NULL;
}
