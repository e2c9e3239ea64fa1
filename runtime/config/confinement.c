#include "runtime/config/confinement.h"

#include "runtime/base/buffer.h"
#include "runtime/base/local_path.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

static bool climbs(const char *path) {
    for (const char *at = path; (at = strstr(at, "..")) != NULL; at++) {
        if ((at == path || at[-1] == '/') && (at[2] == '\0' || at[2] == '/')) {
            return true;
        }
    }
    return false;
}

/* Of the longest start of the path that exists. A link that leads nowhere has none. */
static bool resolve_existing(const char *path, char resolved[PATH_MAX]) {
    TRY(strlen(path) < PATH_MAX);
    char *copy = memory_strdup(path);
    char *start = copy;
    struct stat status;
    while (lstat(start, &status) != 0 && errno == ENOENT && strcmp(start, ".") != 0) {
        start = dirname(start);
    }
    const bool is_resolved = realpath(start, resolved) != NULL;
    free(copy);
    return is_resolved;
}

bool folders_hold(const Folders *folders, const char *path) {
    char resolved[PATH_MAX];
    TRY(!climbs(path) && resolve_existing(path, resolved));
    for (size_t i = 0; i < folders->count; i++) {
        const Slice folder = slice_of(folders->items[i]);
        if (slice_starts_with(slice_of(resolved), folder) &&
            (folder.length == 1 || resolved[folder.length] == '/' ||
             resolved[folder.length] == '\0')) {
            return true;
        }
    }
    return false;
}

static bool name_folders(const Folders *folders, Error *error) {
    if (folders->count == 0) {
        return error_hint(error, "This server allows no files. Its --data-dir would name some.");
    }
    Buffer names = {0};
    for (size_t i = 0; i < folders->count; i++) {
        buffer_printf(&names, "%s%s", i == 0 ? "" : ", ", folders->items[i]);
    }
    error_hint(error, "Give a path without \"..\" that stays in: %s", buffer_string(&names));
    buffer_free(&names);
    return false;
}

bool confinement_check_path(const Confinement *confinement, const char *what, const char *path,
                            SqlPosition position, Error *error) {
    if (confinement == NULL) {
        return true;
    }
    if (!local_path_strip_scheme(what, &path, error)) {
        error->position = position;
        return false;
    }
    if (folders_hold(&confinement->data_folders, path)) {
        return true;
    }
    error_at(error, position, "'%s' leads out of the folders that this server allows", what);
    return name_folders(&confinement->data_folders, error);
}
