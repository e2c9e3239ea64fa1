/* What the parts of the thrift format share. */
#pragma once
#include "connectors/formats/thrift/schema.h"
#include "runtime/io/format.h"

typedef struct ThriftConfig {
    const char *schema_path;
    const char *struct_name;
    ThriftProtocol protocol;
    bool ignores_parse_errors;
    /* These are set once the options are bound. */
    const ThriftType *record; /* A struct. */
    bool is_written;
} ThriftConfig;

/* Refuses a row unless each column, nested ones too, has a field of its name whose type fits. The
 * decoder and the encoder rely on that. */
MUST_CHECK bool thrift_check_columns(const ThriftConfig *config, const Type *row, Error *error);

extern const DecoderType thrift_decoder_type;
extern const EncoderType thrift_encoder_type;
