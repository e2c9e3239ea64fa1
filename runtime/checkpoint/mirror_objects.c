#include "runtime/checkpoint/mirror_objects.h"

#include "runtime/base/file_stream.h"
#include "runtime/base/files.h"
#include "runtime/base/random.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct PieceName {
    char text[64];
} PieceName;

static PieceName piece_name(uint64_t id, uint64_t piece) {
    PieceName name;
    snprintf(name.text, sizeof(name.text), MIRROR_OBJECTS "%016" PRIx64 ".%" PRIu64, id, piece);
    return name;
}

static size_t next_piece_bytes(const FileStream *stream) {
    return MIN(file_stream_left(stream), MIRROR_PIECE_BYTES);
}

static bool read_piece(FileStream *stream, Buffer *piece, Error *error) {
    const size_t length = next_piece_bytes(stream);
    piece->length = 0;
    TRY(file_stream_read(stream, buffer_reserve(piece, length), length, error));
    piece->length = length;
    return true;
}

bool mirror_objects_upload(S3Client *client, const char *path, const char *name,
                           const atomic_bool *is_cancelled, MirrorFile *file, Error *error) {
    *file = (MirrorFile){.id = random_u64()};
    if ((size_t)snprintf(file->name, sizeof(file->name), "%s", name) >= sizeof(file->name)) {
        return error_set(error, ERROR_STATE, "%s is no file of weir's", path);
    }
    bool succeeded = false;
    FileStream *stream = NULL;
    Buffer piece = {0};
    TRY_CLEANUP(file_stream_open(path, &stream, error));
    file->size = file_stream_left(stream);
    for (uint64_t i = 0; file_stream_left(stream) > 0; i++) {
        TRY_CLEANUP(read_piece(stream, &piece, error));
        TRY_CLEANUP(s3_put(client, piece_name(file->id, i).text, buffer_slice(&piece), is_cancelled,
                           error));
    }
    file->checksum = file_stream_checksum(stream);
    succeeded = true;
cleanup:
    buffer_free(&piece);
    file_stream_close(stream);
    return succeeded;
}

static bool is_on_disk(const MirrorFile *file, const char *path) {
    Error ignored;
    FileStream *stream = NULL;
    const bool is_same = file_stream_open(path, &stream, &ignored) &&
                         file_stream_left(stream) == file->size &&
                         file_stream_read(stream, NULL, file->size, &ignored) &&
                         file_stream_checksum(stream) == file->checksum;
    file_stream_close(stream);
    return is_same;
}

static bool fetch_pieces(S3Client *client, const char *uri, const MirrorFile *file,
                         FileStream *stream, Buffer *piece, Error *error) {
    for (uint64_t i = 0; file_stream_left(stream) > 0; i++) {
        const PieceName name = piece_name(file->id, i);
        S3Version version;
        TRY(s3_get(client, name.text, piece, &version, error));
        if (piece->length != next_piece_bytes(stream)) {
            return error_set(error, ERROR_STATE, "%s/%s, which holds %s, is %s", uri, name.text,
                             file->name, s3_exists(&version) ? "damaged or cut short" : "missing");
        }
        TRY(file_stream_write(stream, buffer_slice(piece), error));
    }
    return file_stream_checksum(stream) == file->checksum ||
           error_set(error, ERROR_STATE, "%s/%s%s, which holds %s, is damaged", uri,
                     piece_name(file->id, 0).text,
                     file->size > MIRROR_PIECE_BYTES ? " or a later piece" : "", file->name);
}

bool mirror_objects_download(S3Client *client, const char *uri, const MirrorFile *file,
                             const char *path, Error *error) {
    Buffer piece = {0};
    FileStream *stream = NULL;
    /* The old file is not written over, since a savepoint may hold a second link to it. The new one
     * needs no sync, since every start checks it. */
    const bool succeeded =
        is_on_disk(file, path) ||
        (file_remove(path, error) && file_stream_create(path, file->size, &stream, error) &&
         fetch_pieces(client, uri, file, stream, &piece, error));
    file_stream_close(stream);
    buffer_free(&piece);
    return succeeded;
}

bool mirror_objects_delete(S3Client *client, const MirrorFile *file, Error *error) {
    for (uint64_t i = 0; i * MIRROR_PIECE_BYTES < file->size; i++) {
        TRY(s3_delete(client, piece_name(file->id, i).text, error));
    }
    return true;
}

bool mirror_objects_is_garbage(const char *name, const MirrorFiles *files) {
    char *rest = NULL;
    const uint64_t id = strtoull(name + strlen(MIRROR_OBJECTS), &rest, 16);
    TRY(*rest == '.' && strcmp(name, piece_name(id, strtoull(rest + 1, NULL, 10)).text) == 0);
    for (size_t i = 0; i < files->count; i++) {
        TRY(files->items[i].id != id);
    }
    return true;
}
