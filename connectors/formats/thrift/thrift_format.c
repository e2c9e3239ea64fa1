#include "connectors/formats/formats.h"
#include "connectors/formats/thrift/idl.h"
#include "connectors/formats/thrift/protocol.h"
#include "connectors/formats/thrift/thrift.h"
#include "runtime/base/local_path.h"

static const Option thrift_options[] = {
    {.name = "schema-file",
     .type = OPTION_STRING,
     .required = true,
     .is_path = true,
     .offset = offsetof(ThriftConfig, schema_path),
     .help = "The IDL file, which is read whenever the job starts."},
    {.name = "struct",
     .type = OPTION_STRING,
     .required = true,
     .offset = offsetof(ThriftConfig, struct_name),
     .help = "The struct, union or exception of the IDL that each record is."},
    {.name = "protocol",
     .type = OPTION_CHOICE,
     .offset = offsetof(ThriftConfig, protocol),
     .default_value = "binary",
     .choices = (const char *const[]){"binary", "compact", NULL},
     .help = "Whether records are in TBinaryProtocol or in TCompactProtocol."},
    {.name = "ignore-parse-errors",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(ThriftConfig, ignores_parse_errors),
     .default_value = "false",
     .help = "Whether to skip bad records. They are counted."},
    {0},
};

static bool thrift_load(Arena *arena, void *untyped_config, TableUse use,
                        const Confinement *confinement, Error *error) {
    ThriftConfig *config = untyped_config;
    const char *name = config->struct_name;
    const ThriftFile *file = NULL;
    TRY(local_path_strip_scheme("thrift.schema-file", &config->schema_path, error));
    TRY(idl_load(arena, config->schema_path, confinement, &file, error));
    const ThriftDefinition *definition = thrift_find_type(file, name);
    if (definition == NULL) {
        error_set(error, ERROR_SQL, "%s defines no struct \"%s\"", file->path, name);
        return thrift_suggest_type(arena, file, name, error);
    }
    config->record = definition->type;
    config->is_written = use == TABLE_SINK;
    return config->record->kind == THRIFT_STRUCT ||
           error_set(error, ERROR_SQL, "'thrift.struct' must name a struct, but \"%s\" is %s", name,
                     thrift_type_text(arena, config->record));
}

static bool thrift_check(const void *config, const Type *row, Error *error) {
    return thrift_check_columns(config, row, error);
}

/* What is left after the last whole frame is one more record, so that it is reported. */
static void thrift_frame(const void *config, Framing *framing) {
    Slice rest = framing->bytes;
    framing->record_count = 0;
    while (rest.length > 0 && framing->record_count < framing->most_records) {
        const size_t size = THRIFT_FRAME_BYTES + (size_t)__builtin_bswap32(load_u32(rest.data));
        Slice record = rest;
        if (size <= rest.length) {
            record = slice_skip((Slice){rest.data, size}, THRIFT_FRAME_BYTES);
        } else if (!framing->is_file_end) {
            break;
        } else if (slice_equal(rest, SLICE("\0"))) {
            /* This start of a length would pass for a struct without fields. */
            record.length = 0;
        }
        framing->records[framing->record_count++] = record;
        rest = slice_skip(rest, MIN(size, rest.length));
    }
    framing->consumed_bytes = framing->bytes.length - rest.length;
}

const Format thrift_format = {
    .name = "thrift",
    .help = "A struct of Apache Thrift per message, as an IDL file defines it. In a file, each "
            "follows its length in four bytes, as TFramedTransport writes it.",
    .options = thrift_options,
    .config_size = sizeof(ThriftConfig),
    .check = thrift_check,
    .frame = thrift_frame,
    .decoder = &thrift_decoder_type,
    .encoder = &thrift_encoder_type,
    .load = thrift_load,
};
