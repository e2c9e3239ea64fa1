/* Adds files to the state in S3, and removes them. */
#include "runtime/base/crash_point.h"
#include "runtime/base/folder_tree.h"
#include "runtime/checkpoint/mirror_objects.h"
#include "runtime/checkpoint/mirror_parts.h"

#include <stdio.h>

typedef struct Change {
    const char *const *removed; /* Names of files and folders. */
    size_t removed_count;
    MirrorFiles added;
} Change;

static bool is_removed(const Change *change, const char *name) {
    for (size_t i = 0; i < change->removed_count; i++) {
        const Slice removed = slice_of(change->removed[i]);
        const bool is_folder = removed.length == 0 || removed.data[removed.length - 1] == '/';
        if (is_folder ? slice_starts_with(slice_of(name), removed)
                      : slice_equal(slice_of(name), removed)) {
            return true;
        }
    }
    return false;
}

static bool commit_change(Mirror *mirror, const Change *change, MirrorFiles *garbage,
                          Error *error) {
    MirrorFiles next = {0};
    for (size_t i = 0; i < mirror->files.count; i++) {
        const MirrorFile *file = &mirror->files.items[i];
        const MirrorFile *successor = mirror_files_find(&change->added, file->name);
        if (!is_removed(change, file->name)) {
            LIST_PUSH(&next, *file);
        } else if (successor == NULL || successor->id != file->id) {
            LIST_PUSH(garbage, *file);
        }
    }
    for (size_t i = 0; i < change->added.count; i++) {
        LIST_PUSH(&next, change->added.items[i]);
    }
    const bool is_committed = (change->added.count == 0 && garbage->count == 0) ||
                              mirror_commit_files(mirror, &next, error);
    free(is_committed ? mirror->files.items : next.items);
    if (is_committed) {
        mirror->files = next;
    }
    return is_committed;
}

static bool make_change(Mirror *mirror, const Change *change, Error *error) {
    MirrorFiles garbage = {0};
    crash_point("objects-uploaded");
    pthread_mutex_lock(&mirror->mutex);
    bool succeeded = commit_change(mirror, change, &garbage, error);
    pthread_mutex_unlock(&mirror->mutex);
    crash_point("head-written");
    for (size_t i = 0; succeeded && i < garbage.count; i++) {
        succeeded = mirror_objects_delete(mirror->client, &garbage.items[i], error);
    }
    free(garbage.items);
    return succeeded;
}

bool mirror_put_file(Mirror *mirror, const char *name, const char *path, Error *error) {
    MirrorFile file;
    return mirror_objects_upload(mirror->client, path, name, NULL, &file, error) &&
           make_change(mirror, &(Change){&name, 1, {&file, 1}}, error);
}

/* RocksDB gives no number twice from the state that was restored, which is the head's. */
static bool find_uploaded(Mirror *mirror, const char *name, uint64_t size, MirrorFile *file) {
    pthread_mutex_lock(&mirror->mutex);
    const MirrorFile *found = mirror_files_find(&mirror->files, name);
    const bool is_uploaded =
        slice_ends_with(slice_of(name), SLICE(".sst")) && found != NULL && found->size == size;
    if (is_uploaded) {
        *file = *found;
    }
    pthread_mutex_unlock(&mirror->mutex);
    return is_uploaded;
}

bool mirror_put_folder(Mirror *mirror, const char *name, const char *path,
                       const atomic_bool *is_cancelled, Error *error) {
    bool succeeded = false;
    Arena arena = {0};
    Change change = {&name, 1};
    FoundFiles local = {0};
    TRY_CLEANUP(folder_find_files(&arena, path, &local, error));
    for (size_t i = 0; i < local.count; i++) {
        const char *file_name = arena_printf(&arena, "%s%s", name, local.items[i].name);
        MirrorFile file;
        TRY_CLEANUP(find_uploaded(mirror, file_name, local.items[i].size, &file) ||
                    mirror_objects_upload(mirror->client, local.items[i].path, file_name,
                                          is_cancelled, &file, error));
        ARENA_PUSH(&arena, &change.added, file);
    }
    succeeded = make_change(mirror, &change, error);
cleanup:
    arena_free(&arena);
    return succeeded;
}

bool mirror_remove(Mirror *mirror, const char *const *names, size_t count, Error *error) {
    return make_change(mirror, &(Change){names, count}, error);
}

void mirror_rename(Mirror *mirror, const char *name, const char *new_name) {
    pthread_mutex_lock(&mirror->mutex);
    MirrorFile *file = mirror_files_find(&mirror->files, name);
    if (file != NULL) {
        snprintf(file->name, sizeof(file->name), "%s", new_name);
    }
    pthread_mutex_unlock(&mirror->mutex);
}
