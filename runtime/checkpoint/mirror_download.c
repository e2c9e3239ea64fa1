/* Makes a folder equal to the state in S3. */
#include "runtime/base/files.h"
#include "runtime/base/folder_tree.h"
#include "runtime/checkpoint/mirror_objects.h"
#include "runtime/checkpoint/mirror_parts.h"

#include <libgen.h>

/* A running owner may delete an object between our reading the head and our asking for it. */
#define MOST_READING_RACES 5

static bool restore_files(Mirror *mirror, const MirrorFiles *files, const char *folder,
                          Arena *arena, Error *error) {
    FoundFiles local = {0};
    TRY(folder_find_files(arena, folder, &local, error));
    for (size_t i = 0; i < local.count; i++) {
        TRY(mirror_files_find(files, local.items[i].name) != NULL ||
            file_remove(local.items[i].path, error));
    }
    for (size_t i = 0; i < files->count; i++) {
        const MirrorFile *file = &files->items[i];
        const char *path = arena_printf(arena, "%s/%s", folder, file->name);
        TRY(folder_create(dirname(arena_strdup(arena, path)), error));
        TRY(mirror_objects_download(mirror->client, mirror_uri(mirror), file, path, error));
    }
    return true;
}

bool mirror_restore(Mirror *mirror, const char *folder, Error *error) {
    Arena arena = {0};
    const bool is_restored = restore_files(mirror, &mirror->files, folder, &arena, error);
    arena_free(&arena);
    TRY(is_restored || error->code == ERROR_STATE);
    /* That may have taken long. A later owner explains a missing object, and its sinks must not be
     * cleaned up by us. */
    Error later;
    if (!mirror_check_still_owner(mirror, &later)) {
        *error = later;
        return false;
    }
    return is_restored;
}

static void keep_last_checkpoints(MirrorFiles *files) {
    uint64_t newest = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].name;
        newest = slice_ends_with(slice_of(name), SLICE(".delta"))
                     ? MAX(newest, strtoull(name, NULL, 10))
                     : newest;
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].name;
        if (strchr(name, '/') == NULL && strtoull(name, NULL, 10) >= newest) {
            files->items[kept_count++] = files->items[i];
        }
    }
    files->count = kept_count;
}

/* The first owner writes a head before any object, and nobody deletes it. */
static bool check_never_run(Mirror *mirror, Arena *arena, Error *error) {
    S3Names objects = {0};
    TRY(s3_list(mirror->client, MIRROR_OBJECTS, arena, &objects, error));
    return objects.count == 0 || mirror_report_missing_head(mirror, error);
}

bool mirror_download(Mirror *mirror, MirrorExtent extent, const char *folder, bool *is_found,
                     Error *error) {
    TRY(folder_create(folder, error));
    for (int race = 1;; race++) {
        MirrorHead head;
        S3Version version;
        Arena arena = {0};
        const bool is_read = mirror_fetch_head(mirror, &head, &version, error) &&
                             (s3_exists(&version) || check_never_run(mirror, &arena, error));
        if (extent == MIRROR_LAST_CHECKPOINTS) {
            keep_last_checkpoints(&head.files);
        }
        const bool succeeded = is_read && restore_files(mirror, &head.files, folder, &arena, error);
        *is_found = head.files.count > 0;
        arena_free(&arena);
        free(head.files.items);
        if (succeeded || error->code != ERROR_STATE || race == MOST_READING_RACES) {
            return succeeded;
        }
    }
}
