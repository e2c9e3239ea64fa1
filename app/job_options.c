#include "app/job_options.h"

#include "runtime/base/local_path.h"

#define DEFAULT_FOLDER ".weir"

static const char *script_name(Arena *arena, const char *path) {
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

bool job_options_choose(Arena *arena, const Arguments *arguments, const Script *script,
                        size_t index, JobOptions *options, Error *error) {
    const ScriptJob job = script->jobs.items[index];
    const Settings *settings = job.graph->settings;
    const char *name = settings->pipeline_name;
    *options = (JobOptions){
        .name = name == NULL || name[0] == '\0' ? script_name(arena, arguments->script_path) : name,
        .number = job.number,
        .state_folder = arguments->state_folder,
        .is_fresh = arguments->is_fresh};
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

void job_options_close(JobOptions *options) {
    mirror_destroy(options->mirror);
    options->mirror = NULL;
}
