/* Writes container files. */
#include "connectors/formats/avro/avro.h"
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/block_codec.h"
#include "connectors/formats/avro/container.h"
#include "runtime/base/random.h"

#include <assert.h>

typedef struct Packer {
    const char *codec_name;
    AvroCodec codec;
    Compressor *compressor;
    AvroTableSchema own;
    uint64_t marker[CONTAINER_MARKER_BYTES / sizeof(uint64_t)];
    Buffer packed;
    Arena arena;
} Packer;

bool avro_check_packable(const void *config, Error *error) {
    AvroCodec codec;
    if (!avro_codec_find(slice_of(((const AvroConfig *)config)->codec), &codec, error)) {
        error->code = ERROR_SQL;
        return false;
    }
    return true;
}

void *avro_open_packer(const void *untyped_config, const Type *row) {
    const AvroConfig *config = untyped_config;
    Packer *packer = MEMORY_NEW(Packer, 1);
    *packer = (Packer){config->codec, .marker = {random_u64(), random_u64()}};
    const Type *record = type_with_not_null(&packer->arena, row, true);
    Error unused;
    const bool was_checked =
        avro_codec_find(slice_of(config->codec), &packer->codec, &unused) &&
        avro_table_schema(&packer->arena, config, record, &packer->own, &unused);
    assert(was_checked);
    (void)was_checked;
    packer->compressor = avro_codec_compressor(packer->codec);
    return packer;
}

void avro_close_packer(void *untyped_packer) {
    Packer *packer = untyped_packer;
    compressor_destroy(packer->compressor);
    buffer_free(&packer->packed);
    arena_free(&packer->arena);
    free(packer);
}

static void write_marker(const Packer *packer, Buffer *output) {
    buffer_append_slice(output, (Slice){(const char *)packer->marker, CONTAINER_MARKER_BYTES});
}

void avro_write_file_start(void *untyped_packer, Buffer *output) {
    const Packer *packer = untyped_packer;
    const Property entries[] = {{CONTAINER_SCHEMA_KEY, packer->own.text},
                                {CONTAINER_CODEC_KEY, packer->codec_name}};
    buffer_append_text(output, CONTAINER_MAGIC);
    wire_put_signed(output, COUNT_OF(entries));
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        avro_put_sized(output, slice_of(entries[i].key));
        avro_put_sized(output, slice_of(entries[i].value));
    }
    wire_put_signed(output, 0);
    write_marker(packer, output);
}

void avro_write_block(void *untyped_packer, Slice records, size_t record_count, Buffer *output) {
    Packer *packer = untyped_packer;
    packer->packed.length = 0;
    avro_codec_pack(packer->codec, packer->compressor, records, &packer->packed);
    wire_put_signed(output, (int64_t)record_count);
    avro_put_sized(output, buffer_slice(&packer->packed));
    write_marker(packer, output);
}
