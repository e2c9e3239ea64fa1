#include "connectors/filesystem/part_store.h"

#include "runtime/base/log.h"

#include <inttypes.h>

char *part_name_prefix(const PartTarget *target) {
    return memory_printf("part-%016" PRIx64 "-", target->owner);
}

size_t part_folder_length(Slice name) {
    const char *slash = memrchr(name.data, '/', name.length);
    return slash == NULL ? 0 : (size_t)(slash + 1 - name.data);
}

bool part_refuse_outbox(Error *error) {
    return error_set(error, ERROR_STATE, "the stored list of part files is damaged");
}

bool part_refuse_stage(const char *place, int64_t found_bytes, int64_t staged_bytes, Error *error) {
    error_set(error, ERROR_STATE,
              "%s holds %" PRId64 " bytes of new part files, but %" PRId64 " were written", place,
              found_bytes, staged_bytes);
    return error_hint(error, "Restore them, or run the overwrite again with --fresh.");
}

/* A job that starts from an earlier savepoint publishes the part at the length it had then. An
 * empty file is the user's consent to go on without the part. */
bool part_check_published(const char *path, int64_t length, int64_t committed_length,
                          Error *error) {
    if (length == 0 || length >= committed_length) {
        return true;
    }
    error_set(error, ERROR_STATE,
              "%s has been published with %" PRId64 " bytes, but %" PRId64 " were committed", path,
              length, committed_length);
    return error_hint(error, "If another job has started from an earlier savepoint, go on with "
                             "that job, or start from that savepoint with an empty state folder.");
}

bool part_judge_loss(const SinkRecovery *recovery, const char *hidden, const char *path,
                     int64_t committed_length, Error *error) {
    if (recovery->is_left_behind) {
        log_warning("%s is gone, so it is assumed that the job which wrote it has published it",
                    hidden);
        return true;
    }
    error_set(error, ERROR_STATE, "%s is missing, but %" PRId64 " bytes of it were committed",
              hidden, committed_length);
    return error_hint(error, "Restore the file. To go on without its rows, create an empty %s.",
                      path);
}
