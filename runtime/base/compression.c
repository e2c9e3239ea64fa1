#include "runtime/base/compression.h"

#include "runtime/base/memory.h"

#include <assert.h>
#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* zlib's way to ask for the largest window, with gzip's header and trailer. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
/* Deflating is most of the work of a job that writes gzip, so it takes the fastest level. */
#define GZIP_LEVEL 1
#define GZIP_INFLATING_BYTES (40 * KIB)
#define PIECE_BYTES (64 * KIB)

static const char *const names[] = {
    [COMPRESSION_GZIP] = "gzip", [COMPRESSION_ZSTD] = "zstd", [COMPRESSION_DEFLATE] = "deflate"};

struct Compressor {
    z_stream gzip;
    ZSTD_CCtx *zstd; /* NULL for gzip. */
};

struct Decompressor {
    Compression kind;
    z_stream gzip;
    ZSTD_DCtx *zstd; /* NULL for gzip. */
    bool is_within_member;
    bool has_ended_member;
};

Compression compression_of_bytes(Slice start) {
    if (slice_starts_with(start, SLICE("\x1f\x8b\x08"))) {
        return COMPRESSION_GZIP;
    }
    return slice_starts_with(start, SLICE("\x28\xb5\x2f\xfd")) ? COMPRESSION_ZSTD
                                                               : COMPRESSION_NONE;
}

static int window_bits(Compression kind) {
    return kind == COMPRESSION_DEFLATE ? -MAX_WBITS : GZIP_WINDOW_BITS;
}

Compressor *compressor_create(Compression kind) {
    Compressor *compressor = MEMORY_NEW(Compressor, 1);
    if (kind == COMPRESSION_ZSTD) {
        compressor->zstd = memory_checked(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
        return compressor;
    }
    const int outcome = deflateInit2(&compressor->gzip, GZIP_LEVEL, Z_DEFLATED, window_bits(kind),
                                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    return memory_checked(outcome == Z_OK ? compressor : NULL);
}

void compressor_destroy(Compressor *compressor) {
    if (compressor != NULL) {
        deflateEnd(&compressor->gzip);
        ZSTD_freeCCtx(compressor->zstd);
        free(compressor);
    }
}

static void add_gzip_member(z_stream *stream, Slice bytes, Buffer *output) {
    deflateReset(stream);
    for (int outcome = Z_OK; outcome != Z_STREAM_END;) {
        const size_t offered = MIN(bytes.length, UINT_MAX);
        stream->next_in = (const Bytef *)bytes.data;
        stream->avail_in = (uInt)offered;
        stream->next_out = (Bytef *)buffer_reserve(output, PIECE_BYTES);
        stream->avail_out = PIECE_BYTES;
        outcome = deflate(stream, offered == bytes.length ? Z_FINISH : Z_NO_FLUSH);
        assert(outcome != Z_STREAM_ERROR);
        bytes = slice_skip(bytes, offered - stream->avail_in);
        buffer_commit(output, (const char *)stream->next_out);
    }
}

void compressor_add_member(Compressor *compressor, Slice bytes, Buffer *output) {
    if (compressor->zstd == NULL) {
        add_gzip_member(&compressor->gzip, bytes, output);
        return;
    }
    const size_t room_bytes = ZSTD_compressBound(bytes.length);
    char *room = buffer_reserve(output, room_bytes);
    const size_t length =
        ZSTD_compress2(compressor->zstd, room, room_bytes, bytes.data, bytes.length);
    /* With room enough, only a lack of memory can fail it. */
    buffer_commit(output, memory_checked(ZSTD_isError(length) ? NULL : room + length));
}

Decompressor *decompressor_create(Compression kind) {
    Decompressor *decompressor = MEMORY_NEW(Decompressor, 1);
    decompressor->kind = kind;
    if (kind == COMPRESSION_ZSTD) {
        decompressor->zstd = memory_checked(ZSTD_createDCtx());
        return decompressor;
    }
    const int outcome = inflateInit2(&decompressor->gzip, window_bits(kind));
    return memory_checked(outcome == Z_OK ? decompressor : NULL);
}

void decompressor_destroy(Decompressor *decompressor) {
    if (decompressor != NULL) {
        inflateEnd(&decompressor->gzip);
        ZSTD_freeDCtx(decompressor->zstd);
        free(decompressor);
    }
}

size_t decompressor_held_bytes(const Decompressor *decompressor) {
    return decompressor->zstd == NULL ? GZIP_INFLATING_BYTES : ZSTD_sizeof_DCtx(decompressor->zstd);
}

/* The two steps below go no further than the end of a member. */
static bool step_gzip(Decompressor *decompressor, Slice *input, size_t room_bytes, Buffer *output,
                      Error *error) {
    z_stream *stream = &decompressor->gzip;
    /* Python's writers of Avro leave part of zlib's checksum after their deflated bytes. */
    if (decompressor->has_ended_member && decompressor->kind == COMPRESSION_DEFLATE) {
        *input = slice_skip(*input, input->length);
        return true;
    }
    /* As the gzip program does, it overlooks the zeroes that pad a file to a whole block. */
    if (!decompressor->is_within_member && decompressor->has_ended_member && *input->data == '\0') {
        *input = slice_skip(*input, 1);
        return true;
    }
    const size_t offered = MIN(input->length, UINT_MAX);
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)offered;
    stream->next_out = (Bytef *)buffer_reserve(output, room_bytes);
    stream->avail_out = (uInt)room_bytes;
    const int outcome = inflate(stream, Z_NO_FLUSH);
    *input = slice_skip(*input, offered - stream->avail_in);
    buffer_commit(output, memory_checked(outcome == Z_MEM_ERROR ? NULL : stream->next_out));
    if (outcome != Z_OK && outcome != Z_BUF_ERROR && outcome != Z_STREAM_END) {
        return error_set(error, ERROR_DATA, "it is not %s data, or is damaged (%s)",
                         names[decompressor->kind], stream->msg);
    }
    decompressor->is_within_member = outcome != Z_STREAM_END;
    if (outcome == Z_STREAM_END) {
        decompressor->has_ended_member = true;
        inflateReset(stream);
    }
    return true;
}

static bool step_zstd(Decompressor *decompressor, Slice *input, size_t room_bytes, Buffer *output,
                      Error *error) {
    ZSTD_inBuffer from = {input->data, input->length};
    ZSTD_outBuffer to = {buffer_reserve(output, room_bytes), room_bytes};
    const size_t outcome = ZSTD_decompressStream(decompressor->zstd, &to, &from);
    if (ZSTD_getErrorCode(outcome) == ZSTD_error_frameParameter_windowTooLarge) {
        error_set(error, ERROR_DATA, "its zstd window is larger than 128 MiB, the limit");
        return error_hint(error, "Compress it again, with at most --long=27.");
    }
    if (ZSTD_isError(outcome)) {
        return error_set(error, ERROR_DATA, "it is not zstd data, or is damaged (%s)",
                         ZSTD_getErrorName(outcome));
    }
    *input = slice_skip(*input, from.pos);
    output->length += to.pos;
    decompressor->is_within_member = outcome != 0;
    return true;
}

bool decompressor_run(Decompressor *decompressor, Slice *input, size_t most_bytes, Buffer *output,
                      Error *error) {
    const size_t start = output->length;
    while (output->length - start < most_bytes &&
           (input->length > 0 || decompressor->is_within_member)) {
        const size_t before = output->length;
        const size_t room_bytes = MIN(most_bytes - (before - start), PIECE_BYTES);
        TRY(decompressor->zstd == NULL ? step_gzip(decompressor, input, room_bytes, output, error)
                                       : step_zstd(decompressor, input, room_bytes, output, error));
        if (input->length == 0 && output->length - before < room_bytes) {
            break;
        }
    }
    return true;
}

bool decompressor_check_end(const Decompressor *decompressor, Error *error) {
    return !decompressor->is_within_member ||
           error_set(error, ERROR_DATA, "its %s data is cut short", names[decompressor->kind]);
}

bool decompress_past(Compression kind, Slice input, size_t most_bytes, Buffer *output,
                     Error *error) {
    Decompressor *decompressor = decompressor_create(kind);
    const size_t start = output->length;
    const bool succeeded =
        decompressor_run(decompressor, &input, most_bytes + 1, output, error) &&
        (output->length - start > most_bytes || decompressor_check_end(decompressor, error));
    decompressor_destroy(decompressor);
    return succeeded;
}
