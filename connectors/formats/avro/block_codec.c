#include "connectors/formats/avro/block_codec.h"

#include <endian.h>
#include <snappy-c.h>
#include <zlib.h>

bool avro_codec_find(Slice name, AvroCodec *codec, Error *error) {
    static const char *const names[] = {[CODEC_NULL] = "null",
                                        [CODEC_DEFLATE] = "deflate",
                                        [CODEC_SNAPPY] = "snappy",
                                        [CODEC_ZSTANDARD] = "zstandard"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_equal(name, slice_of(names[i]))) {
            *codec = (AvroCodec)i;
            return true;
        }
    }
    error_set(error, ERROR_DATA, "the Avro codec \"%.*s\" is not supported", SLICE_SHOWN(name));
    return error_hint(error, "Write the files with null, deflate, snappy or zstandard.");
}

static Compression compression_of(AvroCodec codec) {
    return codec == CODEC_DEFLATE ? COMPRESSION_DEFLATE : COMPRESSION_ZSTD;
}

Compressor *avro_codec_compressor(AvroCodec codec) {
    return codec == CODEC_NULL || codec == CODEC_SNAPPY ? NULL
                                                        : compressor_create(compression_of(codec));
}

/* It follows a snappy block, and is of the bytes as they were. */
static uint32_t stored_checksum(Slice bytes) {
    return htobe32((uint32_t)crc32_z(0, (const Bytef *)bytes.data, bytes.length));
}

void avro_codec_pack(AvroCodec codec, Compressor *compressor, Slice bytes, Buffer *output) {
    if (codec == CODEC_NULL) {
        buffer_append_slice(output, bytes);
    } else if (codec == CODEC_SNAPPY) {
        size_t length = snappy_max_compressed_length(bytes.length);
        snappy_compress(bytes.data, bytes.length, buffer_reserve(output, length), &length);
        output->length += length;
        const uint32_t checksum = stored_checksum(bytes);
        buffer_append_slice(output, (Slice){(const char *)&checksum, sizeof(checksum)});
    } else {
        compressor_add_member(compressor, bytes, output);
    }
}

static bool refuse_size(size_t most_bytes, Error *error) {
    return error_set(error, ERROR_DATA, "a block unpacks to more than %zu MiB, the limit",
                     most_bytes / MIB);
}

static bool unpack_snappy(Slice packed, size_t most_bytes, Buffer *output, Error *error) {
    const size_t packed_length = packed.length - MIN(packed.length, sizeof(uint32_t));
    size_t length = 0;
    if (snappy_uncompressed_length(packed.data, packed_length, &length) == SNAPPY_OK) {
        TRY(length <= most_bytes || refuse_size(most_bytes, error));
        char *to = buffer_reserve(output, length + 1);
        if (snappy_uncompress(packed.data, packed_length, to, &length) == SNAPPY_OK &&
            stored_checksum((Slice){to, length}) == load_u32(packed.data + packed_length)) {
            output->length += length;
            return true;
        }
    }
    return error_set(error, ERROR_DATA, "a block of snappy data is damaged");
}

bool avro_codec_unpack(AvroCodec codec, Slice packed, size_t most_bytes, Buffer *output,
                       Error *error) {
    if (codec == CODEC_SNAPPY) {
        return unpack_snappy(packed, most_bytes, output, error);
    }
    const size_t start = output->length;
    if (codec == CODEC_NULL) {
        buffer_append_slice(output, packed);
    } else {
        TRY(decompress_past(compression_of(codec), packed, most_bytes, output, error));
    }
    return output->length - start <= most_bytes || refuse_size(most_bytes, error);
}
