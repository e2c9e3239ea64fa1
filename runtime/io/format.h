/* What a record format implements. Connectors move bytes, and formats turn them into columns. */
#pragma once
#include "runtime/data/batch.h"
#include "runtime/io/connector.h"
#include "runtime/io/container.h"

/* Whoever calls a decoder or a framer leaves at least this many readable bytes, of any value, after
 * each record, so that SIMD loads need no bounds check. */
#define RECORD_PADDING_BYTES 128
/* A larger record is refused. */
#define RECORD_MOST_BYTES (64 * MIB)

typedef struct BadRecord {
    size_t record;      /* Its index in the call. */
    const char *field;  /* Such as "person.age"; NULL if the record is bad as a whole. */
    const char *reason; /* Quotes the offending text. */
} BadRecord;

/* All of it lives in the arena of the call, or points into the records. */
typedef struct Decoded {
    /* One column per wanted field. A record may give no row or several; of the origin, the decoder
     * sets `record_of_row` alone. */
    Batch batch;
    LIST(BadRecord) bad;  /* In order. These gave no row. */
    size_t ignored_count; /* Records skipped, or given NULLs, under 'ignore-parse-errors'. */
} Decoded;

/* One thread at a time uses a decoder. */
typedef struct DecoderType {
    /* `wanted` is `declared` less some fields, nested ones too; the rest keep their names and their
     * order. It may have none. */
    void *(*open)(const Format *format, const void *config, const Type *declared,
                  const Type *wanted);
    void (*decode)(void *decoder, Arena *arena, const Slice *records, size_t record_count,
                   Decoded *decoded);
    void (*close)(void *decoder);
    /* In place of open(), for a format with metadata. Batches then have one more column for each of
     * these indexes into it, which are borrowed. */
    void *(*open_with_metadata)(const Format *format, const void *config, const Type *wanted,
                                const size_t *metadata, size_t metadata_count);
    /* Fetches from a service what decode() will need for these records, of which some may have no
     * address. A failure is no fault of theirs, and fails the read. May be NULL. */
    MUST_CHECK bool (*prepare)(void *decoder, const Slice *records, size_t record_count,
                               Error *error);
} DecoderType;

/* Comes before each decode(), where the format may be any. */
MUST_CHECK static inline bool decoder_prepare(const DecoderType *type, void *decoder,
                                              const Slice *records, size_t record_count,
                                              Error *error) {
    return type->prepare == NULL || type->prepare(decoder, records, record_count, error);
}

/* One thread at a time uses an encoder. */
typedef struct EncoderType {
    /* `terminator` follows each record: "\n" in a file, "" in a message. */
    void *(*open)(const Format *format, const void *config, const Type *row,
                  const char *terminator);
    /* Appends one record per row, and sets ends[row] to the length of `output` after it. */
    MUST_CHECK bool (*encode)(void *encoder, const Batch *batch, Buffer *output, size_t *ends,
                              Error *error);
    void (*close)(void *encoder);
} EncoderType;

/* Cuts a file's bytes into records. */
typedef struct Framing {
    Slice bytes;        /* Starts at the start of a record. */
    bool is_file_start; /* So a byte order mark may come first. */
    bool is_file_end;   /* So the last record needs no line end. */
    Slice *records;     /* Out: without their line ends. Lines that hold no record are left out. */
    size_t most_records;
    size_t record_count;   /* Out. */
    size_t consumed_bytes; /* Out: up to the start of the next record. */
} Framing;

struct Format {
    const char *name;
    const char *help;
    const Option *options;
    size_t config_size;
    /* Refuses, with ERROR_SQL, a row type or a mix of options that the format cannot serve. */
    MUST_CHECK bool (*check)(const void *config, const Type *row, Error *error);
    /* NULL if nothing in its bytes ends a record. Without a container it is then for messages only.
     */
    void (*frame)(const void *config, Framing *framing);
    const ContainerType *container; /* What its files are. May be NULL. */
    /* Whether frame() leaves out the first record of a file. May be NULL. */
    bool (*skips_header)(const void *config);
    /* Looks at a file's first bytes for what the decoder would misread. It fails, or may set
     * `advice` to words that follow the file's name in a warning. May be NULL. */
    MUST_CHECK bool (*review_start)(const void *config, const Type *row, const Framing *start,
                                    const char **advice, Error *error);
    /* Whether every line feed ends a record, so that a file can be entered anywhere. */
    bool is_line_based;
    bool is_changelog;             /* Its records retract rows as well as add them. */
    const MetadataField *metadata; /* Ends with an all-zero row. May be NULL. */
    const DecoderType *decoder;
    const EncoderType *encoder; /* NULL if the format can only be read. */
    const void *dialect;        /* What tells apart formats that share a decoder and an encoder. */
    /* Keeps in the config what it needs of the job's settings, which outlive it. May be NULL. */
    void (*take_settings)(void *config, const Settings *settings);
    /* Follows check() for a table that is written. `subject`, such as "clicks-value", is the usual
     * name of the records' schema, or NULL, and outlives the config. May be NULL. */
    MUST_CHECK bool (*check_written)(void *config, const Type *row, const char *subject,
                                     Error *error);
    /* Precedes check(), and keeps in the config what it reads of the files that the options name.
     * `confinement`, which may be NULL, is for the files that those name in turn. May be NULL. */
    MUST_CHECK bool (*load)(Arena *arena, void *config, TableUse use,
                            const Confinement *confinement, Error *error);
};

MUST_CHECK static inline bool format_check_written(FormatChoice choice, const Type *row,
                                                   const char *subject, Error *error) {
    return choice.format->check_written == NULL ||
           choice.format->check_written((void *)choice.config, row, subject, error);
}

/* For every use of a format but reading files. */
MUST_CHECK static inline bool format_refuse_header(FormatChoice choice, Error *error) {
    if (choice.format->skips_header != NULL && choice.format->skips_header(choice.config)) {
        return error_set(error, ERROR_SQL, "'%s.header' is only for files that are read",
                         choice.format->name);
    }
    return true;
}
