#include "app/script_progress.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"

#include <inttypes.h>

#define FILE_NAME "weir.script"
#define HEAD "weir1 "

static void write_line(const ScriptProgress *progress, bool is_finished, Buffer *line) {
    buffer_printf(line, HEAD "%016" PRIx64 " %016" PRIx64 " %d %zx", progress->run_hash,
                  progress->text_hash, is_finished, progress->fresh_from);
    buffer_printf(line, " %016" PRIx64 "\n", hash_bytes(buffer_slice(line)));
}

static bool adopt(ScriptProgress *progress, Buffer *line) {
    TRY(slice_starts_with(buffer_slice(line), SLICE(HEAD)));
    char *rest = NULL;
    ScriptProgress stored = {.run_hash = strtoull(buffer_string(line) + strlen(HEAD), &rest, 16)};
    stored.text_hash = strtoull(rest, &rest, 16);
    const bool is_finished = strtoull(rest, &rest, 16) != 0;
    stored.fresh_from = strtoull(rest, &rest, 16);
    Buffer expected = {0};
    write_line(&stored, is_finished, &expected);
    const bool is_whole = slice_equal(buffer_slice(&expected), buffer_slice(line));
    buffer_free(&expected);
    TRY(is_whole);
    if (!is_finished || stored.text_hash == progress->text_hash) {
        progress->run_hash = stored.run_hash;
    }
    progress->fresh_from = stored.fresh_from;
    return true;
}

/* A path, or a URI. The caller frees it. */
static char *place_of(const JobOptions *keeper) {
    return memory_printf("%s/" FILE_NAME, keeper->mirror == NULL ? keeper->state_folder
                                                                 : mirror_uri(keeper->mirror));
}

static bool read_line(const JobOptions *keeper, const char *place, Buffer *line, bool *exists,
                      Error *error) {
    if (keeper->mirror == NULL) {
        *exists = file_exists(place);
        return !*exists || file_read_all(place, line, error);
    }
    S3Version version;
    TRY(s3_get(mirror_client(keeper->mirror), FILE_NAME, line, &version, error));
    *exists = s3_exists(&version);
    return true;
}

bool script_progress_load(ScriptProgress *progress, Error *error) {
    char *place = place_of(progress->keeper);
    Buffer line = {0};
    bool exists = false;
    const bool succeeded = read_line(progress->keeper, place, &line, &exists, error) &&
                           (!exists || adopt(progress, &line) ||
                            error_set(error, ERROR_STATE, "%s is damaged", place));
    buffer_free(&line);
    free(place);
    return succeeded;
}

bool script_progress_save(const ScriptProgress *progress, bool is_finished, Error *error) {
    const JobOptions *keeper = progress->keeper;
    Buffer line = {0};
    write_line(progress, is_finished, &line);
    const bool succeeded =
        keeper->mirror == NULL
            ? file_replace(keeper->state_folder, FILE_NAME, buffer_slice(&line), error)
            : s3_put(mirror_client(keeper->mirror), FILE_NAME, buffer_slice(&line), NULL, error);
    buffer_free(&line);
    return succeeded;
}
