#include "runtime/base/temp_folder.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT_PATTERN "?(.)weir-*-??????"
#define CONTENTS_NAME "contents"
/* It gets this name only once it is locked, and shows that the folder is one of these. */
#define LOCK_NAME "weir.temporary"

static bool take_lock(TempFolder *folder, Error *error) {
    char *draft = memory_printf("%s/lock", folder->root);
    char *path = memory_printf("%s/" LOCK_NAME, folder->root);
    /* Where locks do not work, nobody can tell whether it is in use, so it is never swept. */
    const bool succeeded = file_open(draft, O_RDWR | O_CREAT, &folder->lock, error) &&
                           (flock(folder->lock, LOCK_EX) != 0 || file_rename(draft, path, error));
    free(path);
    free(draft);
    return succeeded;
}

bool temp_folder_create(const char *parent, const char *stem, TempFolder *folder, Error *error) {
    *folder = (TempFolder){.lock = -1};
    temp_folders_sweep(parent);
    char *root = memory_printf("%s/%s-XXXXXX", parent, stem);
    if (mkdtemp(root) == NULL) {
        error_errno(error, "cannot create a folder in %s", parent);
        free(root);
        return false;
    }
    folder->root = root;
    folder->path = memory_printf("%s/" CONTENTS_NAME, root);
    return take_lock(folder, error) &&
           (mkdir(folder->path, 0777) == 0 ||
            error_errno(error, "cannot create the folder %s", folder->path));
}

/* The lock goes last, so that a removal which is cut short is taken up by a later sweep. */
void temp_folder_remove(TempFolder *folder) {
    if (folder->root == NULL) {
        return;
    }
    Error error;
    const bool is_emptied = file_remove(folder->path, &error);
    if (folder->lock >= 0) {
        close(folder->lock);
    }
    if (!is_emptied || !file_remove(folder->root, &error)) {
        log_warning("%s", error.message);
    }
    free(folder->path);
    free(folder->root);
    *folder = (TempFolder){0};
}

static void remove_if_abandoned(const char *parent, const char *name) {
    char *root = memory_printf("%s/%s", parent, name);
    char *lock_path = memory_printf("%s/" LOCK_NAME, root);
    struct stat status;
    const bool is_own =
        lstat(root, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    const int lock = is_own ? open(lock_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    free(lock_path);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0) {
        temp_folder_remove(&(TempFolder){memory_printf("%s/" CONTENTS_NAME, root), root, lock});
        return;
    }
    if (lock >= 0) {
        close(lock);
    }
    free(root);
}

void temp_folders_sweep(const char *parent) {
    DIR *listing = opendir(parent);
    if (listing == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        if (fnmatch(ROOT_PATTERN, entry->d_name, FNM_EXTMATCH) == 0) {
            remove_if_abandoned(parent, entry->d_name);
        }
    }
    closedir(listing);
}
