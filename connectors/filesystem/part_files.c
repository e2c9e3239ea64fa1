#include "connectors/filesystem/part_files.h"

#include "runtime/base/clock.h"
#include "runtime/base/file_stream.h"
#include "runtime/base/files.h"
#include "runtime/base/wire.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN_SUFFIX ".inprogress"
#define RECEIPT_SUFFIX ".published"
/* Reading back all that a running job writes would slow a fast one, whose parts are hidden for
 * moments only. This rate takes under a hundredth of a core. */
#define READ_BACK_BYTES_PER_MS ((int64_t)(32 * KIB))
#define READ_BACK_HEAD_START_MS 1000

typedef struct Part {
    PartEntry entry;
    char *hidden_path;
    char *path;
    char *receipt_path;
} Part;

/* One pass over an outbox. */
typedef struct Pass {
    PartFiles *files;
    const SinkRecovery *recovery; /* NULL unless it is one. */
    bool has_acted;               /* The entries of the current folder must be synced. */
} Pass;

typedef bool (*PartAction)(Pass *pass, const Part *part, Error *error);

PartFiles part_files_new(size_t depth) {
    return (PartFiles){.depth = depth, .began_at_ms = clock_steady_ms()};
}

void part_files_free(PartFiles *files) {
    for (size_t i = 0; i < files->receipts.count; i++) {
        free(files->receipts.items[i]);
    }
    free(files->receipts.items);
}

char *part_hidden_path(const char *folder, Slice name) {
    const size_t partition = part_folder_length(name);
    return memory_printf("%s/%.*s.%.*s" HIDDEN_SUFFIX, folder, (int)partition, name.data,
                         (int)(name.length - partition), name.data + partition);
}

void part_outbox_add(Buffer *outbox, PartEntry entry) {
    wire_put_slice(outbox, entry.name);
    wire_put_varint(outbox, (uint64_t)entry.length);
    wire_put_u64(outbox, entry.checksum);
    wire_put_varint(outbox, entry.state);
}

static bool read_entry(WireReader *reader, PartEntry *entry, Error *error) {
    entry->name = wire_get_slice(reader);
    entry->length = (int64_t)wire_get_varint(reader);
    entry->checksum = wire_get_u64(reader);
    const uint64_t state = wire_get_varint(reader);
    entry->state = (PartState)MIN(state, PART_UNCHANGED);
    return (!reader->failed && state <= PART_UNCHANGED && entry->length >= 0) ||
           part_refuse_outbox(error);
}

static bool sync_if_acted(Pass *pass, Slice partition, Error *error) {
    if (!pass->has_acted) {
        return true;
    }
    pass->has_acted = false;
    char *path =
        memory_printf("%s/%.*s", pass->files->folder, (int)partition.length, partition.data);
    /* A reader may have taken a published folder away. */
    const bool succeeded = file_sync(path, error) || !file_exists(path);
    free(path);
    return succeeded;
}

static bool act_on_part(Pass *pass, PartEntry entry, PartAction action, Error *error) {
    const char *folder = pass->files->folder;
    const Slice own_name = slice_skip(entry.name, part_folder_length(entry.name));
    const Part part = {entry, part_hidden_path(folder, entry.name),
                       memory_printf("%s/%.*s", folder, (int)entry.name.length, entry.name.data),
                       memory_printf("%s/.%.*s" RECEIPT_SUFFIX, pass->files->receipt_folder,
                                     (int)own_name.length, own_name.data)};
    const bool succeeded = action(pass, &part, error);
    free(part.hidden_path);
    free(part.path);
    free(part.receipt_path);
    return succeeded;
}

static bool act_on_parts(Pass pass, Slice outbox, PartAction action, Error *error) {
    const size_t receipt_count = pass.files->receipts.count;
    Slice partition = SLICE("");
    for (WireReader reader = {.rest = outbox}; reader.rest.length > 0;) {
        PartEntry entry;
        TRY(read_entry(&reader, &entry, error));
        const Slice own_partition = {entry.name.data, part_folder_length(entry.name)};
        TRY(slice_equal(own_partition, partition) || sync_if_acted(&pass, partition, error));
        partition = own_partition;
        TRY(act_on_part(&pass, entry, action, error));
    }
    TRY(sync_if_acted(&pass, partition, error));
    const PartFiles *files = pass.files;
    const bool lie_apart = files->depth > 0 || files->receipt_folder != files->folder;
    return !lie_apart || files->receipts.count == receipt_count ||
           file_sync(files->receipt_folder, error);
}

static bool hint_at_repair(const Part *part, Error *error) {
    return error_hint(error,
                      "If the next run stops at it too, restore the file. To go on without its "
                      "rows, remove it and create an empty %s.",
                      part->path);
}

/* Unless `is_closed`, the file may have more bytes than are listed. */
static bool check_length(const Part *part, bool is_closed, Error *error) {
    struct stat status;
    TRY(stat(part->hidden_path, &status) == 0 ||
        error_errno(error, "cannot read %s", part->hidden_path));
    if (is_closed ? status.st_size == part->entry.length : status.st_size >= part->entry.length) {
        return true;
    }
    error_set(error, ERROR_STATE, "%s has %" PRId64 " bytes, but %" PRId64 " were written",
              part->hidden_path, (int64_t)status.st_size, part->entry.length);
    return hint_at_repair(part, error);
}

static bool check_contents(const Part *part, Error *error) {
    FileStream *stream = NULL;
    const bool is_read =
        file_stream_open(part->hidden_path, &stream, error) &&
        file_stream_read(stream, NULL, MIN((size_t)part->entry.length, file_stream_left(stream)),
                         error);
    const bool is_sound = is_read && file_stream_checksum(stream) == part->entry.checksum;
    file_stream_close(stream);
    if (is_sound || !is_read) {
        return is_sound;
    }
    error_set(error, ERROR_STATE, "%s is damaged: it does not hold the bytes that were written",
              part->hidden_path);
    return hint_at_repair(part, error);
}

static bool can_afford_reading(PartFiles *files, int64_t length) {
    const int64_t age_ms = clock_steady_ms() - files->began_at_ms + READ_BACK_HEAD_START_MS;
    TRY(files->bytes_read_back + length <= age_ms * READ_BACK_BYTES_PER_MS);
    files->bytes_read_back += length;
    return true;
}

static bool prepare_part(Pass *pass, const Part *part, Error *error) {
    if (part->entry.state == PART_UNCHANGED) {
        return true;
    }
    TRY(!file_exists(part->path) ||
        error_set(error, ERROR_FENCED, "another copy of the job has published %s", part->path));
    pass->has_acted = true;
    const bool is_complete = part->entry.state == PART_COMPLETE;
    TRY(check_length(part, is_complete, error) && file_sync(part->hidden_path, error));
    return !is_complete || !can_afford_reading(pass->files, part->entry.length) ||
           check_contents(part, error);
}

bool part_files_prepare(PartFiles *files, Slice outbox, Error *error) {
    files->are_receipts_old = true;
    return act_on_parts((Pass){files}, outbox, prepare_part, error);
}

static bool rename_with_receipt(Pass *pass, const Part *part, Error *error) {
    pass->has_acted = true;
    const int receipt = open(part->receipt_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (receipt < 0) {
        TRY(errno == EEXIST || error_errno(error, "cannot create %s", part->receipt_path));
        return file_rename(part->hidden_path, part->path, error);
    }
    const bool is_renamed = file_rename(part->hidden_path, part->path, error);
    close(receipt);
    if (is_renamed) {
        LIST_PUSH(&pass->files->receipts, memory_strdup(part->receipt_path));
    } else {
        unlink(part->receipt_path);
    }
    return is_renamed;
}

bool part_files_remove_receipts(PartFiles *files, Error *error) {
    files->are_receipts_old = false;
    for (; files->receipts.count > 0; files->receipts.count--) {
        char *path = files->receipts.items[files->receipts.count - 1];
        TRY(file_remove(path, error));
        free(path);
    }
    return true;
}

static bool publish_part(Pass *pass, const Part *part, Error *error) {
    return part->entry.state != PART_COMPLETE || rename_with_receipt(pass, part, error);
}

bool part_files_publish(PartFiles *files, Slice outbox, Error *error) {
    TRY(!files->are_receipts_old || part_files_remove_receipts(files, error));
    return act_on_parts((Pass){files}, outbox, publish_part, error);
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
        return ftruncate(descriptor, part->entry.length) == 0 ||
               error_errno(error, "cannot truncate %s", part->hidden_path);
    }
    char *copy_path = memory_printf("%s" HIDDEN_SUFFIX, part->hidden_path);
    const bool succeeded = copy_start(descriptor, copy_path, part->entry.length, error) &&
                           file_rename(copy_path, part->hidden_path, error);
    free(copy_path);
    return succeeded;
}

static bool judge_absence(const SinkRecovery *recovery, const Part *part, Error *error) {
    if (recovery->is_sent && part->entry.state == PART_COMPLETE) {
        return true;
    }
    struct stat published;
    if (stat(part->path, &published) == 0) {
        return part_check_published(part->path, published.st_size, part->entry.length, error);
    }
    return file_exists(part->receipt_path) ||
           part_judge_loss(recovery, part->hidden_path, part->path, part->entry.length, error);
}

static bool recover_part(Pass *pass, const Part *part, Error *error) {
    const int descriptor = open(part->hidden_path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        TRY(errno == ENOENT || error_errno(error, "cannot open %s", part->hidden_path));
        /* Its rename may not be durable yet. */
        pass->has_acted = true;
        return judge_absence(pass->recovery, part, error);
    }
    /* The lock is held until the name is gone, since a writer may open its part again. */
    const bool succeeded = check_length(part, false, error) && check_contents(part, error) &&
                           cut_to_committed(part, descriptor, error) &&
                           file_sync(part->hidden_path, error) &&
                           rename_with_receipt(pass, part, error);
    close(descriptor);
    return succeeded;
}

static bool is_partition(DIR *listing, const char *name) {
    struct stat status;
    return strchr(name, '=') != NULL && fstatat(dirfd(listing), name, &status, 0) == 0 &&
           S_ISDIR(status.st_mode);
}

static bool is_own_hidden(const char *name, const char *prefix, const char *suffix) {
    return name[0] == '.' && slice_starts_with(slice_of(name + 1), slice_of(prefix)) &&
           strcmp(strrchr(name, '.'), suffix) == 0;
}

/* Removes the hidden parts whose names begin with `prefix`, and takes charge of such receipts. */
static bool clear_folder(PartFiles *files, const char *folder, size_t depth, const char *prefix,
                         Error *error) {
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        /* A reader may have just taken a partition away. */
        return (errno == ENOENT && depth < files->depth) ||
               error_errno(error, "cannot write part files to %s", folder);
    }
    bool succeeded = true;
    for (const struct dirent *entry = readdir(listing); succeeded && entry != NULL;
         entry = readdir(listing)) {
        const char *name = entry->d_name;
        if (is_own_hidden(name, prefix, HIDDEN_SUFFIX)) {
            succeeded = unlinkat(dirfd(listing), name, 0) == 0 || errno == ENOENT ||
                        error_errno(error, "cannot remove %s/%s", folder, name);
        } else if (is_own_hidden(name, prefix, RECEIPT_SUFFIX)) {
            LIST_PUSH(&files->receipts, memory_printf("%s/%s", folder, name));
        } else if (depth > 0 && is_partition(listing, name)) {
            char *partition = memory_printf("%s/%s", folder, name);
            /* Old partitions may have been made read-only, and then hold nothing to remove. */
            succeeded = access(partition, R_OK | W_OK) != 0 ||
                        clear_folder(files, partition, depth - 1, prefix, error);
            free(partition);
        }
    }
    closedir(listing);
    return succeeded;
}

bool part_files_recover(PartFiles *files, const SinkRecovery *recovery, const char *prefix,
                        Error *error) {
    for (size_t i = 0; i < recovery->outbox_count; i++) {
        TRY(act_on_parts((Pass){files, recovery}, recovery->outbox[i], recover_part, error));
    }
    TRY(clear_folder(files, files->folder, files->depth, prefix, error));
    const bool needs_receipts = recovery->outbox_count > 0 || recovery->is_left_behind;
    return needs_receipts || part_files_remove_receipts(files, error);
}
