#include "connectors/filesystem/part_files.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/wire.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Part {
    char *hidden_path;
    char *path;
    int64_t length;
    PartState state;
} Part;

/* Sets *has_acted if the folder's entries must be synced for this part. */
typedef bool (*PartAction)(const Part *part, bool *has_acted, Error *error);

char *part_name_prefix(uint64_t instance_id) {
    return memory_printf("part-%016" PRIx64 "-", instance_id);
}

/* Of the folders at the start of a name. */
static size_t partition_length(Slice name) {
    const char *slash = memrchr(name.data, '/', name.length);
    return slash == NULL ? 0 : (size_t)(slash + 1 - name.data);
}

char *part_hidden_path(const char *folder, Slice name) {
    const size_t partition = partition_length(name);
    return memory_printf("%s/%.*s.%.*s.inprogress", folder, (int)partition, name.data,
                         (int)(name.length - partition), name.data + partition);
}

void part_outbox_add(Buffer *outbox, Slice name, int64_t length, PartState state) {
    wire_put_slice(outbox, name);
    wire_put_varint(outbox, (uint64_t)length);
    wire_put_varint(outbox, state);
}

static bool sync_partition(const char *folder, Slice partition, Error *error) {
    char *path = memory_printf("%s/%.*s", folder, (int)partition.length, partition.data);
    /* A reader may have taken a published folder away. */
    const bool succeeded = !file_exists(path) || file_sync(path, error);
    free(path);
    return succeeded;
}

static bool act_on_parts(const char *folder, Slice outbox, PartAction action, Error *error) {
    WireReader reader = {.rest = outbox};
    bool has_acted = false;
    Slice partition = SLICE("");
    while (reader.rest.length > 0) {
        const Slice name = wire_get_slice(&reader);
        const int64_t length = (int64_t)wire_get_varint(&reader);
        const uint64_t state = wire_get_varint(&reader);
        if (reader.failed || state > PART_UNCHANGED) {
            return error_set(error, ERROR_STATE, "the stored list of part files is damaged");
        }
        const Slice own_partition = {name.data, partition_length(name)};
        if (!slice_equal(own_partition, partition)) {
            TRY(!has_acted || sync_partition(folder, partition, error));
            has_acted = false;
            partition = own_partition;
        }
        const Part part = {part_hidden_path(folder, name),
                           memory_printf("%s/%.*s", folder, (int)name.length, name.data), length,
                           (PartState)state};
        const bool succeeded = action(&part, &has_acted, error);
        free(part.hidden_path);
        free(part.path);
        TRY(succeeded);
    }
    return !has_acted || sync_partition(folder, partition, error);
}

static bool prepare_part(const Part *part, bool *has_acted, Error *error) {
    *has_acted |= part->state != PART_UNCHANGED;
    return part->state == PART_UNCHANGED || file_sync(part->hidden_path, error);
}

bool part_files_prepare(const char *folder, Slice outbox, Error *error) {
    return act_on_parts(folder, outbox, prepare_part, error);
}

static bool publish_part(const Part *part, bool *has_acted, Error *error) {
    *has_acted |= part->state == PART_COMPLETE;
    return part->state != PART_COMPLETE || file_rename(part->hidden_path, part->path, error);
}

bool part_files_publish(const char *folder, Slice outbox, Error *error) {
    return act_on_parts(folder, outbox, publish_part, error);
}

static bool copy_start(int source, const char *path, int64_t length, Error *error) {
    int target = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &target, error));
    ssize_t count = 0;
    while (length > 0 && (count = sendfile(target, source, NULL, (size_t)length)) > 0) {
        length -= count;
    }
    const bool succeeded = length == 0 || error_errno(error, "cannot write %s", path);
    close(target);
    return succeeded && file_sync(path, error);
}

/* A copy of the job that has been fenced may not know it yet, and goes on writing to the file that
 * it holds. So that one is replaced, and what is written to it later is never seen. */
static bool cut_to_committed(const Part *part, int descriptor, Error *error) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
        return ftruncate(descriptor, part->length) == 0 ||
               error_errno(error, "cannot truncate %s", part->hidden_path);
    }
    char *copy_path = memory_printf("%s.inprogress", part->hidden_path);
    const bool succeeded = copy_start(descriptor, copy_path, part->length, error) &&
                           file_rename(copy_path, part->hidden_path, error);
    free(copy_path);
    return succeeded;
}

/* Whoever reads the folder may have taken a published file away. But one that was still open has
 * been published only if an earlier recovery was cut short. */
static bool judge_absence(const Part *part, Error *error) {
    if (file_exists(part->path)) {
        return true;
    }
    if (part->state == PART_COMPLETE) {
        log_warning("the committed file %s is gone; unless a reader took it, its rows are lost",
                    part->path);
        return true;
    }
    error_set(error, ERROR_STATE, "%s is missing, but %" PRId64 " bytes of it were committed",
              part->hidden_path, part->length);
    return error_hint(error, "Restore the file. To go on without its rows, create an empty %s.",
                      part->path);
}

static bool recover_part(const Part *part, bool *has_acted, Error *error) {
    *has_acted = true;
    struct stat status;
    if (stat(part->hidden_path, &status) != 0) {
        TRY(errno == ENOENT || error_errno(error, "cannot read %s", part->hidden_path));
        return judge_absence(part, error);
    }
    if (status.st_size < part->length) {
        error_set(error, ERROR_STATE, "%s has %" PRId64 " bytes, but %" PRId64 " were committed",
                  part->hidden_path, (int64_t)status.st_size, part->length);
        return error_hint(error, "Restore the file, or start over with --fresh.");
    }
    int descriptor = -1;
    TRY(file_open(part->hidden_path, O_RDWR, &descriptor, error));
    /* The lock is held until the name is gone, since a writer may open its part again. */
    const bool succeeded = cut_to_committed(part, descriptor, error) &&
                           file_sync(part->hidden_path, error) &&
                           file_rename(part->hidden_path, part->path, error);
    close(descriptor);
    return succeeded;
}

static bool is_partition(DIR *listing, const char *name) {
    struct stat status;
    return strchr(name, '=') != NULL && fstatat(dirfd(listing), name, &status, 0) == 0 &&
           S_ISDIR(status.st_mode);
}

static bool remove_uncommitted(const char *folder, size_t depth, uint64_t instance_id,
                               Error *error) {
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        return error_errno(error, "cannot write part files to %s", folder);
    }
    char *prefix = part_name_prefix(instance_id);
    bool succeeded = true;
    for (const struct dirent *entry = readdir(listing); succeeded && entry != NULL;
         entry = readdir(listing)) {
        const char *name = entry->d_name;
        const char *extension = strrchr(name, '.');
        if (name[0] == '.' && slice_starts_with(slice_of(name + 1), slice_of(prefix)) &&
            strcmp(extension, ".inprogress") == 0) {
            succeeded = unlinkat(dirfd(listing), name, 0) == 0 ||
                        error_errno(error, "cannot remove %s/%s", folder, name);
        } else if (depth > 0 && is_partition(listing, name)) {
            char *partition = memory_printf("%s/%s", folder, name);
            /* Old partitions may have been made read-only, and then hold nothing to remove. */
            succeeded = access(partition, R_OK | W_OK) != 0 ||
                        remove_uncommitted(partition, depth - 1, instance_id, error);
            free(partition);
        }
    }
    free(prefix);
    closedir(listing);
    return succeeded;
}

bool part_files_recover(const char *folder, size_t depth, const SinkRecovery *recovery,
                        Error *error) {
    TRY(folder_create(folder, error));
    for (size_t i = 0; i < recovery->outbox_count; i++) {
        TRY(act_on_parts(folder, recovery->outbox[i], recover_part, error));
    }
    return remove_uncommitted(folder, depth, recovery->instance_id, error);
}
