#include "connectors/filesystem/filesystem.h"

#include "connectors/filesystem/file_listing.h"
#include "connectors/filesystem/file_table.h"
#include "connectors/filesystem/partition_folders.h"
#include "runtime/base/local_path.h"

#include <limits.h>
#include <unistd.h>

static const char *const compression_names[] = {"none", "gzip", "zstd", NULL};
static const char *const trigger_names[] = {"process-time", "partition-time", NULL};
static const char *const extractor_names[] = {"default", NULL};

static const Option file_options[] = {
    {.name = "path",
     .type = OPTION_STRING,
     .required = true,
     .is_path = true,
     .offset = offsetof(FileConfig, path),
     .help = "The file or folder tree to read, or the folder to write to, as a path or a file:// "
             "or s3:// "
             "URI. Inside a folder, names that begin with a dot or an underscore are skipped."},
    {.name = "format",
     .type = OPTION_FORMAT,
     .required = true,
     .offset = offsetof(FileConfig, format),
     .help = "The format of the records, such as json or csv."},
    {.name = "source.monitor-interval",
     .type = OPTION_DURATION,
     .offset = offsetof(FileConfig, monitor_interval_ms),
     .minimum = 1,
     .help =
         "Makes the table unbounded: the folder is searched for new files this often. Each file "
         "is read once, so it must be complete when it appears."},
    {.name = "source.path.regex-pattern",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, path_pattern),
     .help = "Only files whose whole absolute path matches this regular expression are read."},
    {.name = "sink.rolling-policy.file-size",
     .type = OPTION_SIZE,
     .offset = offsetof(FileConfig, roll_bytes),
     .default_value = "128 mb",
     .minimum = 1,
     .help = "A part file is complete once it is larger than this. It appears with the next "
             "checkpoint."},
    {.name = "sink.rolling-policy.rollover-interval",
     .type = OPTION_DURATION,
     .offset = offsetof(FileConfig, roll_age_ms),
     .default_value = "30 min",
     .minimum = 1,
     .help = "A part file is complete once it has been open for this long."},
    {.name = "sink.rolling-policy.inactivity-interval",
     .type = OPTION_DURATION,
     .offset = offsetof(FileConfig, roll_inactivity_ms),
     .default_value = "30 min",
     .minimum = 1,
     .help = "A part file is complete once it has had no row for this long."},
    {.name = "sink.rolling-policy.check-interval",
     .type = OPTION_DURATION,
     .offset = offsetof(FileConfig, roll_check_interval_ms),
     .default_value = "1 min",
     .minimum = 1,
     .help = "How often the rollover and inactivity intervals are checked."},
    {.name = "partition.default-name",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, default_partition),
     .default_value = "__DEFAULT_PARTITION__",
     .help = "The value in a partition's folder name that stands for NULL or an empty string."},
    {.name = "sink.compression",
     .type = OPTION_CHOICE,
     .choices = compression_names,
     .offset = offsetof(FileConfig, compression),
     .default_value = "none",
     .help = "How part files are compressed. Files that are read say so by their names."},
    {.name = "sink.partition-commit.policy.kind",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, commit.policies),
     .help = "With 'success-file', a partition gets an empty file once it is committed."},
    {.name = "sink.partition-commit.success-file.name",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, commit.success_name),
     .default_value = "_SUCCESS",
     .help = "The name of that file."},
    {.name = "sink.partition-commit.trigger",
     .type = OPTION_CHOICE,
     .choices = trigger_names,
     .offset = offsetof(FileConfig, commit.trigger),
     .default_value = "process-time",
     .help = "Whether the delay runs by the clock from a partition's first row, or by the "
             "watermark from the partition's own time."},
    {.name = "sink.partition-commit.delay",
     .type = OPTION_DURATION,
     .offset = offsetof(FileConfig, commit.delay_ms),
     .default_value = "0 s",
     .help = "How long after that a partition is committed. For hourly partitions by their own "
             "time, '1 h'."},
    {.name = "sink.partition-commit.watermark-time-zone",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, commit.zone_name),
     .default_value = "UTC",
     .help = "The zone of a partition's time. Set it to the session's if the watermark is on a "
             "TIMESTAMP_LTZ."},
    {.name = "partition.time-extractor.kind",
     .type = OPTION_CHOICE,
     .choices = extractor_names,
     .offset = offsetof(FileConfig, commit.extractor_kind),
     .default_value = "default",
     .help = "A partition's time comes from its values, by the next two options."},
    {.name = "partition.time-extractor.timestamp-pattern",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, commit.time_pattern),
     .help = "Spells a partition's time from its columns, as in '$dt $hr:00:00'. By default it is "
             "the first one's value."},
    {.name = "partition.time-extractor.timestamp-formatter",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, commit.time_formatter),
     .help = "The pattern of that text, such as 'yyyyMMdd HH'. By default a date, or a date and a "
             "time."},
    {.name = "s3.endpoint",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, s3.endpoint),
     .help = "Takes the place of the setting of this name for this table."},
    {.name = "s3.endpoint.region",
     .type = OPTION_STRING,
     .offset = offsetof(FileConfig, s3.region),
     .help = "The same."},
    {.name = "s3.access-key",
     .type = OPTION_STRING,
     .secret = true,
     .offset = offsetof(FileConfig, s3.access_key),
     .help = "With the next two, a login for this table in place of that of the settings."},
    {.name = "s3.secret-key",
     .type = OPTION_STRING,
     .secret = true,
     .offset = offsetof(FileConfig, s3.secret_key),
     .help = "Goes with the access key."},
    {.name = "s3.session.token",
     .type = OPTION_STRING,
     .secret = true,
     .offset = offsetof(FileConfig, s3.session_token),
     .help = "For temporary keys."},
    {.name = "sink.shuffle-by-partition.enable",
     .type = OPTION_IGNORED,
     .help = "Each worker writes the partitions that it has rows for."},
    {.name = "sink.parallelism", .type = OPTION_IGNORED, .help = "Every worker writes part files."},
    {.name = "source.report-statistics",
     .type = OPTION_IGNORED,
     .help = "Plans do not depend on statistics."},
    {.name = "auto-compaction",
     .type = OPTION_IGNORED,
     .help = "Part files stay open across checkpoints, and are not merged afterwards."},
    {.name = "compaction.file-size", .type = OPTION_IGNORED, .help = "Part files are not merged."},
    {0},
};

static const MetadataField file_metadata[] = {
    [FILE_METADATA_PATH] = {"file.path", &type_string, .help = "The file's absolute path."},
    [FILE_METADATA_NAME] = {"file.name", &type_string, .help = "The last part of its path."},
    [FILE_METADATA_SIZE] = {"file.size", &type_bigint, .help = "Its length in bytes."},
    [FILE_METADATA_MODIFICATION_TIME] = {"file.modification-time", &type_timestamp_ltz,
                                         .help = "When it was last changed."},
    {0},
};

/* By its text alone, so that the result is the same whether or not the path exists yet. */
static const char *normalize(Arena *arena, const char *absolute) {
    char *normal = arena_zeroed(arena, strlen(absolute) + 2);
    char *end = normal;
    for (const char *at = absolute; *at != '\0';) {
        const Slice part = {at, strcspn(at, "/")};
        at += part.length + (at[part.length] == '/');
        if (slice_equal(part, SLICE(".."))) {
            end = end == normal ? normal : memrchr(normal, '/', (size_t)(end - normal));
        } else if (part.length > 0 && !slice_equal(part, SLICE("."))) {
            *end = '/';
            end = bytes_copy(end + 1, part.data, part.length);
        }
    }
    *end = '\0';
    return end == normal ? "/" : normal;
}

static bool resolve_path(Arena *arena, const char **path, Error *error) {
    if (**path == '\0') {
        return error_set(error, ERROR_SQL, "'path' is empty");
    }
    TRY(local_path_strip_scheme("path", path, error));
    char working_folder[PATH_MAX] = "";
    if (**path != '/' && getcwd(working_folder, sizeof(working_folder)) == NULL) {
        return error_errno(error, "cannot find the working folder, which '%s' is relative to",
                           *path);
    }
    *path = normalize(arena, arena_printf(arena, "%s/%s", working_folder, *path));
    return true;
}

static bool is_given(const char *text) {
    return text != NULL && text[0] != '\0';
}

/* A login comes whole from the table or from the settings. */
static bool choose_s3_settings(const Table *table, S3Settings *chosen, Error *error) {
    const S3Settings *own = &((const FileConfig *)table->config)->s3;
    *chosen = table->settings->s3;
    chosen->endpoint = is_given(own->endpoint) ? own->endpoint : chosen->endpoint;
    chosen->region = is_given(own->region) ? own->region : chosen->region;
    if (is_given(own->access_key) || is_given(own->secret_key)) {
        chosen->access_key = own->access_key;
        chosen->secret_key = own->secret_key;
        chosen->session_token = own->session_token;
        return true;
    }
    if (table->confinement != NULL &&
        (table->confinement->hides_s3_login || !is_given(chosen->access_key))) {
        error_set(error, ERROR_SQL, "on this server, a table in S3 needs keys of its own");
        return error_hint(error, "Give it the options 's3.access-key' and 's3.secret-key'.");
    }
    return true;
}

static bool resolve_s3_path(Arena *arena, const Table *table, Error *error) {
    FileConfig *config = table->config;
    S3Settings settings;
    S3Address *bucket = ARENA_NEW(arena, S3Address, 1);
    TRY(choose_s3_settings(table, &settings, error) &&
        s3_address_resolve(arena, &settings, config->path, bucket, error));
    config->path = bucket->uri;
    bucket->uri =
        arena_string(arena, (Slice){config->path, strlen(config->path) - strlen(bucket->prefix)});
    bucket->prefix = "";
    config->bucket = bucket;
    return true;
}

static bool check_framed(const Format *format, Error *error) {
    if (format->frame == NULL && format->container == NULL) {
        error_set(error, ERROR_SQL, "the %s format is for messages, and not for files",
                  format->name);
        return error_hint(error, "Use it with Kafka, or store the files as json, csv or avro.");
    }
    return true;
}

static bool check_written(const FileConfig *config, Error *error) {
    const Format *format = config->format.format;
    if (format->container != NULL && config->compression != COMPRESSION_NONE) {
        error_set(error, ERROR_SQL, "'sink.compression' is not for %s files", format->name);
        return error_hint(error, "They are compressed inside, as '%s.codec' says.", format->name);
    }
    return format_refuse_header(config->format, error) &&
           format_check_written(config->format, config->stored_row, NULL, error) &&
           (format->container == NULL ||
            format->container->check_packable(config->format.config, error));
}

static bool file_check(Arena *arena, Table *table, TableUse use, Error *error) {
    FileConfig *config = table->config;
    table->changelog =
        config->format.format->is_changelog ? CHANGELOG_RETRACTIONS : CHANGELOG_INSERTS;
    config->confinement = table->confinement;
    config->stored_row = partitions_stored_row(arena, table, table->row);
    if ((s3_is_uri(config->path) ? resolve_s3_path(arena, table, error)
                                 : resolve_path(arena, &config->path, error)) &&
        partitions_check(table, error) && commit_rule_check(arena, table, &config->commit, error) &&
        check_framed(config->format.format, error) &&
        file_listing_check_pattern(config->path_pattern, error) &&
        config->format.format->check(config->format.config, config->stored_row, error) &&
        (use != TABLE_SINK || check_written(config, error))) {
        return true;
    }
    error->position = table->position;
    return false;
}

bool file_table_check_reach(const FileConfig *config, const char *path, Error *error) {
    return config->confinement == NULL || config->bucket != NULL ||
           folders_hold(&config->confinement->data_folders, path) ||
           error_set(error, ERROR_IO, "%s leads out of the folders that this server allows", path);
}

static const char *file_location(Arena *arena, const Table *table) {
    const FileConfig *config = table->config;
    return arena_printf(arena, "files %s", config->path);
}

const Connector filesystem_connector = {
    .name = "filesystem",
    .help = "Reads a file or a folder tree, locally or in S3, and can watch it for new files. "
            "Writes part files to a "
            "folder, exactly once.",
    .options = file_options,
    .config_size = sizeof(FileConfig),
    .metadata = file_metadata,
    .check = file_check,
    .location = file_location,
    .source = &file_source_type,
    .sink = &file_sink_type,
};
