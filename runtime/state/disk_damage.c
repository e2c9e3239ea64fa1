#include "runtime/state/disk_damage.h"

#include "runtime/base/memory.h"

#include <dirent.h>
#include <rocksdb/c.h>
#include <sys/stat.h>

static bool exists_but_is_closed(const char *path) {
    struct stat file;
    DIR *descriptors = stat(path, &file) == 0 ? opendir("/proc/self/fd") : NULL;
    if (descriptors == NULL) {
        return false;
    }
    bool is_open = false;
    for (const struct dirent *entry; !is_open && (entry = readdir(descriptors)) != NULL;) {
        struct stat held;
        is_open = fstatat(dirfd(descriptors), entry->d_name, &held, 0) == 0 &&
                  held.st_dev == file.st_dev && held.st_ino == file.st_ino;
    }
    closedir(descriptors);
    return !is_open;
}

static char *find_closed_table(rocksdb_t *reader, const char *folder) {
    const rocksdb_livefiles_t *tables = rocksdb_livefiles(reader);
    char *found = NULL;
    for (int i = 0; found == NULL && i < rocksdb_livefiles_count(tables); i++) {
        char *path = memory_printf("%s/%s", folder, basename(rocksdb_livefiles_name(tables, i)));
        if (exists_but_is_closed(path)) {
            found = path;
        } else {
            free(path);
        }
    }
    rocksdb_livefiles_destroy(tables);
    return found;
}

/* The C API cannot open one table alone. But a database that is opened with these options passes
 * over the tables that fail, and keeps all others open. */
char *disk_damage_find(const char *folder) {
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_paranoid_checks(options, false);
    rocksdb_options_set_max_open_files(options, -1);
    char *problem = NULL;
    rocksdb_t *reader = rocksdb_open_for_read_only(options, folder, false, &problem);
    char *found = NULL;
    if (reader != NULL) {
        found = find_closed_table(reader, folder);
        rocksdb_close(reader);
    }
    rocksdb_free(problem);
    rocksdb_options_destroy(options);
    return found;
}
