#include "runtime/base/folder_tree.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

bool folder_find_files(Arena *arena, const char *folder, FoundFiles *files, Error *error) {
    char *roots[] = {arena_strdup(arena, folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    TRY(walk != NULL || error_errno(error, "cannot list %s", folder));
    const FTSENT *entry = NULL;
    while ((entry = fts_read(walk)) != NULL && entry->fts_errno == 0) {
        if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_level > 0) {
            const char *path = arena_strdup(arena, entry->fts_path);
            const FoundFile file = {path, path + strlen(folder) + 1, entry->fts_statp->st_size};
            ARENA_PUSH(arena, files, file);
        }
    }
    /* At the end fts_read() clears errno. */
    errno = entry == NULL ? errno : entry->fts_errno;
    const bool succeeded = errno == 0 || error_errno(error, "cannot list %s", folder);
    fts_close(walk);
    return succeeded;
}

uint64_t folder_size(const char *folder) {
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (tree == NULL) {
        return 0;
    }
    uint64_t size = 0;
    for (const FTSENT *entry; (entry = fts_read(tree)) != NULL;) {
        size += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
    }
    fts_close(tree);
    return size;
}
