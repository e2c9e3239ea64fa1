/* Avro's object container files. One begins with the magic bytes, a map that has the schema and the
 * codec, and a marker. Each block has its count of records, its sized bytes, and that marker. */
#pragma once
#include "runtime/io/container.h"

#define CONTAINER_MAGIC "Obj\x01"
#define CONTAINER_MARKER_BYTES 16
#define CONTAINER_SCHEMA_KEY "avro.schema"
#define CONTAINER_CODEC_KEY "avro.codec"

/* All of these are as in ContainerType. */

/* unpacker.c */
void *avro_open_unpacker(void);
MUST_CHECK bool avro_unpack(void *unpacker, Slice *input, size_t most_bytes, Buffer *output,
                            Error *error);
MUST_CHECK bool avro_check_file_end(const void *unpacker, Error *error);
size_t avro_unpacker_held_bytes(const void *unpacker);
void avro_close_unpacker(void *unpacker);
void avro_turn_decoder(void *decoder, const void *unpacker);

/* packer.c */
MUST_CHECK bool avro_check_packable(const void *config, Error *error);
void *avro_open_packer(const void *config, const Type *row);
void avro_write_file_start(void *packer, Buffer *output);
void avro_write_block(void *packer, Slice records, size_t record_count, Buffer *output);
void avro_close_packer(void *packer);
