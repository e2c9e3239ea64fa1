#include "runtime/base/files.h"

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process that was killed a moment ago may still hold the lock. */
#define LOCK_PATIENCE_MS 1000
#define LOCK_POLL_MS 20

bool file_open(const char *path, int flags, int *descriptor, Error *error) {
    *descriptor = open(path, flags | O_CLOEXEC, 0666);
    return *descriptor >= 0 || error_errno(error, "cannot open %s", path);
}

bool file_lock(int descriptor) {
    const int64_t deadline_ms = clock_steady_ms() + LOCK_PATIENCE_MS;
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        TRY(errno == EWOULDBLOCK && clock_steady_ms() <= deadline_ms);
        clock_sleep_ms(LOCK_POLL_MS);
    }
    return true;
}

bool file_write(int descriptor, const char *path, Slice bytes, Error *error) {
    while (bytes.length > 0) {
        const ssize_t written = write(descriptor, bytes.data, bytes.length);
        if (written < 0 && errno != EINTR) {
            return error_errno(error, "cannot write %s", path);
        }
        bytes = slice_skip(bytes, (size_t)MAX(written, 0));
    }
    return true;
}

bool file_read_at(int descriptor, const char *path, int64_t offset, char *to, size_t length,
                  Error *error) {
    for (size_t done = 0; done < length;) {
        const ssize_t count = pread(descriptor, to + done, length - done, offset + (int64_t)done);
        if (count == 0) {
            return error_set(error, ERROR_IO, "%s was truncated while it was being read", path);
        }
        if (count < 0 && errno != EINTR) {
            return error_errno(error, "cannot read %s", path);
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool file_read_all(const char *path, Buffer *contents, Error *error) {
    return file_read_past(path, SIZE_MAX, contents, error);
}

bool file_read_past(const char *path, size_t most_bytes, Buffer *contents, Error *error) {
    int descriptor = -1;
    TRY(file_open(path, O_RDONLY, &descriptor, error));
    struct stat status;
    const size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    buffer_reserve(contents, MIN(size, most_bytes) + KIB);
    const size_t start = contents->length;
    ssize_t count = 0;
    do {
        char *room = buffer_reserve(contents, KIB);
        count = read(descriptor, room, contents->capacity - contents->length);
        contents->length += (size_t)MAX(count, 0);
    } while (count > 0 ? contents->length - start <= most_bytes : count < 0 && errno == EINTR);
    const bool succeeded = count >= 0 || error_errno(error, "cannot read %s", path);
    close(descriptor);
    return succeeded;
}

bool file_sync(const char *path, Error *error) {
    int descriptor = -1;
    TRY(file_open(path, O_RDONLY, &descriptor, error));
    const bool succeeded = fsync(descriptor) == 0 || error_errno(error, "cannot sync %s", path);
    close(descriptor);
    return succeeded;
}

bool file_rename(const char *from, const char *to, Error *error) {
    return rename(from, to) == 0 || error_errno(error, "cannot rename %s to %s", from, to);
}

static bool write_synced(const char *path, Slice contents, Error *error) {
    int descriptor = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &descriptor, error));
    const bool is_written = file_write(descriptor, path, contents, error);
    close(descriptor);
    return is_written && file_sync(path, error);
}

bool file_replace(const char *folder, const char *name, Slice contents, Error *error) {
    char *path = memory_printf("%s/%s", folder, name);
    char *draft_path = memory_printf("%s.pending", path);
    const bool succeeded = write_synced(draft_path, contents, error) &&
                           file_rename(draft_path, path, error) && file_sync(folder, error);
    free(draft_path);
    free(path);
    return succeeded;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

bool file_remove(const char *path, Error *error) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_errno(error, "cannot remove %s", path);
}

const char *folder_for_spills(void) {
    const char *folder = getenv("TMPDIR");
    /* Unlike /tmp, this is seldom in memory itself. */
    return folder == NULL || folder[0] == '\0' ? "/var/tmp" : folder;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

static bool create_in_parent(const char *path, const char *parent, Error *error) {
    if (strcmp(parent, path) != 0) {
        TRY(folder_create(parent, error));
    }
    if (mkdir(path, 0777) != 0 && errno != EEXIST) {
        return error_errno(error, "cannot create the folder %s", path);
    }
    return file_sync(parent, error);
}

bool folder_create(const char *path, Error *error) {
    if (file_exists(path)) {
        return true;
    }
    char *copy = memory_strdup(path);
    const bool succeeded = create_in_parent(path, dirname(copy), error);
    free(copy);
    return succeeded;
}
