#include "runtime/base/file_stream.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/huge_pages.h"
#include "runtime/base/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bytes pass through a block, which has the alignment and the size that direct I/O asks for. */
#define BLOCK_BYTES HUGE_PAGE_BYTES

struct FileStream {
    const char *path;
    int descriptor;
    bool is_direct;
    size_t size;
    size_t position;
    char *block;
    XXH3_state_t *hasher;
};

static void set_direct(FileStream *stream, bool is_direct) {
    if (fcntl(stream->descriptor, F_SETFL, is_direct ? O_DIRECT : 0) == 0) {
        stream->is_direct = is_direct;
    }
}

static bool open_file(const char *path, int flags, FileStream **stream, Error *error) {
    *stream = MEMORY_NEW(FileStream, 1);
    **stream =
        (FileStream){.path = path, .descriptor = -1, .hasher = memory_checked(XXH3_createState())};
    XXH3_64bits_reset((*stream)->hasher);
    return file_open(path, flags, &(*stream)->descriptor, error);
}

static void prepare(FileStream *stream, size_t size) {
    stream->size = size;
    stream->block = size >= BLOCK_BYTES ? huge_page_take() : memory_alloc(size);
    if (size >= BLOCK_BYTES) {
        set_direct(stream, true);
    }
}

bool file_stream_create(const char *path, size_t size, FileStream **stream, Error *error) {
    TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, stream, error));
    prepare(*stream, size);
    return true;
}

bool file_stream_open(const char *path, FileStream **stream, Error *error) {
    TRY(open_file(path, O_RDONLY, stream, error));
    struct stat status;
    if (fstat((*stream)->descriptor, &status) != 0) {
        return error_errno(error, "cannot read %s", path);
    }
    prepare(*stream, (size_t)status.st_size);
    return true;
}

void file_stream_close(FileStream *stream) {
    if (stream == NULL) {
        return;
    }
    if (stream->descriptor >= 0) {
        close(stream->descriptor);
    }
    if (stream->size >= BLOCK_BYTES) {
        huge_page_give_back(stream->block);
    } else {
        free(stream->block);
    }
    XXH3_freeState(stream->hasher);
    free(stream);
}

/* Moves the block that begins at `offset` to or from the file. */
static bool transfer(FileStream *stream, size_t offset, bool is_writing, Error *error) {
    const size_t length = MIN(BLOCK_BYTES, stream->size - offset);
    if (stream->is_direct && length == BLOCK_BYTES) {
        const ssize_t count = is_writing
                                  ? pwrite(stream->descriptor, stream->block, length, (off_t)offset)
                                  : pread(stream->descriptor, stream->block, length, (off_t)offset);
        if (count == (ssize_t)length) {
            return true;
        }
    }
    /* The ordinary way takes the last, odd block. It also repeats one that failed, and so either
     * gets past a file system that refuses direct I/O or reports the fault. */
    if (stream->is_direct) {
        set_direct(stream, false);
    }
    if (!is_writing) {
        return file_read_at(stream->descriptor, stream->path, (int64_t)offset, stream->block,
                            length, error);
    }
    if (lseek(stream->descriptor, (off_t)offset, SEEK_SET) < 0) {
        return error_errno(error, "cannot write %s", stream->path);
    }
    return file_write(stream->descriptor, stream->path, (Slice){stream->block, length}, error);
}

bool file_stream_write(FileStream *stream, Slice bytes, Error *error) {
    assert(bytes.length <= file_stream_left(stream));
    while (bytes.length > 0) {
        const size_t at = stream->position % BLOCK_BYTES;
        const size_t offset = stream->position - at;
        const size_t length = MIN(bytes.length, BLOCK_BYTES - at);
        memcpy(stream->block + at, bytes.data, length);
        XXH3_64bits_update(stream->hasher, bytes.data, length);
        mapped_files_note_read(length);
        bytes = slice_skip(bytes, length);
        stream->position += length;
        if (at + length == BLOCK_BYTES || stream->position == stream->size) {
            TRY(transfer(stream, offset, true, error));
        }
    }
    return true;
}

bool file_stream_read(FileStream *stream, void *to, size_t length, Error *error) {
    assert(length <= file_stream_left(stream));
    for (size_t done = 0; done < length;) {
        const size_t at = stream->position % BLOCK_BYTES;
        TRY(at > 0 || transfer(stream, stream->position, false, error));
        const size_t count = MIN(length - done, BLOCK_BYTES - at);
        if (to != NULL) {
            memcpy((char *)to + done, stream->block + at, count);
        }
        XXH3_64bits_update(stream->hasher, stream->block + at, count);
        done += count;
        stream->position += count;
    }
    return true;
}

Slice file_stream_map(const FileStream *stream) {
    return mapped_file_open(stream->descriptor, stream->size);
}

size_t file_stream_left(const FileStream *stream) {
    return stream->size - stream->position;
}

uint64_t file_stream_checksum(const FileStream *stream) {
    return XXH3_64bits_digest(stream->hasher);
}
