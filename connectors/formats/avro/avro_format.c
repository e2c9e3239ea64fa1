/* The formats avro and avro-confluent, and their options. */
#include "connectors/formats/avro/avro.h"
#include "connectors/formats/avro/container.h"
#include "connectors/formats/formats.h"

#include <strings.h>

#define REGISTRY_OPTION(option_name, field, ...)                    \
    {                                                               \
        .name = (option_name), .type = OPTION_STRING,               \
        .offset = offsetof(AvroConfig, registry.field), __VA_ARGS__ \
    }

#define TIMESTAMP_MAPPING_OPTION                                                                  \
    {                                                                                             \
        .name = "timestamp_mapping.legacy", .type = OPTION_BOOLEAN,                               \
        .offset = offsetof(AvroConfig, has_legacy_timestamps), .default_value = "true",           \
        .help =                                                                                   \
            "Whether the schema of the columns marks a TIMESTAMP as `timestamp-millis`, and not " \
            "as `local-timestamp-millis`."                                                        \
    }

static bool check_truststore(const Property *property, Error *error) {
    const char *ending = strrchr(property->value, '.');
    if (ending != NULL && (strcasecmp(ending, ".jks") == 0 || strcasecmp(ending, ".p12") == 0)) {
        error_at(error, property->position, "'%s' must be a PEM file", property->key);
        return error_hint(error, "Convert it with `keytool -list -rfc -keystore FILE > ca.pem`.");
    }
    return true;
}

static bool refuse_keystore(const Property *property, Error *error) {
    error_at(error, property->position, "weir cannot show a schema registry a client certificate");
    return error_hint(error, "Log in with 'basic-auth.user-info' or 'bearer-auth.token'.");
}

static bool check_login_source(const Property *property, Error *error) {
    static const char *const sources[] = {"USER_INFO", "URL", "STATIC_TOKEN"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strcasecmp(property->value, sources[i]) == 0) {
            return true;
        }
    }
    return error_at(error, property->position, "'%s' must be 'USER_INFO', 'URL' or 'STATIC_TOKEN'",
                    property->key);
}

static const Option plain_options[] = {
    {.name = "schema",
     .type = OPTION_STRING,
     .offset = offsetof(AvroConfig, schema),
     .help = "The JSON of the schema that records are written with. By default it follows from "
             "the columns."},
    TIMESTAMP_MAPPING_OPTION,
    {.name = "encoding",
     .type = OPTION_CHOICE,
     .offset = offsetof(AvroConfig, encoding),
     .default_value = "binary",
     .choices = (const char *const[]){"binary", NULL},
     .help = "Avro's JSON encoding is not supported."},
    {.name = "codec",
     .type = OPTION_STRING,
     .offset = offsetof(AvroConfig, codec),
     .default_value = "snappy",
     .help = "How the files that are written are compressed: null, deflate, snappy or zstandard."},
    {0},
};

const Option avro_confluent_options[] = {
    REGISTRY_OPTION("url", urls, .required = true,
                    .help = "The schema registry. Commas separate several servers."),
    REGISTRY_OPTION("schema-registry.url", urls, .help = "The same as `url`."),
    REGISTRY_OPTION("subject", subject,
                    .help = "Where a sink registers its schema. By default, TOPIC-value or "
                            "TOPIC-key."),
    REGISTRY_OPTION("schema-registry.subject", subject, .help = "The same as `subject`."),
    {.name = "schema",
     .type = OPTION_STRING,
     .offset = offsetof(AvroConfig, schema),
     .help = "The JSON of the schema to write with, and to take defaults and aliases from when "
             "reading. By default it follows from the columns."},
    {.name = "auto.register.schemas",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(AvroConfig, registry.registers_schemas),
     .default_value = "true",
     .help = "Whether a sink adds its schema to the subject. If not, it must be there."},
    TIMESTAMP_MAPPING_OPTION,
    REGISTRY_OPTION("basic-auth.user-info", user_info, .secret = true, .help = "USER:PASSWORD"),
    REGISTRY_OPTION("properties.basic.auth.user.info", user_info, .secret = true,
                    .help = "The same as `basic-auth.user-info`."),
    REGISTRY_OPTION("bearer-auth.token", bearer_token, .secret = true,
                    .help = "A token to log in with."),
    REGISTRY_OPTION("properties.bearer.auth.token", bearer_token, .secret = true,
                    .help = "The same as `bearer-auth.token`."),
    REGISTRY_OPTION("ssl.truststore.location", ca_file, .is_path = true, .check = check_truststore,
                    .help = "A PEM file of the certificates to trust. By default, the system's."),
    {.name = "basic-auth.credentials-source", .type = OPTION_IGNORED, .check = check_login_source},
    {.name = "bearer-auth.credentials-source", .type = OPTION_IGNORED, .check = check_login_source},
    {.name = "properties.basic.auth.credentials.source",
     .type = OPTION_IGNORED,
     .check = check_login_source},
    {.name = "properties.bearer.auth.credentials.source",
     .type = OPTION_IGNORED,
     .check = check_login_source},
    {.name = "ssl.truststore.password", .type = OPTION_IGNORED, .secret = true},
    {.name = "ssl.keystore.location",
     .type = OPTION_STRING,
     .offset = offsetof(AvroConfig, keystore),
     .check = refuse_keystore,
     .help = "Refused: client certificates are not supported."},
    {.name = "ssl.keystore.password", .type = OPTION_IGNORED, .secret = true},
    {0},
};

bool avro_check(const void *untyped_config, const Type *record, Error *error) {
    const AvroConfig *config = untyped_config;
    TRY(config->registry.urls == NULL || registry_check_options(&config->registry, error));
    return avro_check_decodable(config, record, error);
}

/* As in Flink, a record as a whole is never null. */
static Type record_type(const Type *row) {
    Type record = *row;
    record.not_null = true;
    return record;
}

static bool check_written(void *config, const Type *row, const char *subject, Error *error) {
    const Type record = record_type(row);
    return avro_check_encodable(config, &record, subject, error);
}

static void *open_encoder(const Format *format, const void *config, const Type *row,
                          const char *terminator) {
    const Type record = record_type(row);
    return avro_encoder_open(config, &record);
}

static const EncoderType encoder_type = {open_encoder, avro_encode, avro_encoder_close};

static const ContainerType container_type = {
    .open_unpacker = avro_open_unpacker,
    .unpack = avro_unpack,
    .check_end = avro_check_file_end,
    .held_bytes = avro_unpacker_held_bytes,
    .close_unpacker = avro_close_unpacker,
    .turn_decoder = avro_turn_decoder,
    .check_packable = avro_check_packable,
    .open_packer = avro_open_packer,
    .write_start = avro_write_file_start,
    .write_block = avro_write_block,
    .close_packer = avro_close_packer,
};

const Format avro_format = {
    .name = "avro",
    .help = "Messages in Avro's binary encoding, all of one schema, or container files.",
    .container = &container_type,
    .options = plain_options,
    .config_size = sizeof(AvroConfig),
    .check = avro_check,
    .check_written = check_written,
    .decoder = &avro_decoder_type,
    .encoder = &encoder_type,
};

const Format avro_confluent_format = {
    .name = "avro-confluent",
    .help = "Avro messages that begin with the id of their schema in a schema registry.",
    .options = avro_confluent_options,
    .config_size = sizeof(AvroConfig),
    .check = avro_check,
    .check_written = check_written,
    .decoder = &avro_decoder_type,
    .encoder = &encoder_type,
};
