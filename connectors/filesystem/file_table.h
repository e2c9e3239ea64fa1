/* What the parts of the filesystem connector share. */
#pragma once
#include "connectors/filesystem/commit_rule.h"
#include "runtime/base/compression.h"
#include "runtime/io/sink.h"
#include "runtime/io/source.h"
#include "runtime/remote/s3_address.h"

typedef struct FileConfig {
    const char *path; /* Absolute or s3://BUCKET/KEY, and normalized, once the table is checked. */
    FormatChoice format;
    int64_t monitor_interval_ms; /* 0 for a bounded table. */
    const char *path_pattern;
    int64_t roll_bytes;
    int64_t roll_age_ms;
    int64_t roll_inactivity_ms;
    int64_t roll_check_interval_ms;
    const char *default_partition;
    Compression compression; /* Of what is written. */
    CommitRule commit;
    S3Settings s3;                  /* Those that the table gives itself. */
    const S3Address *bucket;        /* Once the table is checked. NULL for a local path. */
    const Type *stored_row;         /* What a record holds, once the table is checked. */
    const Confinement *confinement; /* The table's. */
} FileConfig;

/* For what lies below the table's path, where a link may lead elsewhere. */
MUST_CHECK bool file_table_check_reach(const FileConfig *config, const char *path, Error *error);

/* In the order of the connector's metadata. */
typedef enum FileMetadata {
    FILE_METADATA_PATH,
    FILE_METADATA_NAME,
    FILE_METADATA_SIZE,
    FILE_METADATA_MODIFICATION_TIME,
} FileMetadata;

extern const SourceType file_source_type;
extern const SinkType file_sink_type;
