#include "runtime/checkpoint/database_files.h"

#include "runtime/base/arena.h"
#include "runtime/base/files.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* The NUMBER of the NUMBER.sst that the text calls missing, or nothing. */
static Slice missing_table_number(const char *text) {
    const char *end = strstr(text, ".sst: No such file");
    const char *start = end;
    while (end != NULL && start > text && isdigit((uint8_t)start[-1])) {
        start--;
    }
    return end == NULL ? SLICE("") : (Slice){start, (size_t)(end - start)};
}

char *database_files_relink(const char *folder, const char *refusal) {
    const Slice number = missing_table_number(refusal);
    char *ingesting = memory_printf("%s/" DATABASE_INGESTING_NAME, folder);
    char *table = memory_printf("%s/%.*s.sst", folder, SLICE_SHOWN(number));
    struct stat status;
    if (number.length == 0 || stat(ingesting, &status) != 0 || status.st_nlink != 1 ||
        link(ingesting, table) != 0) {
        free(table);
        table = NULL;
    }
    free(ingesting);
    return table;
}
