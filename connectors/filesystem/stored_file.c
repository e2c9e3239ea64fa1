#include "connectors/filesystem/stored_file.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/types/calendar.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A job with a watermark first reads a little of every file. So requests start small, and grow
 * while an object is read in order. */
#define FIRST_BLOCK_BYTES (128 * KIB)
#define LARGEST_BLOCK_BYTES (4 * MIB)
#define BLOCK_GROWTH 4

const char *file_path_key(const char *path) {
    const char *slash = strchr(path + strlen("s3://"), '/');
    return slash == NULL ? "" : slash + 1;
}

static bool open_local(StoredFile *file, struct stat *status, Error *error) {
    TRY(file_open(file->place.path, O_RDONLY, &file->descriptor, error));
    file->has_descriptor = true;
    return fstat(file->descriptor, status) == 0 ||
           error_errno(error, "cannot read %s", file->place.path);
}

static bool fetch_block(StoredFile *file, int64_t offset, S3Object *object, Error *error) {
    const bool goes_on = offset == file->block_offset + (int64_t)file->block.length;
    const size_t grown_bytes = goes_on ? file->block.length * BLOCK_GROWTH : 0;
    const size_t wanted_bytes = MAX(grown_bytes, FIRST_BLOCK_BYTES);
    *object = (S3Object){file_path_key(file->place.path)};
    file->block.length = 0;
    file->block_offset = offset;
    TRY(s3_get_range(file->place.bucket, object, offset, MIN(wanted_bytes, LARGEST_BLOCK_BYTES),
                     &file->block, error));
    return object->size >= 0 ||
           error_set(error, ERROR_IO, "cannot open %s: there is no such object", file->place.path);
}

static uint64_t identity_of(const S3Object *object) {
    return hash_bytes(slice_of(object->version.etag));
}

bool stored_file_open(StoredFile *file, FilePlace place, int64_t offset, Error *error) {
    *file = (StoredFile){place};
    if (place.bucket != NULL) {
        S3Object object;
        TRY(fetch_block(file, offset, &object, error));
        file->size = object.size;
        file->modified_ms = object.modified_ms;
        file->identity = identity_of(&object);
        return true;
    }
    struct stat status;
    TRY(open_local(file, &status, error));
    file->size = status.st_size;
    file->modified_ms =
        status.st_mtim.tv_sec * MILLIS_PER_SECOND + status.st_mtim.tv_nsec / NANOS_PER_MILLI;
    file->identity = status.st_ino;
    return true;
}

void stored_file_rest(StoredFile *file) {
    if (file->has_descriptor) {
        close(file->descriptor);
    }
    file->has_descriptor = false;
}

void stored_file_close(StoredFile *file) {
    stored_file_rest(file);
    buffer_free(&file->block);
    *file = (StoredFile){0};
}

static bool check_identity(const StoredFile *file, uint64_t identity, Error *error) {
    return identity == file->identity ||
           error_set(error, ERROR_IO, "%s was replaced while it was being read", file->place.path);
}

static bool read_object(StoredFile *file, int64_t offset, char *to, size_t length, Error *error) {
    while (length > 0) {
        if (offset < file->block_offset ||
            offset >= file->block_offset + (int64_t)file->block.length) {
            S3Object object;
            TRY(fetch_block(file, offset, &object, error) &&
                check_identity(file, identity_of(&object), error));
        }
        const Slice held =
            slice_skip(buffer_slice(&file->block), (size_t)(offset - file->block_offset));
        const size_t count = MIN(length, held.length);
        TRY(count > 0 || error_set(error, ERROR_IO, "%s ends too soon", file->place.path));
        to = bytes_copy(to, held.data, count);
        offset += (int64_t)count;
        length -= count;
    }
    return true;
}

bool stored_file_read(StoredFile *file, int64_t offset, char *to, size_t length, Error *error) {
    if (file->place.bucket != NULL) {
        return read_object(file, offset, to, length, error);
    }
    if (!file->has_descriptor) {
        struct stat status;
        TRY(open_local(file, &status, error) && check_identity(file, status.st_ino, error));
    }
    return file_read_at(file->descriptor, file->place.path, offset, to, length, error);
}
