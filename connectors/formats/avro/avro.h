/* What the three Avro formats share. */
#pragma once
#include "connectors/formats/avro/registry_client.h"
#include "runtime/io/format.h"

typedef struct AvroConfig {
    const char *schema; /* NULL if it follows from the columns. */
    const char *codec;  /* Of the files that are written. */
    bool has_legacy_timestamps;
    RegistryOptions registry; /* Its `urls` is NULL for the plain format. */
    int encoding;             /* These two are only checked. */
    const char *keystore;
} AvroConfig;

/* A Confluent record begins with a zero and a schema's id, in four big-endian bytes. */
#define CONFLUENT_HEAD_BYTES 5

/* A table's own schema: its option, or else that of its columns. */
typedef struct AvroTableSchema {
    const char *text;
    const AvroSchema *schema;
    /* The schema is no record, and stands for the table's one column, as keys often do. */
    bool is_bare;
} AvroTableSchema;

/* In all of these, `record` is the type of a whole record. */

/* table_schema.c */
MUST_CHECK bool avro_table_schema(Arena *arena, const AvroConfig *config, const Type *record,
                                  AvroTableSchema *table, Error *error);
bool avro_is_bare(const AvroSchema *schema, const Type *record);

/* decoder.c */
extern const DecoderType avro_decoder_type;
/* For the plain format: from now on records have this schema, which is valid. */
void avro_decoder_expect(void *decoder, const char *schema_text);
/* Refuses, with ERROR_SQL, a table whose own schema its columns cannot read. */
MUST_CHECK bool avro_check_decodable(const AvroConfig *config, const Type *record, Error *error);

/* encoder.c */
MUST_CHECK bool avro_check_encodable(AvroConfig *config, const Type *record, const char *subject,
                                     Error *error);
void *avro_encoder_open(const AvroConfig *config, const Type *record);
MUST_CHECK bool avro_encode(void *encoder, const Batch *batch, Buffer *output, size_t *ends,
                            Error *error);
void avro_encoder_close(void *encoder);

/* avro_format.c */
extern const Option avro_confluent_options[];
MUST_CHECK bool avro_check(const void *config, const Type *record, Error *error);
