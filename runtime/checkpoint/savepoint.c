#include "runtime/checkpoint/savepoint.h"

#include "runtime/base/crash_point.h"
#include "runtime/base/file_stream.h"
#include "runtime/base/files.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define INDEX_NAME "savepoint.json"
#define DATABASE_PATH "weir-state/rocksdb"
/* No path in an index may lead out of the folder that the files are copied to. */
#define PATH_PATTERN "weir-state/?(rocksdb/)[0-9A-Z]*([-.0-9A-Za-z])"
#define CHUNK_BYTES (64 * KIB)

static bool pour(FileStream *from, FileStream *to, Error *error) {
    char chunk[CHUNK_BYTES];
    while (file_stream_left(from) > 0) {
        const size_t length = MIN(sizeof(chunk), file_stream_left(from));
        TRY(file_stream_read(from, chunk, length, error));
        TRY(to == NULL || file_stream_write(to, (Slice){chunk, length}, error));
    }
    return true;
}

/* Notes the file's size and checksum. `to_folder` may be NULL. */
static bool copy_file(const char *from_folder, const char *to_folder, SavedFile *file,
                      Error *error) {
    bool succeeded = false;
    char *from_path = memory_printf("%s/%s", from_folder, file->path);
    char *to_path = to_folder == NULL ? NULL : memory_printf("%s/%s", to_folder, file->path);
    FileStream *from = NULL;
    FileStream *to = NULL;
    TRY_CLEANUP(file_stream_open(from_path, &from, error));
    file->bytes = file_stream_left(from);
    TRY_CLEANUP(to_path == NULL || file_stream_create(to_path, file->bytes, &to, error));
    TRY_CLEANUP(pour(from, to, error));
    file->checksum = file_stream_checksum(from);
    succeeded = to_path == NULL || file_sync(to_path, error);
cleanup:
    file_stream_close(to);
    file_stream_close(from);
    free(to_path);
    free(from_path);
    return succeeded;
}

static bool create_folders(const char *folder, Error *error) {
    char *path = memory_printf("%s/" DATABASE_PATH, folder);
    const bool succeeded = folder_create(path, error);
    free(path);
    return succeeded;
}

static bool sync_folders(const char *folder, Error *error) {
    char *path = memory_printf("%s/" DATABASE_PATH, folder);
    const bool succeeded =
        file_sync(path, error) && file_sync(dirname(path), error) && file_sync(folder, error);
    free(path);
    return succeeded;
}

static bool copy_out(Snapshot *snapshot, const char *draft, json_t *files, uint64_t *bytes,
                     Error *error) {
    PathList paths = {0};
    TRY(snapshot_list_files(snapshot, &paths, error) && create_folders(draft, error));
    *bytes = 0;
    for (size_t i = 0; i < paths.count; i++) {
        SavedFile file = {paths.items[i]};
        TRY(copy_file(snapshot->scratch.path, draft, &file, error));
        json_array_append_new(files, json_pack("{s:s, s:I, s:o}", "path", file.path, "bytes",
                                               (json_int_t)file.bytes, "xxh3",
                                               json_sprintf("%016" PRIx64, file.checksum)));
        *bytes += file.bytes;
    }
    return true;
}

static bool write_draft(Snapshot *snapshot, const char *draft, uint64_t *bytes, Error *error) {
    const char *path = arena_printf(&snapshot->arena, "%s/" INDEX_NAME, draft);
    json_t *files = json_array();
    json_t *index = json_pack("{s:i, s:I, s:o}", "format", FORMAT_VERSION, "checkpoint",
                              (json_int_t)snapshot->last.id, "files", files);
    const bool succeeded = copy_out(snapshot, draft, files, bytes, error) &&
                           (json_dump_file(index, path, JSON_INDENT(2)) == 0 ||
                            error_errno(error, "cannot write %s", path)) &&
                           file_sync(path, error) && sync_folders(draft, error);
    json_decref(index);
    return succeeded;
}

bool savepoint_write(Snapshot *snapshot, const char *target, uint64_t *bytes, Error *error) {
    Arena *arena = &snapshot->arena;
    if (rmdir(target) != 0 && errno != ENOENT) {
        error_set(error, ERROR_IO, "%s exists already", target);
        return error_hint(error, "Name a new folder for the savepoint.");
    }
    const char *parent = dirname(arena_strdup(arena, target));
    TempFolder draft = {0};
    const bool is_written = folder_create(parent, error) &&
                            temp_folder_create(parent, ".weir-savepoint", &draft, error) &&
                            write_draft(snapshot, draft.path, bytes, error);
    crash_point("savepoint-written");
    const bool is_moved = is_written && file_rename(draft.path, target, error);
    temp_folder_remove(&draft);
    return is_moved && file_sync(parent, error);
}

bool savepoint_exists(const char *folder) {
    char *path = memory_printf("%s/" INDEX_NAME, folder);
    const bool exists = file_exists(path);
    free(path);
    return exists;
}

static bool read_file_entry(Savepoint *savepoint, json_t *entry) {
    const char *path = NULL;
    const char *checksum = NULL;
    json_int_t bytes = 0;
    TRY(json_unpack(entry, "{s:s, s:I, s:s}", "path", &path, "bytes", &bytes, "xxh3", &checksum) ==
        0);
    TRY(fnmatch(PATH_PATTERN, path, FNM_EXTMATCH) == 0);
    const SavedFile file = {arena_strdup(&savepoint->arena, path), (uint64_t)bytes,
                            strtoull(checksum, NULL, 16)};
    ARENA_PUSH(&savepoint->arena, &savepoint->files, file);
    return true;
}

static bool lists_file(const Savepoint *savepoint, const char *pattern) {
    for (size_t i = 0; i < savepoint->files.count; i++) {
        if (fnmatch(pattern, savepoint->files.items[i].path, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool read_index(Savepoint *savepoint, json_t *index, const char *path, json_int_t *id,
                       Error *error) {
    json_int_t version = 0;
    json_t *files = NULL;
    if (json_unpack(index, "{s:I}", "format", &version) == 0 && version > FORMAT_VERSION) {
        return error_set(error, ERROR_STATE, "%s has format %lld, which needs a newer weir", path,
                         version);
    }
    bool is_sound = version == FORMAT_VERSION &&
                    json_unpack(index, "{s:I, s:o}", "checkpoint", id, "files", &files) == 0 &&
                    json_array_size(files) > 0;
    for (size_t i = 0; is_sound && i < json_array_size(files); i++) {
        is_sound = read_file_entry(savepoint, json_array_get(files, i));
    }
    return is_sound || error_set(error, ERROR_STATE, "%s is damaged", path);
}

bool savepoint_open(const char *folder, Savepoint *savepoint, Error *error) {
    *savepoint = (Savepoint){.folder = folder};
    const char *path = arena_printf(&savepoint->arena, "%s/" INDEX_NAME, folder);
    if (!savepoint_exists(folder)) {
        error_set(error, ERROR_STATE, "there is no savepoint in %s", folder);
        return error_hint(error, "`weir savepoint STATE-DIR DIR` makes one of a state folder.");
    }
    Buffer text = {0};
    json_t *index = NULL;
    json_int_t id = 0;
    bool succeeded = file_read_all(path, &text, error);
    if (succeeded) {
        index = json_loadb(text.data, text.length, 0, NULL);
        succeeded = read_index(savepoint, index, path, &id, error);
    }
    json_decref(index);
    buffer_free(&text);
    path = arena_printf(&savepoint->arena, "%s/weir-state/%lld.delta", folder, id);
    TRY(succeeded && checkpoint_read(path, &savepoint->checkpoint, error));
    savepoint->is_published = lists_file(savepoint, "*.published");
    savepoint->checkpoint.is_sent = lists_file(savepoint, "*.sent");
    return true;
}

void savepoint_free(Savepoint *savepoint) {
    checkpoint_free(&savepoint->checkpoint);
    arena_free(&savepoint->arena);
    *savepoint = (Savepoint){0};
}

bool savepoint_copy(const Savepoint *savepoint, const char *target, Error *error) {
    TRY(target == NULL || create_folders(target, error));
    for (size_t i = 0; i < savepoint->files.count; i++) {
        const SavedFile *listed = &savepoint->files.items[i];
        SavedFile found = {listed->path};
        TRY(copy_file(savepoint->folder, target, &found, error));
        TRY((found.bytes == listed->bytes && found.checksum == listed->checksum) ||
            error_set(error, ERROR_STATE, "%s/%s is damaged: it is not as " INDEX_NAME " lists it",
                      savepoint->folder, listed->path));
    }
    return target == NULL || sync_folders(target, error);
}
