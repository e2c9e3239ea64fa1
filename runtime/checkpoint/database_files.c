#include "runtime/checkpoint/database_files.h"

#include "runtime/base/arena.h"
#include "runtime/base/files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

static bool has_tables(const char *folder) {
    DIR *listing = opendir(folder);
    TRY(listing != NULL);
    const struct dirent *entry = readdir(listing);
    while (entry != NULL && fnmatch("*.sst", entry->d_name, 0) != 0) {
        entry = readdir(listing);
    }
    const bool is_found = entry != NULL;
    closedir(listing);
    return is_found;
}

static bool read_current(Arena *arena, const char *folder, Buffer *line, ManifestName *manifest,
                         Error *error) {
    const char *path = arena_printf(arena, "%s/CURRENT", folder);
    if (!file_exists(path)) {
        return !has_tables(folder) || error_set(error, ERROR_STATE, "%s is missing", path);
    }
    TRY(file_read_all(path, line, error));
    if (line->length >= sizeof(manifest->text) ||
        fnmatch("MANIFEST-[0-9]*[0-9]\n", buffer_string(line), 0) != 0) {
        return error_set(error, ERROR_STATE, "%s is damaged or cut short", path);
    }
    snprintf(manifest->text, sizeof(manifest->text), "%.*s", (int)line->length - 1, line->data);
    return file_exists(arena_printf(arena, "%s/%s", folder, manifest->text)) ||
           error_set(error, ERROR_STATE, "%s names %s, which is missing", path, manifest->text);
}

bool database_files_check(const char *folder, ManifestName *manifest, Error *error) {
    *manifest = (ManifestName){0};
    Arena arena = {0};
    Buffer line = {0};
    const bool succeeded = read_current(&arena, folder, &line, manifest, error);
    buffer_free(&line);
    arena_free(&arena);
    return succeeded;
}
