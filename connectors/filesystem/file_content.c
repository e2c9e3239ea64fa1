#include "connectors/filesystem/file_content.h"

#include <strings.h>

#define PACKED_READ_BYTES (32 * KIB)
#define SKIP_BYTES (128 * KIB)

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot != NULL && strcasecmp(dot, extension) == 0;
}

const char *file_extension(Compression compression) {
    static const char *const extensions[] = {
        [COMPRESSION_NONE] = "", [COMPRESSION_GZIP] = ".gz", [COMPRESSION_ZSTD] = ".zst"};
    return extensions[compression];
}

Compression file_compression(const char *path) {
    if (has_extension(path, ".gz") || has_extension(path, ".gzip")) {
        return COMPRESSION_GZIP;
    }
    return has_extension(path, ".zst") || has_extension(path, ".zstd") ? COMPRESSION_ZSTD
                                                                       : COMPRESSION_NONE;
}

bool file_refuse_unknown_compression(const char *path, Error *error) {
    static const char *const extensions[] = {".bz2", ".xz",  ".deflate", ".snappy",
                                             ".lz4", ".zip", ".tgz"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (has_extension(path, extensions[i])) {
            error_set(error, ERROR_IO,
                      "cannot read %s: of compressed files, only .gz and .zst are supported", path);
            return error_hint(error, "Decompress it, or leave it out with "
                                     "'source.path.regex-pattern'.");
        }
    }
    return true;
}

bool file_content_open(FileContent *content, FilePlace place, const ContainerType *container,
                       int64_t offset, Error *error) {
    const Compression compression = file_compression(place.path);
    *content = (FileContent){.length = FILE_LENGTH_UNKNOWN, .container = container};
    if (container != NULL) {
        content->unpacker = container->open_unpacker();
        return stored_file_open(&content->file, place, 0, error);
    }
    if (compression != COMPRESSION_NONE) {
        content->decompressor = decompressor_create(compression);
        return stored_file_open(&content->file, place, 0, error);
    }
    TRY(stored_file_open(&content->file, place, offset, error));
    content->length = content->file.size;
    return true;
}

void file_content_close(FileContent *content) {
    stored_file_close(&content->file);
    decompressor_destroy(content->decompressor);
    if (content->container != NULL) {
        content->container->close_unpacker(content->unpacker);
    }
    buffer_free(&content->packed);
    *content = (FileContent){0};
}

/* It is no ERROR_DATA, since no dead-letter table could take what is lost. */
static bool name_damage(const FileContent *content, Error *error) {
    error->code = ERROR_IO;
    if (error->hint[0] == '\0') {
        error_hint(error, "Restore the file. The job then goes on where it was.");
    }
    return error_context(error, "cannot read %s", content->file.place.path);
}

static bool read_stored(StoredFile *file, int64_t offset, size_t most_bytes, Buffer *to,
                        Error *error) {
    const size_t length = MIN(most_bytes, (size_t)MAX(file->size - offset, 0));
    TRY(stored_file_read(file, offset, buffer_reserve(to, length), length, error));
    to->length += length;
    return true;
}

static bool decode_some(FileContent *content, size_t most_bytes, Buffer *to, Error *error) {
    Slice *input = &content->undecoded;
    return content->container != NULL
               ? content->container->unpack(content->unpacker, input, most_bytes, to, error)
               : decompressor_run(content->decompressor, input, most_bytes, to, error);
}

static bool check_end(const FileContent *content, Error *error) {
    return content->container != NULL ? content->container->check_end(content->unpacker, error)
                                      : decompressor_check_end(content->decompressor, error);
}

static bool decode(FileContent *content, size_t most_bytes, Buffer *to, Error *error) {
    const size_t full_length = to->length + most_bytes;
    while (true) {
        const size_t before = to->length;
        TRY(decode_some(content, full_length - before, to, error) || name_damage(content, error));
        content->decoded_bytes += (int64_t)(to->length - before);
        if (to->length == full_length) {
            return true;
        }
        if (content->stored_offset == content->file.size) {
            content->length = content->decoded_bytes;
            return check_end(content, error) || name_damage(content, error);
        }
        content->packed.length = 0;
        TRY(read_stored(&content->file, content->stored_offset, PACKED_READ_BYTES, &content->packed,
                        error));
        content->stored_offset += (int64_t)content->packed.length;
        content->undecoded = buffer_slice(&content->packed);
    }
}

static bool skip_to(FileContent *content, int64_t offset, Error *error) {
    Buffer skipped = {0};
    bool succeeded = true;
    while (succeeded && content->decoded_bytes < MIN(offset, content->length)) {
        skipped.length = 0;
        succeeded = decode(content, MIN((size_t)(offset - content->decoded_bytes), SKIP_BYTES),
                           &skipped, error);
    }
    buffer_free(&skipped);
    return succeeded;
}

bool file_content_read(FileContent *content, int64_t offset, size_t most_bytes, Buffer *to,
                       Error *error) {
    if (!file_content_is_compressed(content)) {
        return read_stored(&content->file, offset, most_bytes, to, error);
    }
    return skip_to(content, offset, error) && decode(content, most_bytes, to, error);
}

bool file_content_verify(FilePlace place, Error *error) {
    FileContent content;
    const bool succeeded = file_content_open(&content, place, NULL, 0, error) &&
                           skip_to(&content, FILE_LENGTH_UNKNOWN, error);
    file_content_close(&content);
    return succeeded;
}

int64_t file_content_likely_length(const FileContent *content) {
    if (content->length != FILE_LENGTH_UNKNOWN) {
        return content->length;
    }
    const int64_t used_bytes = content->stored_offset - (int64_t)content->undecoded.length;
    return used_bytes == 0
               ? content->file.size
               : (int64_t)((Int128)content->decoded_bytes * content->file.size / used_bytes);
}

size_t file_content_held_bytes(const FileContent *content) {
    return content->file.block.capacity + content->packed.capacity +
           (content->container == NULL ? 0 : content->container->held_bytes(content->unpacker)) +
           (content->decompressor == NULL ? 0 : decompressor_held_bytes(content->decompressor));
}
