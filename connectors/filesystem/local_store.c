/* The stage lies beside the table's folder, where no reader of that looks: .NAME.overwrite-OWNER.
 * It holds the receipts, and in `new` the parts. One system call exchanges a folder of `new` with
 * the table's, after which the stage holds the old files. */
#include "connectors/filesystem/local_store.h"

#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/config/confinement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of the visible entries of one folder. */
typedef struct Census {
    int64_t own_bytes;
    bool has_others;
} Census;

static void *local_open(const PartTarget *target) {
    LocalStore *store = MEMORY_NEW(LocalStore, 1);
    *store = (LocalStore){target, .files = part_files_new(target->depth)};
    return store;
}

static const char *parent_of(Arena *arena, const char *path) {
    return dirname(arena_strdup(arena, path));
}

/* What would fail the exchange is found now, and not when all the work is done. */
static bool check_replaceable(LocalStore *store, const char *parent, Error *error) {
    const char *table = store->table_folder;
    struct stat own;
    struct stat outer;
    TRY((access(parent, W_OK) == 0 && stat(parent, &outer) == 0) ||
        error_errno(error, "cannot overwrite %s, since its new files are put in %s", table,
                    parent));
    if (stat(table, &own) != 0) {
        return true;
    }
    TRY(S_ISDIR(own.st_mode) ||
        error_set(error, ERROR_IO, "cannot overwrite %s, which is no folder", table));
    const bool is_mount_point = own.st_dev != outer.st_dev || own.st_ino == outer.st_ino;
    if (is_mount_point || (store->target->depth == 0 && folders_hold(&(Folders){&table, 1}, "."))) {
        error_set(error, ERROR_IO, "cannot overwrite %s, which %s", table,
                  is_mount_point ? "is a mount point" : "holds the working folder");
        return error_hint(error, "Give the table a folder below it.");
    }
    return true;
}

static bool find_stage(LocalStore *store, Error *error) {
    Arena *arena = &store->arena;
    const FileConfig *config = store->target->config;
    char resolved[PATH_MAX];
    store->table_folder =
        realpath(config->path, resolved) == NULL ? config->path : arena_strdup(arena, resolved);
    const char *parent = parent_of(arena, store->table_folder);
    store->stage = arena_printf(arena, "%s/.%s.overwrite-%016" PRIx64, parent,
                                strrchr(store->table_folder, '/') + 1, store->target->owner);
    store->files.folder = arena_printf(arena, "%s/new", store->stage);
    store->files.receipt_folder = store->stage;
    return file_table_check_reach(config, store->stage, error) && folder_create(parent, error) &&
           check_replaceable(store, parent, error);
}

static bool local_recover(void *untyped_store, const SinkRecovery *recovery, Error *error) {
    LocalStore *store = untyped_store;
    PartFiles *files = &store->files;
    store->stage = NULL;
    store->table_folder = store->target->config->path;
    files->folder = store->table_folder;
    files->receipt_folder = store->table_folder;
    TRY(!store->target->is_staged || find_stage(store, error));
    char *prefix = part_name_prefix(store->target);
    const bool is_recovered =
        folder_create(files->folder, error) && part_files_recover(files, recovery, prefix, error);
    free(prefix);
    /* The first row may be hours away. */
    return is_recovered && (access(files->folder, W_OK) == 0 ||
                            error_errno(error, "cannot write part files to %s", files->folder));
}

static bool local_prepare(void *untyped_store, Slice outbox, Error *error) {
    LocalStore *store = untyped_store;
    return part_files_prepare(&store->files, outbox, error);
}

static bool local_publish(void *untyped_store, Slice outbox, Error *error) {
    LocalStore *store = untyped_store;
    return part_files_publish(&store->files, outbox, error);
}

/* Without a slash at its end, so that a link is not followed. */
static const char *path_of(Arena *arena, const char *root, const char *folder) {
    return folder[0] == '\0'
               ? root
               : arena_printf(arena, "%s/%.*s", root, (int)strlen(folder) - 1, folder);
}

static bool touch_success_file(Arena *arena, const FileConfig *config, const char *folder,
                               Error *error) {
    const char *path = arena_printf(arena, "%s/%s", folder, config->commit.success_name);
    int descriptor = -1;
    TRY(file_table_check_reach(config, path, error) && folder_create(folder, error) &&
        file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &descriptor, error));
    close(descriptor);
    return file_sync(folder, error);
}

static bool local_write_success_file(void *untyped_store, const char *folder, Error *error) {
    const LocalStore *store = untyped_store;
    Arena arena = {0};
    const bool succeeded = touch_success_file(&arena, store->target->config,
                                              path_of(&arena, store->table_folder, folder), error);
    arena_free(&arena);
    return succeeded;
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || name[0] == '_';
}

static bool take_census(const PartTarget *target, const char *folder, Census *census,
                        Error *error) {
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        return errno == ENOENT || error_errno(error, "cannot list %s", folder);
    }
    char *prefix = part_name_prefix(target);
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct stat status;
        if (!slice_starts_with(slice_of(entry->d_name), slice_of(prefix))) {
            census->has_others |= !is_hidden(entry->d_name) &&
                                  strcmp(entry->d_name, target->config->commit.success_name) != 0;
        } else if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0) {
            census->own_bytes += status.st_size;
        }
    }
    free(prefix);
    closedir(listing);
    return true;
}

/* Which of the two holds the new files tells whether an earlier run has exchanged them. If neither
 * holds anything, doing so again does no harm. */
static bool find_progress(const LocalStore *store, const char *staged, const char *live,
                          int64_t staged_bytes, bool *is_exchanged, Error *error) {
    Census in_stage = {0};
    Census in_table = {0};
    TRY(take_census(store->target, staged, &in_stage, error) &&
        take_census(store->target, live, &in_table, error));
    *is_exchanged = in_stage.own_bytes == 0 && (in_stage.has_others || in_table.own_bytes > 0);
    return *is_exchanged || in_stage.own_bytes == staged_bytes ||
           part_refuse_stage(staged, in_stage.own_bytes, staged_bytes, error);
}

static bool exchange(Arena *arena, const FileConfig *config, const char *staged, const char *live,
                     Error *error) {
    TRY(folder_create(staged, error) && folder_create(parent_of(arena, live), error));
    TRY(!config->commit.writes_success_file || touch_success_file(arena, config, staged, error));
    struct stat old;
    if (stat(live, &old) != 0) {
        return file_rename(staged, live, error);
    }
    TRY(chmod(staged, old.st_mode & ALLPERMS) == 0 ||
        error_errno(error, "cannot give %s the permissions of %s", staged, live));
    if (renameat2(AT_FDCWD, staged, AT_FDCWD, live, RENAME_EXCHANGE) != 0) {
        const bool is_unsupported = errno == EINVAL || errno == EXDEV;
        error_errno(error, "cannot exchange %s with %s", live, staged);
        return is_unsupported &&
               error_hint(error, "INSERT OVERWRITE needs one file system that can exchange two "
                                 "folders, such as ext4, XFS or Btrfs. NFS cannot.");
    }
    return true;
}

/* They are no part of the table's contents, and may be another job's parts in progress. */
static bool bring_back_hidden(Arena *arena, const char *old, const char *live, Error *error) {
    struct stat status;
    if (lstat(old, &status) != 0 || !S_ISDIR(status.st_mode)) {
        return true;
    }
    DIR *listing = opendir(old);
    TRY(listing != NULL || error_errno(error, "cannot list %s", old));
    bool succeeded = true;
    for (const struct dirent *entry; succeeded && (entry = readdir(listing)) != NULL;) {
        const char *name = entry->d_name;
        if (is_hidden(name) && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            const char *path = arena_printf(arena, "%s/%s", live, name);
            succeeded = renameat2(dirfd(listing), name, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
                        errno == EEXIST || error_errno(error, "cannot put back %s", path);
        }
    }
    closedir(listing);
    return succeeded && file_sync(live, error);
}

static bool replace_folder(const LocalStore *store, Arena *arena, const char *folder,
                           int64_t staged_bytes, Error *error) {
    const FileConfig *config = store->target->config;
    const char *staged = path_of(arena, store->files.folder, folder);
    const char *live = path_of(arena, store->table_folder, folder);
    bool is_exchanged = false;
    TRY(file_table_check_reach(config, live, error) &&
        find_progress(store, staged, live, staged_bytes, &is_exchanged, error));
    TRY(is_exchanged || exchange(arena, config, staged, live, error));
    crash_point("folder-replaced");
    return bring_back_hidden(arena, staged, live, error) &&
           file_sync(parent_of(arena, live), error);
}

static bool local_replace(void *store, const char *folder, int64_t staged_bytes, Error *error) {
    Arena arena = {0};
    const bool succeeded = replace_folder(store, &arena, folder, staged_bytes, error);
    arena_free(&arena);
    return succeeded;
}

static bool local_remove_stage(void *untyped_store, Error *error) {
    const LocalStore *store = untyped_store;
    /* A table that got no partition is empty, and not missing. */
    return folder_create(store->table_folder, error) && file_remove(store->stage, error);
}

static bool local_finish(void *untyped_store, Error *error) {
    LocalStore *store = untyped_store;
    return part_files_remove_receipts(&store->files, error);
}

static void local_close(void *untyped_store) {
    LocalStore *store = untyped_store;
    part_files_free(&store->files);
    arena_free(&store->arena);
    free(store);
}

const PartStoreType local_store_type = {
    .open = local_open,
    .recover = local_recover,
    .prepare = local_prepare,
    .publish = local_publish,
    .write_success_file = local_write_success_file,
    .replace = local_replace,
    .remove_stage = local_remove_stage,
    .finish = local_finish,
    .close = local_close,
};
