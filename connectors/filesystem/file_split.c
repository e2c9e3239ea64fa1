#include "connectors/filesystem/file_split.h"

#include "connectors/filesystem/file_content.h"
#include "runtime/base/hash.h"

#include <inttypes.h>

/* Part of the splits' names, so it may never change. */
#define RANGE_BYTES ((int64_t)(32 * MIB))

static const char *find_range(const Split *split) {
    return strstr(split->name + (s3_is_uri(split->name) ? strlen("s3://") : 0), "//");
}

Slice file_split_path(const Split *split) {
    const char *range = find_range(split);
    return range == NULL ? slice_of(split->name) : (Slice){split->name, range - split->name};
}

bool file_split_has_successor(const Split *split) {
    const char *range = find_range(split);
    return range != NULL && range[strlen(range) - 1] != '-';
}

uint64_t file_mark_of(Slice before) {
    return before.length == 0 ? 0 : hash_bytes(before);
}

bool file_mark_read(StoredFile *file, int64_t offset, uint64_t *mark, Error *error) {
    char before[FILE_MARK_BYTES];
    const int64_t length = MIN(offset, FILE_MARK_BYTES);
    TRY(stored_file_read(file, offset - length, before, (size_t)length, error));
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

static bool add_ranges(StoredFile *file, Discovery *discovery, Error *error) {
    const int64_t size = file->size;
    uint64_t start_mark = 0;
    for (int64_t start = 0; start < size; start += RANGE_BYTES) {
        const int64_t end = MIN(start + RANGE_BYTES, size);
        uint64_t end_mark = 0;
        TRY(end == size || file_mark_read(file, end, &end_mark, error));
        char *name = range_name(file->place.path, start, end == size);
        add_split(
            discovery,
            (Split){.name = name, .start = start, .end = end, .check = start_mark + end_mark});
        free(name);
        start_mark = end_mark;
    }
    return true;
}

bool file_split_discover(const ListedFile *file, S3Client *bucket, bool may_divide,
                         Discovery *discovery, Error *error) {
    /* An empty file may just have been created, so a later search looks at it again. */
    if (file->size == 0) {
        return true;
    }
    discovery_note_input(discovery, file->path, file->version);
    if (is_known(discovery, file->path)) {
        return true;
    }
    TRY(file_refuse_unknown_compression(file->path, error));
    if (!may_divide || file->size <= 2 * RANGE_BYTES ||
        file_compression(file->path) != COMPRESSION_NONE) {
        add_split(discovery, (Split){.name = file->path, .end = file->size});
        return true;
    }
    StoredFile stored;
    const bool succeeded = stored_file_open(&stored, (FilePlace){file->path, bucket}, 0, error) &&
                           add_ranges(&stored, discovery, error);
    stored_file_close(&stored);
    return succeeded;
}
