/* How the blocks of a container file are compressed. */
#pragma once
#include "runtime/base/compression.h"

typedef enum AvroCodec {
    CODEC_NULL,
    CODEC_DEFLATE,
    CODEC_SNAPPY,
    CODEC_ZSTANDARD,
} AvroCodec;

/* An unknown name is an ERROR_DATA. */
MUST_CHECK bool avro_codec_find(Slice name, AvroCodec *codec, Error *error);

/* NULL for a codec that needs none. */
Compressor *avro_codec_compressor(AvroCodec codec);
/* Both append to `output`. Damage, and more than `most_bytes`, are an ERROR_DATA. */
void avro_codec_pack(AvroCodec codec, Compressor *compressor, Slice bytes, Buffer *output);
MUST_CHECK bool avro_codec_unpack(AvroCodec codec, Slice packed, size_t most_bytes, Buffer *output,
                                  Error *error);
