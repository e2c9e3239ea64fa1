#include "connectors/filesystem/file_split.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Part of the splits' names, so it may never change. */
#define RANGE_BYTES ((int64_t)(32 * MIB))

Slice file_split_path(const Split *split) {
    const char *range = strstr(split->name, "//");
    return range == NULL ? slice_of(split->name) : (Slice){split->name, range - split->name};
}

bool file_split_has_successor(const Split *split) {
    const char *range = strstr(split->name, "//");
    return range != NULL && range[strlen(range) - 1] != '-';
}

static uint64_t version_of(const struct stat *status) {
    const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    return hash_bytes((Slice){(const char *)facts, sizeof(facts)});
}

uint64_t file_mark_of(Slice before) {
    return before.length == 0 ? 0 : hash_bytes(before);
}

bool file_mark_read(int descriptor, const char *path, int64_t offset, uint64_t *mark,
                    Error *error) {
    char before[FILE_MARK_BYTES];
    const int64_t length = MIN(offset, FILE_MARK_BYTES);
    TRY(file_read_at(descriptor, path, offset - length, before, (size_t)length, error));
    *mark = file_mark_of((Slice){before, (size_t)length});
    return true;
}

static char *range_name(const char *path, int64_t start, bool is_last) {
    return is_last ? memory_printf("%s//%" PRId64 "-", path, start)
                   : memory_printf("%s//%" PRId64 "-%" PRId64, path, start, start + RANGE_BYTES);
}

/* An earlier run may have decided otherwise about dividing it. */
static bool is_known(const Discovery *discovery, const char *path) {
    char *first_range = range_name(path, 0, false);
    const bool known = discovery_knows(discovery, path) || discovery_knows(discovery, first_range);
    free(first_range);
    return known;
}

static void add_split(Discovery *discovery, Split split) {
    split.position = split.start;
    split.available = split.end;
    discovery_add(discovery, &split);
}

static bool add_ranges(const ListedFile *file, int descriptor, Discovery *discovery, Error *error) {
    const int64_t size = file->status.st_size;
    uint64_t start_mark = 0;
    for (int64_t start = 0; start < size; start += RANGE_BYTES) {
        const int64_t end = MIN(start + RANGE_BYTES, size);
        uint64_t end_mark = 0;
        TRY(end == size || file_mark_read(descriptor, file->path, end, &end_mark, error));
        char *name = range_name(file->path, start, end == size);
        add_split(
            discovery,
            (Split){.name = name, .start = start, .end = end, .check = start_mark + end_mark});
        free(name);
        start_mark = end_mark;
    }
    return true;
}

bool file_split_refuse_compressed(const char *path, Error *error) {
    static const char *const extensions[] = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".deflate"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension != NULL && i < COUNT_OF(extensions); i++) {
        if (strcmp(extension, extensions[i]) == 0) {
            error_set(error, ERROR_IO, "cannot read %s: compressed files are not supported", path);
            return error_hint(error, "Decompress it, or leave it out with "
                                     "'source.path.regex-pattern'.");
        }
    }
    return true;
}

bool file_split_discover(const ListedFile *file, bool may_divide, Discovery *discovery,
                         Error *error) {
    /* An empty file may just have been created, so a later search looks at it again. */
    if (file->status.st_size == 0) {
        return true;
    }
    discovery_note_input(discovery, file->path, version_of(&file->status));
    if (is_known(discovery, file->path)) {
        return true;
    }
    TRY(file_split_refuse_compressed(file->path, error));
    if (!may_divide || file->status.st_size <= 2 * RANGE_BYTES) {
        add_split(discovery, (Split){.name = file->path, .end = file->status.st_size});
        return true;
    }
    int descriptor = -1;
    TRY(file_open(file->path, O_RDONLY, &descriptor, error));
    const bool succeeded = add_ranges(file, descriptor, discovery, error);
    close(descriptor);
    return succeeded;
}
